"""`ctcc tune` with default options, against the authors' build, a plain compile and two builds by hand."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

import msgspec

from benchmarks.numerical import by_hand
from benchmarks.numerical.inputs import Use
from benchmarks.numerical.programs import PROGRAMS, title
from benchmarks.numerical.timing import Column, Rounds, Side, Timed, column, print_columns, time_sides
from benchmarks.numerical.trees import Trees, authors_build, control_build, plain_ctcc_build
from benchmarks.real_programs.speedups import overall, speedup_of
from benchmarks.real_programs.workspace import CTCC_FOR, print_table
from ctcc.report.terminal import describe_settings
from ctcc.tuning.results import TrialOutcome

FEWEST_PROGRAMS, FEWEST_REPORT_ONLY = 8, 3
LEAST_SPEEDUP, LEAST_OF_BY_HAND, SLOWER_BELOW = 1.25, 0.97, 0.98

_AUTHORS, _NO_LOCK, _CONTROL = "authors", "no lock", "control"
_PORTABLE, _NATIVE = "tuned", "tuned, native"
_SETTINGS = {_PORTABLE: {}, _NATIVE: {"CTCC_TARGET": "native"}}
_BY_HAND = {"clang by hand": by_hand.with_memory_settings, "gcc by hand": by_hand.with_profile}
_REJECTIONS = (
    TrialOutcome.BUILD_FAILED,
    TrialOutcome.WRONG_OUTPUT,
    TrialOutcome.CRASHED,
    TrialOutcome.TIMED_OUT,
)


class Trial(msgspec.Struct):
    settings: dict[str, str]
    outcome: str
    detail: str


class Search(msgspec.Struct):
    """Part of what `ctcc tune --json` prints."""

    best: dict[str, str]
    speedup: float
    candidates: list[Trial]
    reproduce: list[str]
    elapsed: float = 0

    @property
    def rejected(self) -> list[Trial]:
        return [trial for trial in self.candidates if trial.outcome in _REJECTIONS]


class Tuned(msgspec.Struct):
    searches: dict[str, Search]
    timed: Timed


def measure(trees: Trees, budget: int, with_native: bool, rounds: Rounds) -> Tuned:
    sides = {
        _AUTHORS: Side(authors_build(trees, "gcc")),
        _CONTROL: Side(control_build(trees, "gcc")),
        _NO_LOCK: Side(plain_ctcc_build(trees, "gcc")),
        **{label: build(trees) for label, build in _BY_HAND.items()},
    }
    searches = {}
    for label in _SETTINGS if with_native else [_PORTABLE]:
        searches[label] = _search(trees, label, budget)
        sides[label] = Side(_clone(trees, label, searches[label]))
    return Tuned(searches, time_sides(trees, "times of tuned builds", sides, rounds))


def _search(trees: Trees, label: str, budget: int) -> Search:
    program, source = trees.program, trees.source()
    command = [CTCC_FOR["gcc"], "tune", "--json", "--budget", str(budget)]
    command += ["--build", program.build, "--run", program.workload(Use.TUNING)]
    command += ["--configure", program.configure] if program.configure else []

    def tune() -> Search:
        tree, started = trees.fresh(label, source), time.perf_counter()
        variables = trees.environment(tree, Use.TUNING) | _SETTINGS[label]
        log, summary = tree.with_name("tune.log"), tree.with_name("tune.json")
        with log.open("wb") as errors, summary.open("wb") as output:
            if subprocess.call(command, cwd=tree, env=variables, stdout=output, stderr=errors):
                raise SystemExit(f"ctcc tune failed; see {log}.")
        search = msgspec.json.decode(summary.read_bytes(), type=Search)
        return msgspec.structs.replace(search, elapsed=time.perf_counter() - started)

    return trees.step(label, (trees.version, budget, trees.workload_basis(Use.TUNING)), Search, tune)


def _clone(trees: Trees, label: str, search: Search) -> Path:
    """Fresh source, with only the lock and its profiles, built with the variables that the search printed."""
    clone, tuned = f"clone of {label}", trees.place(label)

    def build() -> None:
        tree = trees.fresh(clone, trees.source())
        for path in (*tuned.glob("ctcc.lock"), *tuned.glob("ctcc-profiles")):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, tree / path.name)
        path_with_ctcc = os.pathsep.join([os.path.dirname(CTCC_FOR["gcc"]), *os.get_exec_path()])
        for script in (trees.program.configure, trees.program.build):
            trees.shell(
                f"{search.reproduce[0]}\n{script}", tree, {"PATH": path_with_ctcc, **_SETTINGS[label]}
            )

    trees.step(clone, search, type(None), build)
    return trees.place(clone)


def report(results: Mapping[str, Tuned]) -> list[str]:
    """Prints the tables, and gives the targets that were missed."""
    timed = {name: each.timed for name, each in results.items()}
    gains = {side: column(timed, _AUTHORS, side) for side in (*_SETTINGS, _NO_LOCK, *_BY_HAND, _CONTROL)}
    over_by_hand = {side: _over_by_hand(timed, side) for side in _SETTINGS}
    over_no_lock = column(timed, _NO_LOCK, _PORTABLE)
    print("Over the authors' build:\n")
    print_columns(list(results), gains)
    against = {f"{side}, over the better by hand": each for side, each in over_by_hand.items()}
    print_columns(list(results), against | {f"{_PORTABLE}, over no lock": over_no_lock})
    _print_searches(results)

    differing = [
        (name, side)
        for name, each in timed.items()
        for side in each.outputs
        if not each.agree(_AUTHORS, side)
    ]
    for name, side in differing:
        print(f'The output of {name} differs when built as "{side}".')
    slower = [name for name, ratios in over_no_lock.items() if speedup_of(ratios).high < SLOWER_BELOW]
    rejected = sum(len(search.rejected) for each in results.values() for search in each.searches.values())
    programs = [PROGRAMS[name] for name in results]
    targets = {
        f"{FEWEST_PROGRAMS} programs, one in Fortran and {FEWEST_REPORT_ONLY} report-only": (
            len(programs) >= FEWEST_PROGRAMS
            and any(each.is_fortran for each in programs)
            and sum(each.is_report_only for each in programs) >= FEWEST_REPORT_ONLY
        ),
        "identical output": all(side in _BY_HAND for _, side in differing),
        f"{LEAST_SPEEDUP}× over the authors' build": _mean(gains[_PORTABLE]) >= LEAST_SPEEDUP,
        f"{LEAST_OF_BY_HAND} of the better build by hand": _mean(over_by_hand[_PORTABLE]) >= LEAST_OF_BY_HAND,
        "ahead of that build with CTCC_TARGET=native": _mean(over_by_hand[_NATIVE]) > 1,
        f"none slower than with no lock, but {', '.join(slower)}": not slower,
        f"no rejected trial, but {rejected}": not rejected,
    }
    return [target for target, met in targets.items() if not met]


def _over_by_hand(results: Mapping[str, Timed], side: str) -> Column:
    """A build by hand that changes the output does not count."""
    found = {}
    for name, each in results.items():
        rivals = [rival for rival in _BY_HAND if each.agree(_AUTHORS, rival)]
        if rivals and side in each.seconds:
            found[name] = min((each.ratios(rival, side) for rival in rivals), key=median)
    return found


def _mean(ratios: Column) -> float:
    return overall(list(ratios.values())).value if ratios else 0


def _print_searches(results: Mapping[str, Tuned]) -> None:
    searches = [
        (name, label, search) for name, each in results.items() for label, search in each.searches.items()
    ]
    rows = [
        [
            title(name),
            label,
            f"{search.elapsed:.0f}",
            len(search.candidates),
            len(search.rejected),
            f"{search.speedup:.2f}",
            describe_settings(search.best),
        ]
        for name, label, search in searches
    ]
    print_table(("Program", "Search", "Seconds", "Trials", "Rejected", "Claimed", "Winner"), rows)
    if rejections := [
        (name, label, describe_settings(trial.settings), trial.outcome, " ".join(trial.detail.split()))
        for name, label, search in searches
        for trial in search.rejected
    ]:
        print_table(("Program", "Search", "Rejected trial", "Outcome", "Cause"), rejections)

"""Measures `ctcc tune` on real programs, against their gcc -O2 build and against hand-made LTO and PGO.

    python -m benchmarks.projects [PROGRAM ...] [--budget 30] [--work FOLDER]

Each is tuned on one input. A fresh copy elsewhere is then built from the lock and scored on another input.
Finished programs are kept and not measured again. Exits with 1 if a target is missed.
"""

import argparse
import json
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks.real_programs.debian import install_missing, source_tree
from benchmarks.real_programs.recipes import BASE_PACKAGES, RECIPES
from benchmarks.real_programs.speedups import overall, paired_ratios, speedup_of
from benchmarks.real_programs.timing import run
from benchmarks.real_programs.tuning_cases import CASES, inputs_for
from benchmarks.real_programs.workspace import CTCC_FOR, argument_parser, environment, print_table
from ctcc.atomic import write_atomically
from ctcc.report.terminal import describe_settings
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch

VERSION = 1
FEWEST_PROGRAMS, LEAST_SPEEDUP, SLOWER_BELOW = 8, 1.22, 0.98
_BY_HAND = "-O3 -march=native -ffp-contract=off -flto=auto"
# Each column's ratio of times. The control is a second copy of the baseline.
_COLUMNS = {
    "ctcc": ("baseline", "ctcc"),
    "by hand": ("baseline", "by hand"),
    "ctcc over by hand": ("by hand", "ctcc"),
    "control": ("baseline", "control"),
}
_SIDES = ("baseline", "control", "by hand", "ctcc")

Measured = dict[str, Any]


class Contest:
    """One program's trees, which all have names of one length."""

    def __init__(self, program: str, folder: Path, work: Path) -> None:
        self.case, self.folder = CASES[program], folder
        shutil.rmtree(folder, ignore_errors=True)
        self.source = folder / "source"
        shutil.copytree(source_tree(program, work), self.source, symlinks=True)
        scripts = Path(__file__).with_name("real_programs") / "scripts"
        shared = environment(folder / "home") | {"SCRIPTS": str(scripts.resolve()), "CTCC_TARGET": "native"}
        shared = {name: value for name, value in shared.items() if name not in ("CC", "CXX")}
        self.tuning = shared | {"INPUTS": str(inputs_for("tuning", work))}
        self.scoring = shared | {"INPUTS": str(inputs_for("scoring", work))}
        self.trees = {side: folder / f"tree-{index}" for index, side in enumerate(_SIDES)}
        self._shell(self.case.prepare, self.source)

    def build_with_gcc(self) -> None:
        configured = self._copy(self.source, self.folder / "configured")
        self._shell(self.case.configure, configured, "gcc", "g++")
        self._shell(self.case.build, self._copy(configured, self.trees["baseline"]), "gcc", "g++")
        self._copy(self.trees["baseline"], self.trees["control"])
        for stage in ("generate", "use"):
            tree = self._copy(configured, self.trees["by hand"])
            flags = f"{_BY_HAND} -fprofile-{stage}={self.folder}/counts"
            self._shell(self.case.build, tree, self._wrapper("gcc", flags), self._wrapper("g++", flags))
            if stage == "generate":
                self._shell(self.case.run, tree)

    def build_with_ctcc(self, budget: int) -> dict[str, Any]:
        tuned = self._copy(self.source, self.folder / "tuned")
        command = [CTCC_FOR["gcc"], "tune", "--json", "--budget", str(budget)]
        command += ["--build", self.case.build, "--run", self.case.run]
        command += ["--configure", self.case.configure] if self.case.configure else []
        summary = subprocess.check_output(command, cwd=tuned, env=self.tuning)
        clone = self._copy(tuned, self.trees["ctcc"])
        for step in (self.case.configure, self.case.build):
            self._shell(step, clone, CTCC_FOR["gcc"], CTCC_FOR["g++"])
        return dict(json.loads(summary))

    def score(self, rounds: int) -> dict[str, list[float]]:
        argv = ("/bin/sh", "-c", self.case.scoring_run or self.case.run)
        outputs = {run(argv, tree, self.scoring) for tree in self.trees.values()}
        if len(outputs) > 1 or not all(outputs):
            raise SystemExit(f"The builds in {self.folder} print different output, or none.")
        launches = [Launch(argv, str(tree), self.scoring) for tree in self.trees.values()]
        comparisons = compare_launches(launches, rounds)
        return {
            side: [seconds for (seconds,) in comparison.timings.costs]
            for side, comparison in zip(_SIDES, comparisons, strict=True)
        }

    def _shell(self, script: str, tree: Path, cc: str = "", cxx: str = "") -> None:
        run(["/bin/sh", "-ec", script], tree, self.tuning | ({"CC": cc, "CXX": cxx} if cc else {}))

    def _copy(self, tree: Path, to: Path) -> Path:
        shutil.rmtree(to, ignore_errors=True)
        return Path(shutil.copytree(tree, to, symlinks=True))

    def _wrapper(self, compiler: str, flags: str) -> str:
        """Its flags come last, so that they win over the Makefile's."""
        path = self.folder / f"{compiler}-by-hand"
        write_atomically(path, f'#!/bin/sh\nexec {compiler} "$@" {flags}\n'.encode(), mode=0o777)
        return str(path)


def measure(program: str, options: argparse.Namespace) -> Measured:
    folder = options.work / "tuned" / f"{program}-budget-{options.budget}"
    saved = folder / f"result-v{VERSION}.json"
    if not saved.exists():
        install_missing((*BASE_PACKAGES, *RECIPES[program].packages))
        contest = Contest(program, folder, options.work)
        contest.build_with_gcc()
        started = time.perf_counter()
        summary = contest.build_with_ctcc(options.budget)
        measured = {"summary": summary, "seconds": time.perf_counter() - started}
        write_atomically(saved, json.dumps(measured | {"times": contest.score(options.rounds)}).encode())
    return dict(json.loads(saved.read_text()))


def ratios(measured: Measured, column: str) -> list[float]:
    return paired_ratios(*(measured["times"][side] for side in _COLUMNS[column]))


def report(results: dict[str, Measured]) -> list[str]:
    """Prints the table, and gives the targets that were missed."""
    means = {column: overall([ratios(each, column) for each in results.values()]) for column in _COLUMNS}
    rows = [
        [
            program,
            *(speedup_of(ratios(measured, column)) for column in _COLUMNS),
            f"{measured['seconds']:.0f}",
            describe_settings(measured["summary"]["best"]),
        ]
        for program, measured in results.items()
    ]
    rows.append(["geometric mean", *means.values(), "", ""])
    print_table(["Program", *_COLUMNS, "Seconds to tune and build", "Winner"], rows)
    slower = [name for name, each in results.items() if speedup_of(ratios(each, "ctcc")).high < SLOWER_BELOW]
    targets = {
        f"at least {FEWEST_PROGRAMS} programs": len(results) >= FEWEST_PROGRAMS,
        f"at least {LEAST_SPEEDUP}× over gcc -O2": means["ctcc"].value >= LEAST_SPEEDUP,
        "ahead of hand-made LTO and PGO": means["ctcc over by hand"].value > 1,
        f"none more than 2% slower, but {', '.join(slower)}": not slower,
    }
    return [target for target, met in targets.items() if not met]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(programs=list(CASES))
    parser.add_argument("--budget", type=int, default=30, help="builds for each search (default: 30)")
    parser.add_argument("--rounds", type=int, default=15, help="scoring runs of each build (default: 15)")
    options = parser.parse_args()
    if unknown := [program for program in options.programs if program not in CASES]:
        parser.error(f"{unknown[0]} has no tuning case; choose from {', '.join(CASES)}")
    if missed := report({program: measure(program, options) for program in options.programs}):
        raise SystemExit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()

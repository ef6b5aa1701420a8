"""A finished search as plain data: what `--json` prints, and what the reports are drawn from."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict, cast, final

from ctcc.driver.target import this_machine
from ctcc.locations import data_folder, write_state
from ctcc.tuning.results import Comparison, Contribution, Result, TimeAccount, Trial
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import Rules

VERSION = 1
_KEPT_SEARCHES = 100


class Gain(TypedDict):
    speedup: float
    interval: list[float]


class CompilerSummary(Gain):
    settings: Settings


class HeldOutSummary(Gain):
    workload: str


class IncumbentSummary(TypedDict):
    """What builds got without the search."""

    settings: Settings
    gain: Gain | None  # of the winner over it; None if nothing beat it


class ContributionSummary(TypedDict):
    knobs: list[str]
    speedup: float
    interval: list[float] | None
    flags: list[str]


class Candidate(TypedDict):
    number: int
    settings: Settings
    origin: str
    outcome: str
    speedup: float | None
    interval: list[float] | None
    detail: str


class LoopSummary(TypedDict):
    file: str
    line: int
    function: str | None
    share: float
    remarks: list[str]
    directives: list[str]


class FileSummary(TypedDict):
    file: str
    share: float


class PeakSummary(TypedDict):
    """Bytes of memory."""

    baseline: int
    winner: int


class Seconds(TypedDict):
    building: float
    running: float
    own: float


class _Occasional(TypedDict, total=False):
    without_search: IncumbentSummary  # unless that is the baseline
    clock: str  # unless it is the wall's
    peak_memory: PeakSummary  # if the winner has a memory knob
    native: Gain  # over a portable winner, if CTCC_TARGET=native adds any
    cluster: dict[str, Any]
    profile: dict[str, float]  # of an MPI job


class ResultSummary(Gain, _Occasional):
    """The part that does not depend on what was tuned."""

    version: int
    finished_at: int
    machine: str
    objective: str
    metric: str | None
    confirmed: bool
    interrupted: bool
    trials: int
    rejected: int
    best: Settings
    workload_speedups: list[float]
    baseline_costs: list[float]
    contributions: list[ContributionSummary]
    by_compiler: dict[str, CompilerSummary]
    candidates: list[Candidate]
    seconds: Seconds


class _Subject(ResultSummary):
    sources: list[str]
    output: str | None
    workloads: list[str]
    baseline: list[str]
    reproduce: list[str]
    patch: str
    hot_loops: list[LoopSummary]
    notes: list[str]
    cautions: list[str]


@final
class ProgramSummary(_Subject):
    command: list[str]
    start_with: list[str]


@final
class ProjectSummary(_Subject):
    project: str
    held_out: HeldOutSummary | None
    hot_files: list[FileSummary]


@final
class LaunchSummary(_Subject):
    tuner: str
    library: str
    command: list[str]


Summary = ProgramSummary | ProjectSummary | LaunchSummary


def summarise_result(result: Result, rules: Rules, spelling: Callable[[str], list[str]]) -> ResultSummary:
    """`spelling` gives the flags of a winning knob."""
    proof = result.confirmation if result.confirmed else None
    summary: ResultSummary = {
        "version": VERSION,
        "finished_at": int(time.time()),
        "machine": this_machine().microarchitecture,
        "objective": rules.objective,
        "metric": rules.metric,
        "speedup": result.speedup,
        "interval": list(result.interval),
        "confirmed": result.confirmed,
        "interrupted": result.interrupted,
        "trials": len(result.trials),
        "rejected": result.rejected,
        "best": result.best,
        "workload_speedups": list(proof.workload_speedups) if proof else [],
        "baseline_costs": list(result.baseline_costs),
        "contributions": [_contribution(each, spelling) for each in result.contributions],
        "by_compiler": {
            name: {"settings": each.settings, **gain_of(each.comparison)}
            for name, each in result.partition.items()
        },
        "candidates": [_candidate(trial) for trial in result.trials],
        "seconds": seconds_of(result.time),
    }
    if result.incumbent:
        gain = gain_of(result.over_incumbent) if result.over_incumbent else None
        summary["without_search"] = {"settings": result.incumbent.settings, "gain": gain}
    if rules.clock != "wall":
        summary["clock"] = rules.clock
    return summary


def gain_of(comparison: Comparison) -> Gain:
    return {"speedup": comparison.speedup, "interval": list(comparison.interval)}


def seconds_of(account: TimeAccount) -> Seconds:
    return {"building": account.building, "running": account.running, "own": account.own}


def _contribution(found: Contribution, spelling: Callable[[str], list[str]]) -> ContributionSummary:
    words: list[str] = []
    for spelled in map(spelling, found.knobs):
        # Two knobs can share a variable, which is then named once.
        words += [] if set(spelled) <= set(words) else spelled
    interval = list(found.interval) if found.interval else None
    return {"knobs": list(found.knobs), "speedup": found.speedup, "interval": interval, "flags": words}


def _candidate(trial: Trial) -> Candidate:
    return {
        "number": trial.number,
        "settings": trial.settings,
        "origin": trial.origin,
        "outcome": trial.outcome.value,
        "speedup": trial.speedup,
        "interval": list(trial.interval) if trial.interval else None,
        "detail": trial.detail,
    }


def save_search(summary: Summary) -> None:
    """For `ctcc report`. A summary names files, so it is never shared."""
    folder = _folder()
    write_state(folder / f"{time.time_ns()}.json", json.dumps(summary).encode(), mode=0o600)
    for old in sorted(folder.glob("*.json"))[:-_KEPT_SEARCHES]:
        old.unlink(missing_ok=True)


def saved_searches() -> list[Summary]:
    """Newest first, without any that are damaged or from a newer ctcc."""
    summaries = []
    for path in sorted(_folder().glob("*.json"), reverse=True):
        try:
            summary = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(summary, dict) and summary.get("version") == VERSION:
            summaries.append(cast(Summary, summary))
    return summaries


def _folder() -> Path:
    return Path(data_folder(), "searches")

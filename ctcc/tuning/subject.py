"""What a tuner gives the engine: something to build, and the rules by which its runs are judged."""

import math
from dataclasses import dataclass, field
from typing import Literal, Protocol

from ctcc.errors import CtccError
from ctcc.tuning.processes import Finished, Launch, Processes
from ctcc.tuning.space import Settings


@dataclass(frozen=True)
class TrialBuild:
    fingerprint: str  # equal for builds that must behave alike: machine code, and any run-time settings
    size: int
    launches: tuple[Launch, ...]  # one for each workload; they must stay runnable until the search ends


@dataclass(frozen=True)
class BuildFailure:
    reason: str  # a few words
    detail: str = ""  # such as the compiler's messages, with its first error leading
    blamed: tuple[str, ...] = ()  # the only knobs that can have caused it, if that is known


class BuildFailed(Exception):
    """Its arguments are those of a BuildFailure."""


class Workshop(Protocol):
    """How a build runs commands, so that none outlives the search."""

    processes: Processes

    def train(self, launch: Launch) -> Finished:
        """Run a workload as part of a build: one at a time, with a time limit, its output unchecked."""


class Subject(Protocol):
    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild | BuildFailure:
        """Called from several threads at once, and never while a program is being timed."""


@dataclass(frozen=True)
class Rules:
    """How runs are checked and scored."""

    check: str | None = None  # shell text that replaces the comparison; it gets the run's stdout as stdin
    ignore: tuple[str, ...] = ()  # regular expressions for text that is not compared
    metric: str | None = None  # a regular expression for the figure that the program reports about itself
    higher_is_better: bool = False  # of the metric
    tolerance: float | None = None  # relative, for numbers that are not integers
    objective: Literal["time", "size"] = "time"
    time_limit: float = 600.0  # seconds for one run of the baseline
    own_paths: str | None = (
        None  # a regular expression for the folder of any build, which a program may print
    )
    # Stored runs of OpenMP and MPI programs are found by a digest of the repr, so these stay out of it.
    abs_tolerance: float | None = field(default=None, repr=False)
    exit_statuses: tuple[int, ...] = field(default=(), repr=False)  # that a baseline may have, besides 0
    ignore_files: tuple[str, ...] = field(default=(), repr=False)  # globs for written files
    watch_files: bool = field(default=True, repr=False)  # False for our own programs, which write none
    clock: Literal["wall", "cpu"] = field(default="wall", repr=False)
    memory_growth: float = field(default=0.1, repr=False)  # the share that memory knobs may add to the peak

    def __post_init__(self) -> None:
        if not 0 <= self.memory_growth < math.inf:
            raise CtccError("--memory-growth is a percentage of the baseline's peak memory; give, say, 50")
        if self.clock == "cpu" and self.metric:
            raise CtccError("--clock cpu and --metric each replace the wall clock; give one of them")
        if self.tolerance is not None and not 0 <= self.tolerance < 1:
            raise CtccError("--tolerance is relative and has to be below 1; give, say, 1e-6")
        if self.abs_tolerance is not None and not 0 <= self.abs_tolerance < math.inf:
            raise CtccError("--abs-tolerance has to be a finite number, and not negative; give, say, 1e-12")
        if wrong := [status for status in self.exit_statuses if not 0 <= status <= 255]:
            raise CtccError(
                f"--exit-status {wrong[0]} is no exit status; give what `echo $?` shows after a run"
            )
        if not all(pattern.strip() for pattern in self.ignore_files):
            raise CtccError("--ignore-file is empty; give a file's name or a pattern, such as '*.log'")

    @property
    def judging(self) -> tuple[object, ...]:
        """What a stored trial's verdict depends on."""
        return self.check, self.ignore, self.metric, self.higher_is_better, self.tolerance, *self.allowances

    @property
    def allowances(self) -> tuple[object, ...]:
        """Empty unless one is given, so that trials stored without them keep their key."""
        given = (self.abs_tolerance, self.exit_statuses, self.ignore_files)
        return (given if any(given) else ()) + (("cpu",) if self.clock == "cpu" else ())

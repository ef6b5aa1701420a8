"""What a tuner gives the engine: something to build, and the rules by which its runs are judged."""

from dataclasses import dataclass
from typing import Literal, Protocol

from ctcc.tuning.processes import Finished, Launch, Processes
from ctcc.tuning.space import Settings


@dataclass(frozen=True)
class Build:
    fingerprint: str  # equal for builds that must behave alike: machine code, and any run-time settings
    size: int
    launches: tuple[Launch, ...]  # one for each workload; they must stay runnable until the search ends


@dataclass(frozen=True)
class BuildFailure:
    reason: str  # a few words
    detail: str = ""  # such as the compiler's message


class Workshop(Protocol):
    """How a build runs commands, so that none outlives the search."""

    processes: Processes

    def train(self, launch: Launch) -> Finished:
        """Run a workload as part of a build: one at a time, with a time limit, its output unchecked."""


class Subject(Protocol):
    def build(self, settings: Settings, workshop: Workshop) -> Build | BuildFailure:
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

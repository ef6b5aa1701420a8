"""What a search gives back."""

from dataclasses import dataclass, field, replace
from enum import Enum

from ctcc.tuning.space import Settings
from ctcc.tuning.subject import TrialBuild

Interval = tuple[float, float]
# One run of every workload. Each cost is seconds, the metric (inverted if higher is better) or bytes.
Costs = tuple[float, ...]
# How every note about output that is left out begins.
NOT_COMPARING = "Not comparing"


class TrialOutcome(str, Enum):
    MEASURED = "measured"
    DUPLICATE = "duplicate"  # the machine code of an earlier trial or the baseline, whose figures it repeats
    BUILD_FAILED = "build-failed"
    WRONG_OUTPUT = "wrong-output"  # output or exit status
    CRASHED = "crashed"  # ended by a signal
    TIMED_OUT = "timed-out"


class Stage(str, Enum):
    BASELINE = "baseline"
    SEARCH = "search"
    RACE = "race"
    PRUNE = "prune"
    CONFIRM = "confirm"


@dataclass(frozen=True)
class Timings:
    """Raw paired costs: `reference_costs[i]` was taken beside `costs[i]`."""

    reference: Settings
    reference_costs: tuple[Costs, ...]
    costs: tuple[Costs, ...]


@dataclass(frozen=True)
class Comparison:
    speedup: float  # over `timings.reference`
    interval: Interval
    workload_speedups: tuple[float, ...]
    timings: Timings


@dataclass(frozen=True)
class Trial:
    """One build. To resume from it, the first four fields are enough."""

    settings: Settings
    outcome: TrialOutcome
    speedup: float | None = None  # over the baseline; None unless MEASURED or DUPLICATE
    fingerprint: str | None = None
    interval: Interval | None = None
    workload_speedups: tuple[float, ...] = ()
    timings: Timings | None = None  # None for duplicates and failures
    size: int | None = None
    number: int = 0  # from 1, in this search
    origin: str = ""  # what proposed it: incumbent, seed, addition, similar, surrogate, prune, plain...
    detail: str = ""  # why it failed, or what it duplicates
    blamed: tuple[str, ...] = ()  # as in a BuildFailure

    @property
    def cause(self) -> str:
        """Of a failure, in one line."""
        return ": ".join(self.detail.splitlines()[:2])

    @property
    def merit(self) -> float:
        """The speed-up, unless that was bought by slowing one workload down; 0 for a failure."""
        worst = min(self.workload_speedups, default=1.0)
        return min(self.speedup or 0.0, worst) if worst < 0.95 else self.speedup or 0.0


@dataclass(frozen=True)
class Confirmed:
    """Settings that beat `comparison.timings.reference` on fresh runs."""

    settings: Settings
    build: TrialBuild
    comparison: Comparison
    over_default: Comparison | None = None  # in a partition, over what its value would get otherwise


@dataclass(frozen=True)
class Incumbent:
    """What the user would get without the search, where that is not the baseline."""

    settings: Settings
    build: TrialBuild
    proof: Comparison | None = None  # of a gain over the baseline


@dataclass(frozen=True)
class Contribution:
    """How much faster the winner is than it would be without these knobs."""

    knobs: tuple[str, ...]  # one knob, then any that cannot apply without it
    speedup: float
    interval: Interval | None


@dataclass(frozen=True)
class TimeAccount:
    """Seconds of wall time."""

    building: float
    running: float
    own: float


@dataclass(frozen=True)
class Result:
    best: Settings  # the incumbent's or else the baseline's, unless a gain over both was confirmed
    build: TrialBuild | None  # of `best`; None only if interrupted before the baseline was built
    speedup: float  # over the baseline; 1 unless that was confirmed
    interval: Interval
    confirmed: bool
    confirmation: Comparison | None  # the fresh runs, also when they showed no gain
    baseline: TrialBuild | None
    baseline_costs: Costs  # medians
    trials: tuple[Trial, ...]  # of this search, in order
    time: TimeAccount
    contributions: tuple[Contribution, ...] = ()
    partition: dict[str, Confirmed] = field(default_factory=dict)  # only values with a confirmed gain
    notes: tuple[str, ...] = ()
    interrupted: bool = False
    incumbent: Incumbent | None = None
    over_incumbent: Comparison | None = None  # the fresh runs in which `best` beat it
    deposed: tuple[Settings, ...] = ()  # incumbents that failed, or lost to the baseline

    def with_best(self, settings: Settings, build: TrialBuild | None, proof: Comparison | None) -> "Result":
        """With another outcome in the winner's place. `proof` is of its gain over the baseline."""
        speedup, interval = (proof.speedup, proof.interval) if proof else (1.0, (1.0, 1.0))
        other = replace(self, best=settings, build=build, speedup=speedup, interval=interval)
        other = replace(other, confirmed=proof is not None, confirmation=proof or self.confirmation)
        return replace(other, contributions=(), over_incumbent=None)

    def count(self, *outcomes: TrialOutcome) -> int:
        return sum(trial.outcome in outcomes for trial in self.trials)

    @property
    def rejected(self) -> int:
        """Candidates that ran and did not give the baseline's result."""
        return self.count(TrialOutcome.WRONG_OUTPUT, TrialOutcome.CRASHED)


class Observer:
    """Override what you need. Called between runs, and never from two threads at once."""

    def stage(self, stage: Stage) -> None:
        """The search has moved on."""

    def trial(self, trial: Trial) -> None:
        """A trial has ended. It comes again, with the same number, if a later run of it goes wrong."""

    def note(self, text: str) -> None:
        """Something that the user should know, as a sentence."""

    def time_left(self, seconds: float) -> None:
        """A new estimate. The last is 0."""

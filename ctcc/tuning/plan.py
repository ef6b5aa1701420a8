"""What one search may spend, and what it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ctcc.errors import CtccError
from ctcc.tuning.results import Trial
from ctcc.tuning.space import Settings


@dataclass(frozen=True)
class Budget:
    """What the user lets a search spend."""

    trials: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Partition:
    """Also confirm the best settings for each of these values of a required knob, against that value alone.

    Each value other than the baseline's costs one build of the budget, if any trial had that value.
    """

    knob: str
    values: tuple[str, ...]
    # What a value with no winner gets. A winner has to beat that too, and is not pruned of it.
    default: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class SearchPlan:
    trials: int | None = None  # builds, besides the baseline and rebuilds of earlier trials
    seconds: float | None = None
    earlier: Sequence[Trial] = ()
    partition: Partition | None = None
    patience: float = 1.0  # how many times longer than usual the race and the confirmation may run
    race_share: float = 0.0  # of the time that the trials took, for a longer race among more of them
    # What the user would get without the search. They are tried first, whatever the budget.
    incumbents: Sequence[Settings] = ()
    # Knobs that can make every build fail, the most expendable first.
    suspects: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.trials is None and self.seconds is None:
            raise CtccError("a search needs a budget: give a number of trials or a time")
        if (self.trials is not None and self.trials < 0) or not (self.seconds is None or self.seconds > 0):
            raise CtccError("a search's budget must be positive: give, say, 30 trials or 5m")

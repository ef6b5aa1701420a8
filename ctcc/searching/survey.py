"""What a search over builds has to know from the machine that builds. It is plain data, so it can travel."""

from dataclasses import dataclass, field

from ctcc.store.record import Compiler, Experiment
from ctcc.tuning.space import Knob, Settings


@dataclass(frozen=True)
class Survey:
    knobs: list[Knob]
    seeds: list[Settings]
    experiment: Experiment
    compilers: dict[str, Compiler]
    compilers_to_keep: tuple[str, ...]  # each gets a winner of its own
    patience: float = 1.0  # as in a Plan
    race_share: float = 0.0
    earlier_winner: Settings | None = None  # that builds get now
    plain: Settings = field(default_factory=dict)  # what a compile gets with no winner
    additions: list[Settings] = field(default_factory=list)  # to try on the best seed
    seeds_if_idle: list[Settings] = field(default_factory=list)  # if `plain` gains next to nothing

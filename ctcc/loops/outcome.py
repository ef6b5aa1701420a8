"""What became of one loop of the source."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctcc.loops.candidates import Place
    from ctcc.loops.optimise import Optimised
    from ctcc.loops.read.statements import ReadNest


@dataclass(frozen=True)
class Outcome:
    """The code that takes it over, or why there is none."""

    place: Place
    function: str
    reason: str = ""
    read: ReadNest | None = None
    optimised: Optimised | None = None
    runs: float = 1  # how often it is thought to run in one call of its function

    @property
    def saving(self) -> float:
        return self.runs * (self.optimised.own_cycles - self.optimised.cycles) if self.optimised else 0

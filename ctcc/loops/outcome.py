"""What became of one loop of the source."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

if TYPE_CHECKING:
    from ctcc.loops.candidates import Place
    from ctcc.loops.optimise import Optimised
    from ctcc.loops.problem import Problem
    from ctcc.loops.read.statements import ReadNest
    from ctcc.loops.read.worksharing import Worksharing

# An integer as a type, so that one list holds all of a template's arguments.
CONSTANT = "ctcc_constant<{}>"


class Instance(Struct, frozen=True):
    """Of a template: its class and its parameters as its own text names them, and what they stand for."""

    parameters: tuple[str, ...]
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        before, after = CONSTANT.split("{}")
        plain = (
            each[len(before) : -len(after)] if each.startswith(before) else each for each in self.arguments
        )
        return ", ".join(plain)


class Outcome(Struct, frozen=True):
    """The code that takes it over, or why there is none."""

    place: Place
    function: str
    reason: str = ""
    read: ReadNest | None = None
    optimised: Optimised | None = None
    runs: float = 1  # how often it is thought to run in one call of its function
    instance: Instance | None = None
    problem: Problem | None = None  # if it got as far as the choice of a schedule

    @property
    def site(self) -> tuple[Place, Instance | None]:
        return self.place, self.instance

    @property
    def worksharing(self) -> Worksharing | None:
        return self.read.worksharing if self.read else None

    def with_reason(self, reason: str) -> Outcome:
        return replace(self, optimised=None, reason=reason)

    def refused(self, reason: str) -> Outcome:
        return self.with_reason(reason) if self.optimised else self

    @property
    def saving(self) -> float:
        return self.runs * self.optimised.saving if self.optimised else 0

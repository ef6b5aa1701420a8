"""What is done to a nest: steps, each from nest to nest or a Refusal."""

from __future__ import annotations

from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.ir import Nest, Origin
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.keep import keep_in_registers
from ctcc.loops.transforms.retarget import Retarget
from ctcc.loops.transforms.transpose import transpose_rows
from ctcc.loops.transforms.vectorise import AVX512, Vectorise


class Step(Protocol):
    @property
    def loop(self) -> Origin: ...

    def apply(self, nest: Nest) -> Nest: ...


class Schedule(Struct, frozen=True):
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        return "; ".join(map(str, self.steps))

    @property
    def needs_vectoriser(self) -> bool:
        return any(isinstance(step, Retarget) for step in self.steps)

    @property
    def in_lanes(self) -> tuple[Step, ...]:
        """The steps that run iterations side by side. The others only reorder them."""
        return tuple(step for step in self.steps if isinstance(step, Vectorise | Jam | Retarget))

    def apply(self, nest: Nest) -> Nest:
        for step in self.steps:
            nest = step.apply(nest)
        return transpose_rows(keep_in_registers(nest))

    def widened(self) -> Schedule:
        """With vectors twice as long."""
        return Schedule(
            tuple(replace(each, size=AVX512) if isinstance(each, Vectorise) else each for each in self.steps)
        )

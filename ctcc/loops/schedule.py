"""What is done to a nest: steps, each from nest to nest or a Refusal."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

from ctcc.loops.ir import Nest, Origin
from ctcc.loops.transforms.keep import keep_in_registers
from ctcc.loops.transforms.retarget import Retarget
from ctcc.loops.transforms.transpose import transpose_rows
from ctcc.loops.transforms.vectorise import AVX512, Vectorise


class Step(Protocol):
    @property
    def loop(self) -> Origin: ...

    def apply(self, nest: Nest) -> Nest: ...


@dataclass(frozen=True)
class Schedule:
    steps: tuple[Step, ...]

    def __str__(self) -> str:
        return "; ".join(map(str, self.steps))

    @property
    def needs_vectoriser(self) -> bool:
        return any(isinstance(step, Retarget) for step in self.steps)

    def apply(self, nest: Nest) -> Nest:
        for step in self.steps:
            nest = step.apply(nest)
        return transpose_rows(keep_in_registers(nest))

    def widened(self) -> Schedule:
        """With vectors twice as long."""
        return Schedule(
            tuple(replace(each, size=AVX512) if isinstance(each, Vectorise) else each for each in self.steps)
        )

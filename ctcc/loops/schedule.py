"""What is done to a nest: steps, each from nest to nest or a Refusal."""

from __future__ import annotations

from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import astuple, replace

from ctcc.loops.ir import Block, Loop, Nest, Origin, Refusal, Vector
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.keep import keep_in_registers
from ctcc.loops.transforms.reorder import Tile
from ctcc.loops.transforms.retarget import Retarget
from ctcc.loops.transforms.skew import Skew
from ctcc.loops.transforms.transpose import transpose_rows
from ctcc.loops.transforms.vectorise import AVX512, Vectorise
from ctcc.loops.walk import Path, loops, placed, statements, with_loops


class Step(Protocol):
    @property
    def loop(self) -> Origin: ...

    def apply(self, nest: Nest) -> Nest: ...


class Schedule(Struct, frozen=True):
    steps: tuple[Step, ...]
    unrolls: bool = False  # the compiler does, for the innermost loops

    def __str__(self) -> str:
        return "; ".join([*dict.fromkeys(map(str, self.steps)), *["let the compiler unroll"] * self.unrolls])

    @property
    def name(self) -> str:
        """For winners and records. It has the steps' kinds and numbers, and no word of the source."""
        return "+".join([*map(_name, self.steps), *["unroll"] * self.unrolls])

    @property
    def needs_vectoriser(self) -> bool:
        return any(isinstance(step, Retarget) for step in self.steps)

    @property
    def is_wide(self) -> bool:
        return any(isinstance(step, Vectorise) and step.size == AVX512 for step in self.steps)

    @property
    def is_blocked(self) -> bool:
        return any(isinstance(step, Tile | Skew) for step in self.steps)

    @property
    def in_lanes(self) -> tuple[Step, ...]:
        """The steps that run iterations side by side. The others only reorder them."""
        return tuple(step for step in self.steps if isinstance(step, Vectorise | Jam | Retarget))

    def apply(self, nest: Nest) -> Nest:
        for step in self.steps:
            _check_clear_of_vectors(step, nest)
            nest = step.apply(nest)
        nest = transpose_rows(keep_in_registers(nest))
        return replace(nest, body=with_loops(nest.body, _unrolled)) if self.unrolls else nest


def _check_clear_of_vectors(step: Step, nest: Nest) -> None:
    """No step knows of lanes. Copies of one loop share their steps, so a schedule can come to nest them."""
    for each, path in placed(nest.body):
        if isinstance(each, Loop) and each.origin == step.loop:
            around = (statement for outer in path for statement in outer.body)
            if any(isinstance(x, Vector) for x in (*around, *statements(each.body))):
                raise Refusal(f"{step.loop} lies in or around a loop that is in lanes already")


def _unrolled(loop: Loop, path: Path) -> Block:
    is_main = not (loops(loop.body) or any(each.resumes for each in (*path, loop)))
    return (replace(loop, is_unrolled=is_main),)


def _name(step: Any) -> str:
    words = [type(step).__name__.lower()]
    for field in astuple(step):
        if isinstance(field, Origin):
            words.append("-".join(map(str, (field.number, *field.part))).replace(" ", ""))
        elif isinstance(field, int):
            words.append(str(int(field)))
    return ".".join(words)

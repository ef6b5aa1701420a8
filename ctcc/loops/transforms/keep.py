"""Keeps in a register an element that an innermost loop stores again and again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from ctcc.loops.dependence import may_overlap
from ctcc.loops.ir import Assign, Block, EachLane, Element, Expr, Loop, Nest, Var, Vector
from ctcc.loops.walk import Path, elements, loops, names_in, replaced, with_loops


def keep_in_registers(nest: Nest) -> Nest:
    numbers = count(1)

    def change(loop: Loop, path: Path) -> Block:
        if loops(loop.body):
            return (loop,)
        inside = (*path, loop)
        lanes = max(
            (each.step for each in inside if each.body and isinstance(each.body[0], Vector)), default=1
        )
        touched = {element for element, _ in elements(loop.body)}
        held = [
            (Var(element.type, f"ctcc_held{next(numbers)}"), element)
            for element in dict.fromkeys(_always_stored(loop.body))
            if loop.counter not in names_in(element)
            and not any(may_overlap(element, other, inside, lanes) for other in touched - {element})
        ]
        variables: dict[Expr, Expr] = {element: variable for variable, element in held}
        return (replace(loop, body=replaced(loop.body, variables), held=tuple(held)) if held else loop,)

    return replace(nest, body=with_loops(nest.body, change))


def _always_stored(block: Block) -> Iterator[Element]:
    for statement in block:
        if isinstance(statement, Vector | EachLane):
            yield from _always_stored(statement.body)
        elif isinstance(statement, Assign) and isinstance(statement.target, Element):
            yield statement.target

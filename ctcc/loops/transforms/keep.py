"""Keeps in registers what an innermost loop stores again and again, or stores for its next iteration."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from ctcc.loops.dependence import may_overlap
from ctcc.loops.ir import Assign, Block, EachLane, Element, Expr, Loop, Nest, Var, Vector
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.walk import (
    Path,
    elements,
    loops,
    names_in,
    replaced,
    substitution,
    sure_parts,
    targets,
    values,
    with_loops,
)


def keep_in_registers(nest: Nest) -> Nest:
    names = (f"ctcc_held{number}" for number in count(1))

    def change(loop: Loop, path: Path) -> Block:
        if loops(loop.body):
            return (loop,)
        inside = (*path, loop)
        lanes = max(
            (each.step for each in inside if each.body and isinstance(each.body[0], Vector)), default=1
        )
        loop = _with_totals(loop, inside, lanes, names)
        return (_with_carries(loop, inside, lanes, names) if loop.step == 1 else loop,)

    return replace(nest, body=with_loops(nest.body, change))


def _with_totals(loop: Loop, path: Path, lanes: int, names: Iterator[str]) -> Loop:
    touched = {element for element, _ in elements(loop.body)}
    held = [
        (Var(element.type, next(names)), element)
        for element in dict.fromkeys(_always_stored(loop.body))
        if loop.counter not in names_in(element)
        and not any(may_overlap(element, other, path, lanes) for other in touched - {element})
    ]
    variables: dict[Expr, Expr] = {element: variable for variable, element in held}
    return replace(loop, body=replaced(loop.body, variables), held=tuple(held)) if held else loop


def _with_carries(loop: Loop, path: Path, lanes: int, names: Iterator[str]) -> Loop:
    """As for `a[k] = a[k - 1] * x`. The compiler cannot see that the other lanes' stores leave it alone."""
    earlier = substitution(loop.counter, Polynomial.of(loop.counter) - 1)
    stores = [each for each in targets(loop.body) if isinstance(each, Element)]
    for store in (each for each in stores if not each.indirect):
        body, previous = loop.body, earlier(store)
        place = next(
            (index for index, each in enumerate(body) if isinstance(each, Assign) and each.target == store),
            -1,
        )
        if place < 0 or previous == store or stores.count(store) > 1 or previous in values(body[place + 1 :]):
            continue
        is_read = any(
            previous in sure_parts(each.value) for each in body[: place + 1] if isinstance(each, Assign)
        )
        assert isinstance(previous, Element)
        if is_read and not any(
            may_overlap(previous, other, path, lanes) for other in stores if other != store
        ):
            carry = Var(store.type, next(names))
            *before, last = replaced(body[: place + 1], {previous: carry})
            assert isinstance(last, Assign)
            body = (*before, Assign(carry, last.value), Assign(store, carry), *body[place + 1 :])
            loop = replace(loop, body=body, carried=(*loop.carried, (carry, previous)))
    return loop


def _always_stored(block: Block) -> Iterator[Element]:
    for statement in block:
        if isinstance(statement, Vector | EachLane):
            yield from _always_stored(statement.body)
        elif isinstance(statement, Assign) and isinstance(statement.target, Element):
            yield statement.target

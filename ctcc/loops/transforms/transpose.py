"""Where each lane walks along a row of its own, reads a piece of every row, and transposes the block."""

from __future__ import annotations

from itertools import count

from msgspec.structs import replace

from ctcc.loops.ir import LANE, Assign, Block, Element, Expr, Loop, Nest, Statement, Var, Vector
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.walk import loops, replaced, substituted, sure_parts, with_blocks, written_arrays
from ctcc.loops.work import stride

_VECTOR, _PIECE = 32, 16


def transposable(loop: Loop, lane: str, width: int) -> list[Element]:
    """What an innermost loop reads that way, if `lane` names its lanes."""
    stored = written_arrays(loop.body)
    sure = {part for each in loop.body if isinstance(each, Assign) for part in sure_parts(each.value)}
    found = (
        each
        for each in sure
        if isinstance(each, Element) and each.array not in stored and not each.indirect
        if each.type.size * width == _VECTOR and stride(each, lane) > 2 * each.type.size
        if each.offset.coefficient(loop.counter) == Polynomial.of(each.type.size)
        and stride(each, loop.counter) == each.type.size
    )
    return sorted(found, key=lambda each: (each.array, str(each.row), str(each.offset)))


def transpose_rows(nest: Nest) -> Nest:
    numbers = count(1)

    def inside(block: Block, width: int) -> Block:
        return tuple(each for statement in block for each in one(statement, width))

    def one(statement: Statement, width: int) -> Block:
        if not (width and isinstance(statement, Loop) and not loops(statement.body)):
            own = statement.width if isinstance(statement, Vector) else width
            return (with_blocks(statement, lambda block: inside(block, own)),)
        rows, length = transposable(statement, LANE, width), width * _PIECE // _VECTOR
        if not rows or statement.step != 1 or statement.resumes:
            return (statement,)
        names = {each: f"ctcc_block{next(numbers)}" for each in rows}
        pieces = {
            each: tuple(Var(each.type, f"{name}_{trip}") for trip in range(length))
            for each, name in names.items()
        }

        def trip(number: int) -> Block:
            loaded: dict[Expr, Expr] = {each: variables[number] for each, variables in pieces.items()}
            return substituted(
                replaced(statement.body, loaded), statement.counter, Polynomial.of(statement.counter) + number
            )

        body = tuple(each for number in range(length) for each in trip(number))
        whole = replace(statement, body=body, step=length, transposed=tuple(pieces.items()))
        return whole, replace(statement, resumes=True)

    return replace(nest, body=inside(nest.body, 0))

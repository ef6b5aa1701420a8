"""Runs a loop at any depth in the lanes of vectors. What must keep its order runs lane by lane."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, groupby

from ctcc.loops.dependence import accesses, check_lanes, in_lockstep
from ctcc.loops.ir import (
    CALL,
    COMPARISONS,
    FUSED,
    INT,
    LANE,
    SELECT,
    Assign,
    Block,
    EachLane,
    Element,
    Expr,
    If,
    Loop,
    Nest,
    Op,
    Origin,
    Refusal,
    Statement,
    Var,
    Vector,
    can_raise,
)
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned, dependent, live_after, private
from ctcc.loops.walk import (
    Path,
    expressions,
    loops,
    names_in,
    parts,
    statements,
    substituted,
    targets,
    values,
    with_loop,
)

AVX2, AVX512 = 32, 64


@dataclass(frozen=True)
class Lanes:
    """A loop's body with what runs lane by lane set apart."""

    body: Block
    shared: set[Var]
    varying: set[str]  # the counter, and the variables that have a value for each lane
    sizes: set[int]  # of the values in vectors
    totals: frozenset[Var]  # each lane sums a part of these

    def width(self, size: int) -> int:
        return size // max(4, *self.sizes)


@dataclass(frozen=True)
class Vectorise:
    """In `copies` vectors of `size` bytes."""

    loop: Origin
    copies: int = 1
    size: int = AVX2
    reorders: bool = False  # its sums

    def __str__(self) -> str:
        unrolling = f" and unroll it by {self.copies}" if self.copies > 1 else ""
        return f"vectorise {self.loop}{unrolling}" + ", summing in any order" * self.reorders

    def apply(self, nest: Nest) -> Nest:
        return with_loop(nest, self.loop, lambda loop, path: self._vectorised(loop, path, nest))

    def _vectorised(self, loop: Loop, path: Path, nest: Nest) -> Block:
        lanes = in_lanes(loop, nest, self.reorders)
        width = lanes.width(self.size)
        check_lanes(loop, path, width * self.copies, accesses(lanes.body, lanes.shared), in_lockstep)
        body = substituted(lanes.body, loop.counter, Polynomial.of(loop.counter) + LANE)
        varying = frozenset(each for each in assigned(body) - lanes.shared if each.name in lanes.varying)
        kept = varying & live_after(loop, nest) - lanes.totals
        # An iteration that is left over costs as much as a whole vector if it has inner loops.
        is_costly = bool(loops(body))
        shapes = [(width, self.copies), (width, 2 if is_costly and self.copies > 2 else 1), (width, 1)]
        shapes += [(width // 2, 1)] if self.size == AVX512 or (is_costly and _can_halve(lanes, width)) else []
        shapes += (
            [(width // 4, 1)] if self.size == AVX512 and is_costly and _can_halve(lanes, width // 2) else []
        )
        left = loop.trips
        chain: list[Loop] = []
        for narrower, copies in dict.fromkeys(shapes):
            if left is None or left >= narrower * copies:
                vector = Vector(narrower, copies, body, varying, kept, lanes.totals)
                chain.append(
                    replace(loop, origin=None, body=(vector,), step=narrower * copies, resumes=bool(chain))
                )
                left = left and left % (narrower * copies)
        return (*chain, *([] if left == 0 else [replace(loop, origin=None, resumes=bool(chain))]))


def in_lanes(loop: Loop, nest: Nest, reorders: bool = False) -> Lanes:
    if loop.step != 1 or loop.resumes or any(isinstance(each, Vector) for each in statements(loop.body)):
        raise Refusal(f"{loop.origin} has been changed already")
    shared = assigned(loop.body) - private(loop, nest)
    totals = frozenset(each for each in shared if reorders and _is_only_added_to(each, loop))
    # One that stays in order would take the others' statements with it.
    totals = totals if totals == shared else frozenset()
    shared -= totals
    body = _Staging(loop, shared).block(loop.body)
    serial = [
        each for statement in statements(body) if isinstance(statement, EachLane) for each in statement.body
    ]
    varying = dependent(body, {loop.counter, *(each.name for each in totals | assigned(tuple(serial)))})
    in_turn = {id(each) for each in statements(tuple(serial))}
    sizes = {
        part.type.size
        for statement in statements(body)
        if id(statement) not in in_turn
        for each in expressions(statement)
        for part in parts(each)
        if varying & names_in(part) and not _is_condition(part)
    }
    if not sizes:
        raise Refusal(f"each step of {loop.origin} waits for the iteration before")
    return Lanes(body, shared, varying, sizes | _sizes_under_masks(body), totals)


def _is_only_added_to(total: Var, loop: Loop) -> bool:
    def adds_to_it(value: Expr) -> bool:
        if not isinstance(value, Op):
            return value == total
        sides = {"+": value.operands, "-": value.operands[:1], FUSED: value.operands[2:]}
        return any(map(adds_to_it, sides.get(value.operator, ())))

    updates = [each for each in loop.body if isinstance(each, Assign) and each.target == total]
    uses = sum(each == total for each in values(loop.body))
    is_plain = total.type.is_float and not loops(loop.body) and not any(map(_is_call, values(loop.body)))
    return is_plain and uses == 2 * len(updates) and all(adds_to_it(each.value) for each in updates)


def _sizes_under_masks(body: Block) -> set[int]:
    """Under a mask, even what all lanes share is a vector if it could fail. A mask may be of ints."""
    arms = [
        value
        for each in statements(body)
        if isinstance(each, If)
        for value in values((*each.then, *each.otherwise))
    ]
    choices = [each for each in values(body) if isinstance(each, Op) and each.operator == SELECT]
    arms += [part for choice in choices for arm in choice.operands[1:] for part in parts(arm)]
    risky = (
        each for each in arms if any(isinstance(part, Element) or can_raise(part) for part in parts(each))
    )
    sizes = {
        part.type.size for each in risky for part in (each, *(each.operands if isinstance(each, Op) else ()))
    }
    return sizes | ({INT.size} if arms else set())


def _is_condition(value: Expr) -> bool:
    return isinstance(value, Op) and value.operator in COMPARISONS


def _can_halve(lanes: Lanes, width: int) -> bool:
    """A vector under 16 bytes has unused lanes, in which the compiler might raise exceptions."""
    return min(lanes.sizes) * width >= 32


class _Staging:
    def __init__(self, loop: Loop, shared: set[Var]) -> None:
        self._loop, self._shared = loop, shared
        self._varying = dependent(loop.body, {loop.counter})
        self._numbers = count(1)

    def block(self, block: Block) -> Block:
        staged: list[Statement] = []
        for is_serial, run in groupby(block, self._is_serial):
            whole = tuple(run)
            staged += self._in_turn(whole) if is_serial else map(self._together, whole)
        return tuple(staged)

    def _together(self, statement: Statement) -> Statement:
        if not isinstance(statement, Loop):
            if loops((statement,)):
                raise Refusal(f"{self._loop.origin} holds a loop that does not always run")
            return statement
        if self._loop.counter in statement.limit_names:
            raise Refusal(f"the limits of {statement.origin} depend on {self._loop.origin}")
        return replace(statement, body=self.block(statement.body))

    def _is_serial(self, statement: Statement) -> bool:
        if loops((statement,)):
            return False
        stored = (each for each in targets((statement,)) if isinstance(each, Element))
        return any(self._loop.counter not in names_in(each) for each in stored) or any(
            part in self._shared if isinstance(part, Var) else _is_call(part) for part in values((statement,))
        )

    def _in_turn(self, run: Block) -> Iterator[Statement]:
        """What these statements need, and do not change, is worked out in vectors first."""
        changed = {each.array if isinstance(each, Element) else each for each in targets(run)} | self._shared
        early: list[Statement] = []

        def is_ready(part: Expr) -> bool:
            return not _is_call(part) and (part.array if isinstance(part, Element) else part) not in changed

        def hoisted(value: Expr) -> Expr:
            if not isinstance(value, Op):
                return value
            if (
                all(map(is_ready, parts(value)))
                and self._varying & names_in(value)
                and not _is_condition(value)
            ):
                early.append(Assign(held := Var(value.type, f"ctcc_term{next(self._numbers)}"), value))
                return held
            if value.operator == SELECT:
                return value
            return replace(value, operands=tuple(map(hoisted, value.operands)))

        late = [
            replace(each, value=hoisted(each.value)) if isinstance(each, Assign) else each for each in run
        ]
        yield from (*early, EachLane(tuple(late)))


def _is_call(value: Expr) -> bool:
    return isinstance(value, Op) and value.operator == CALL

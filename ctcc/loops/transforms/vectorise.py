"""Runs a loop at any depth in the lanes of vectors. What must keep its order runs lane by lane."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count, groupby

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.dependence import accesses, check_lanes, in_lockstep
from ctcc.loops.ir import (
    CALL,
    COMPARISONS,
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
from ctcc.loops.recurrences import (
    BranchSplitter,
    is_call,
    is_only_added_to,
    merge_of_extreme,
    with_early_updates,
)
from ctcc.loops.scalars import assigned, dependent, exposed, live_after, private
from ctcc.loops.walk import (
    Path,
    blocks,
    elements,
    expressions,
    loops,
    names_in,
    parts,
    statements,
    substituted,
    targets,
    values,
    with_loop,
    written_arrays,
)

AVX2, AVX512 = 32, 64


class StagedBody(Struct, frozen=True):
    """A loop's body with what runs lane by lane set apart."""

    body: Block
    shared: set[Var]
    varying: set[str]  # the counter, and the variables that have a value for each lane
    sizes: set[int]  # of the values in vectors
    totals: frozenset[Var]  # each lane works out a part of these
    merges: tuple[tuple[Var, Expr], ...]  # for those that are no sums

    @property
    def reorders(self) -> bool:
        return len(self.totals) > len(self.merges)

    def width(self, size: int) -> int:
        return size // max(4, *self.sizes)


class Vectorise(Struct, frozen=True):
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
                vector = Vector(narrower, copies, body, varying, kept, lanes.totals, lanes.merges)
                chain.append(
                    replace(loop, origin=None, body=(vector,), step=narrower * copies, resumes=bool(chain))
                )
                left = left and left % (narrower * copies)
        return (*chain, *([] if left == 0 else [replace(loop, origin=None, resumes=bool(chain))]))


def in_lanes(loop: Loop, nest: Nest, reorders: bool = False) -> StagedBody:
    if loop.step != 1 or loop.resumes or any(isinstance(each, Vector) for each in statements(loop.body)):
        raise Refusal(f"{loop.origin} has been changed already")
    shared = assigned(loop.body) - private(loop, nest)
    found = ((each, merge_of_extreme(each, loop)) for each in sorted(shared, key=lambda each: each.name))
    merges = {each: merge for each, merge in found if merge}
    totals = frozenset(
        each for each in shared if each in merges or (reorders and is_only_added_to(each, loop))
    )
    # One that stays in order would take the others' statements with it.
    totals, merges = (totals, merges) if totals == shared else (frozenset(), {})
    shared -= totals
    body = _Staging(loop, shared).body()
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
    return StagedBody(body, shared, varying, sizes | _sizes_under_masks(body), totals, tuple(merges.items()))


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


def _can_halve(lanes: StagedBody, width: int) -> bool:
    """A vector under 16 bytes has unused lanes, in which the compiler might raise exceptions."""
    return min(lanes.sizes) * width >= 32


class _Staging:
    def __init__(self, loop: Loop, shared: set[Var]) -> None:
        self._loop, self._shared = loop, shared
        self._varying: set[str] = set()
        self._split_off: list[Statement] = []
        self._numbers = count(1)
        stored = (each for each in targets(loop.body) if isinstance(each, Element))
        self._scattered = {each.array for each in stored if not each.subscripts}

    def body(self) -> Block:
        block = self._loop.body
        if not loops(block):
            splitter = BranchSplitter(self._is_serial, self._shared)
            pieces: list[Statement] = []
            for each in with_early_updates(block, self._shared):
                own = splitter.split(each) if isinstance(each, If) and self._is_serial(each) else (each,)
                self._split_off += own[:-1]
                pieces += own
            block = tuple(pieces)
        self._varying = dependent(block, {self._loop.counter, *(each.name for each in self._shared)})
        return self._with_skipping(self.block(block))

    def _with_skipping(self, staged: Block) -> Block:
        """What takes turns for one arm alone goes back into it, to be skipped if no lane takes it."""
        serial = [each for each in self._loop.body if self._is_serial(each)]
        places = [place for place, each in enumerate(staged) if isinstance(each, EachLane)]
        if len(serial) != 1 or len(places) != 1 or not isinstance(whole := serial[0], If):
            return staged
        place, takes_turns = places[0], [any(map(self._is_serial, arm)) for arm in blocks(whole)]
        early = staged[place - 1] if place else None
        if not (isinstance(early, If) and early in self._split_off) or all(takes_turns):
            return staged
        then, otherwise = (
            arm + (staged[place],) * is_own for arm, is_own in zip(blocks(early), takes_turns, strict=True)
        )
        return *staged[: place - 1], If(early.condition, then, otherwise), *staged[place + 1 :]

    def block(self, block: Block) -> Block:
        staged: list[Statement] = []
        for is_serial, run in groupby(block, self._is_serial):
            for piece in self._pieces(tuple(run)) if is_serial else [tuple(run)]:
                staged += self._in_turn(piece) if is_serial else map(self._together, piece)
        return tuple(staged)

    def _pieces(self, run: Block) -> list[Block]:
        """Apart where one recurrence only feeds another, so that the work between them gets lanes."""

        def state(block: Block) -> set[str | Expr]:
            cells = (x for x in values(block) if isinstance(x, Element) or self._takes_turns(x))
            found: set[str | Expr] = {
                x.array if isinstance(x, Element) else CALL if is_call(x) else x for x in cells
            }
            return found - ({x.array for x, _ in elements(run)} - written_arrays(run))

        for place in range(1, len(run)):
            first, rest = run[:place], run[place:]
            if assigned(first) & exposed(rest) and state(first).isdisjoint(state(rest)):
                return [first, *self._pieces(rest)]
        return [run]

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
            map(self._takes_turns, values((statement,)))
        )

    def _takes_turns(self, part: Expr) -> bool:
        if isinstance(part, Element):
            return part.array in self._scattered
        return part in self._shared if isinstance(part, Var) else is_call(part)

    def _in_turn(self, run: Block) -> Iterator[Statement]:
        """What these statements need, and do not change, is worked out in vectors first."""
        changed = {each.array if isinstance(each, Element) else each for each in targets(run)}
        early: list[Statement] = []

        def is_ready(part: Expr) -> bool:
            return (
                not self._takes_turns(part)
                and (part.array if isinstance(part, Element) else part) not in changed
            )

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

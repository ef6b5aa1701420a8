"""Whether iterations of one loop may run side by side, as lanes.

Each lane keeps its own order. So a result can change only if a later lane comes to touch something before an
earlier lane has, and one of the two writes it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import count, product

from msgspec import Struct

from ctcc.loops import polyhedra
from ctcc.loops.ir import (
    CALL,
    INT,
    LANE,
    Assign,
    Block,
    EachLane,
    Element,
    Expr,
    Loop,
    Op,
    Refusal,
    Statement,
    Var,
)
from ctcc.loops.polyhedra import Constraints, equal
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.walk import Path, blocks, placed, reads

ERRNO = Var(INT, "errno")
_FIRST, _SECOND = Polynomial.of("ctcc_first"), Polynomial.of("ctcc_second")
MOST_QUESTIONS = 400
ANY_DISTANCE = 1 << 40


class Access(Struct, frozen=True):
    """Within one iteration of the loops in `path`, all lanes finish a slot before any starts the next."""

    cell: Element | Var
    writes: bool
    path: Path
    slot: int


class LaneAccess(Struct, frozen=True):
    """An access in one lane, with names of its own for the counters of the inner loops."""

    access: Access
    lane: Polynomial
    counter: str
    mark: str

    def of(self, value: Polynomial) -> Polynomial:
        for loop in self.access.path:
            value = value.substituted(loop.counter, Polynomial.of(loop.counter + self.mark))
        return value.substituted(self.counter, self.lane + self.counter)

    @property
    def times(self) -> list[Polynomial]:
        return [Polynomial.of(loop.counter + self.mark) for loop in self.access.path]


# The cases in which the second, of a later lane, runs before the first.
Overtaking = Callable[[LaneAccess, LaneAccess], list[Constraints]]


def accesses(body: Block, shared: Collection[Var]) -> list[Access]:
    """What runs lane after lane must be in an EachLane. Each lane has its own of the other variables."""
    found: dict[tuple[Expr, bool, int, tuple[int, ...]], Access] = {}
    slots = count()

    def note(statement: Statement, path: Path, reading: int, writing: int) -> None:
        touched = [(part, False, reading) for part in reads(statement)]
        touched += [
            (ERRNO, True, writing) for part, _, _ in touched if isinstance(part, Op) and part.operator == CALL
        ]
        touched += [(statement.target, True, writing)] if isinstance(statement, Assign) else []
        for cell, writes, slot in touched:
            if isinstance(cell, Element) or (isinstance(cell, Var) and (cell in shared or cell is ERRNO)):
                found[cell, writes, slot, tuple(map(id, path))] = Access(cell, writes, path, slot)

    def visit(block: Block, path: Path) -> None:
        for statement in block:
            if isinstance(statement, EachLane):
                slot = next(slots)
                for inner, inner_path in placed(statement.body, path):
                    note(inner, inner_path, slot, slot)
                continue
            note(statement, path, next(slots), next(slots))
            for inner_block in blocks(statement):
                visit(inner_block, (*path, statement) if isinstance(statement, Loop) else path)

    visit(body, ())
    return list(found.values())


def in_lockstep(first: LaneAccess, second: LaneAccess, delay: int = 0) -> list[Constraints]:
    """Lanes run the inner loops together; the outermost of them with each lane `delay` iterations behind."""
    cases: list[Constraints] = []
    same: list[Polynomial] = []
    for depth, (one, other) in enumerate(zip(first.access.path, second.access.path, strict=False)):
        if one is not other:
            break
        times = [each.times[depth] + (each.lane * delay if depth == 0 else ZERO) for each in (first, second)]
        cases.append([*same, times[0] - times[1] - 1])
        same += equal(*times)
    return [*cases, same] if second.access.slot < first.access.slot else cases


def lies_in_an_earlier_piece(first: LaneAccess, second: LaneAccess) -> list[Constraints]:
    """Where a loop with all the pieces and a loop for each piece run the two in different orders."""
    return [[second.lane - first.lane - 1]] if second.access.slot < first.access.slot else []


def check_lanes(loop: Loop, path: Path, lanes: int, found: list[Access], overtaking: Overtaking) -> None:
    """For groups of up to `lanes`, whose first iteration is the loop's counter."""
    for earlier, later in _conflicts(loop, path, lanes, found, overtaking):
        raise Refusal(_reason(loop, earlier, later))


def check_order(loop: Loop, path: Path, pieces: Block, overtaking: Overtaking) -> None:
    """For accesses of any two iterations, or of one, to arrays and errno. A piece's number is its slot."""
    found = accesses(tuple(EachLane((each,)) for each in pieces), ())
    for earlier, later in _conflicts(loop, path, ANY_DISTANCE, found, overtaking, nearest=0):
        raise Refusal(_reason(loop, earlier, later))


def carried_stores(loop: Loop) -> int:
    """How many of its stores are to an element that another iteration may read."""
    found = [each for each in accesses(loop.body, ()) if isinstance(each.cell, Element)]
    pairs = _conflicts(loop, (), ANY_DISTANCE, found, lambda *_: [[]])
    return len({(one if one.writes else other).cell for one, other in pairs if one.writes != other.writes})


def _conflicts(
    loop: Loop, path: Path, lanes: int, found: list[Access], overtaking: Overtaking, nearest: int = 1
) -> Iterator[tuple[Access, Access]]:
    group = [*polyhedra.domain((*path, loop)), _FIRST, _SECOND - _FIRST - nearest, -_SECOND + (lanes - 1)]
    group.append(loop.stop - _SECOND - loop.counter - 1)
    for asked, (one, other) in enumerate(_suspects(found, loop.counter if nearest else None)):
        if asked == MOST_QUESTIONS:
            raise Refusal("it has too many accesses to one array")
        first, second = (
            LaneAccess(one, _FIRST, loop.counter, "'"),
            LaneAccess(other, _SECOND, loop.counter, '"'),
        )
        if not (cases := overtaking(first, second)):
            continue
        inner = [each.of(side) for each in (first, second) for side in polyhedra.domain(each.access.path)]
        overlap = _overlap(one.cell, first.of, other.cell, second.of)
        if polyhedra.is_possible([*group, *inner, *overlap], cases):
            yield one, other


def may_overlap(one: Element, other: Element, path: Path, lanes: int) -> bool:
    """In any iterations of the innermost loop of `path`, and in any lanes."""
    if one.array != other.array:
        return False
    counter = path[-1].counter
    for left, right, size in _levels(one, other):
        if (
            left.names.isdisjoint((counter, LANE))
            and not (left - right).names
            and abs((left - right).constant) >= size
        ):
            return False

    def renamed(value: Polynomial) -> Polynomial:
        return value.substituted(LANE, _SECOND).substituted(counter, Polynomial.of(counter + "'"))

    lane = Polynomial.of(LANE)
    always = [*polyhedra.domain(path), lane, -lane + (lanes - 1)]
    overlap = _overlap(one, lambda value: value, other, renamed)
    return polyhedra.is_possible([*always, *map(renamed, always), *overlap], [[]])


def _suspects(found: list[Access], counter: str | None) -> Iterator[tuple[Access, Access]]:
    """With a counter, the two lie in different iterations of its loop."""
    by_cell: dict[object, list[Access]] = {}
    for access in found:
        by_cell.setdefault(access.cell.array if isinstance(access.cell, Element) else access.cell, []).append(
            access
        )
    for group in by_cell.values():
        for one, other in product(group, group) if any(each.writes for each in group) else ():
            if (one.writes or other.writes) and not (counter and _plainly_apart(one, other, counter)):
                yield one, other


def _plainly_apart(one: Access, other: Access, counter: str) -> bool:
    """Most pairs need no solver: a subscript differs by a constant, or tells the lanes apart."""
    if not (isinstance(one.cell, Element) and isinstance(other.cell, Element)):
        return False
    inner = {loop.counter for loop in (*one.path, *other.path)}
    for left, right, size in _levels(one.cell, other.cell):
        difference, slope = left - right, left.coefficient(counter).constant
        if difference.names or left.names & inner:
            continue
        # The first lies at `difference`, and the second at one or more times the slope.
        gap = difference.constant
        if (abs(gap) >= size) if not slope else (abs(slope) - (gap if slope > 0 else -gap) >= size):
            return True
    return False


def _levels(one: Element, other: Element) -> Iterator[tuple[Polynomial, Polynomial, int]]:
    """Their subscripts, with the distance at which each pair lies apart."""
    sizes = [1] * (len(one.subscripts) - 1) + [max(one.type.size, other.type.size)]
    return zip(one.subscripts, other.subscripts, sizes, strict=False)


def _overlap(
    one: Element | Var,
    first: Callable[[Polynomial], Polynomial],
    other: Element | Var,
    second: Callable[[Polynomial], Polynomial],
) -> list[Polynomial]:
    if not (isinstance(one, Element) and isinstance(other, Element) and one.subscripts):
        return []
    *rows, (left, right) = zip(map(first, one.subscripts), map(second, other.subscripts), strict=True)
    same_rows = [side for pair in rows for side in equal(*pair)]
    return [*same_rows, left - right + (one.type.size - 1), right - left + (other.type.size - 1)]


def _reason(loop: Loop, earlier: Access, later: Access) -> str:
    if earlier.cell is ERRNO:
        return f"the maths calls in {loop.origin} would set errno in another order"
    if isinstance(earlier.cell, Var) or isinstance(later.cell, Var):
        assert isinstance(earlier.cell, Var)
        return f"`{earlier.cell.name.partition('_')[0]}` carries a value through {loop.origin}"
    if not later.writes:
        store = f"an earlier iteration of {loop.origin} stores in `{earlier.cell.text}`"
        return f"`{later.cell.text}` may read what {store}"
    return f"`{later.cell.text}` may overwrite `{earlier.cell.text}` of an earlier iteration of {loop.origin}"

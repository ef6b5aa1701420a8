"""Makes up the integers and pointers of a call, so that its guard passes and its loops have a given size."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from math import log, log1p

from ctcc.loops.guard import Apart, Define, Extent, Inspect, Require, Span
from ctcc.loops.ir import (
    CAST,
    MEMBER_ARRAY,
    NEGATE,
    POINTER,
    SELECT,
    Affine,
    Const,
    Element,
    Expr,
    Op,
    Refusal,
    Var,
    integer,
)
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.problem import Problem
from ctcc.loops.sizes import Size, paths_of, references
from ctcc.loops.walk import Path, elements, names_in, operands, parts

# Each pointer that nothing ties to another gets a block of this many addresses, and points at its middle.
BLOCK = 1 << 44
Formula = Callable[[int], int]  # of the size's length
_FORMULAS: tuple[Formula, ...] = (
    lambda n: 1,
    lambda n: n,
    lambda n: 8 * n,
    *(lambda n, value=value: value for value in (0, 2, 3, 4, 20, -1)),
    *(lambda n, factor=factor: factor * n for factor in (2, 3, 4, 16, 24)),
    lambda n: n // 2,
    lambda n: n + 2,
    lambda n: n + 8,
    lambda n: n * n,
    lambda n: (n + 2) ** 2,
    lambda n: 4 * n * n,
)
_ROUNDS, _BROKEN = 4, 1000
_WORST_ERROR = log(4.5)  # of a loop's length
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<<": lambda x, y: x << y % 64,
    ">>": lambda x, y: x >> y % 64,
    "/": lambda x, y: abs(x) // abs(y) * (1 if x * y > 0 else -1),
    "%": lambda x, y: abs(x) % abs(y) * (1 if x > 0 else -1),
}
NO_INPUTS = "ctcc cannot make up inputs that pass its guard"


@dataclass(frozen=True)
class Cell:
    size: int
    value: int
    is_pointer: bool = False
    after: int | None = None  # the address of a pointer, from whose value this is the distance


class Call:
    """The values that follow from those of the leaves: integer inputs, cells, and distances of pointers."""

    def __init__(self, problem: Problem, leaves: Callable[[Expr], int], length: int) -> None:
        self.problem, self.length, self._leaves = problem, length, leaves
        self.values: dict[str, int] = {}
        self.cells: dict[int, Cell] = {}
        self.clashes = 0
        self._owners: dict[int, Expr] = {}
        self._blocks = 0
        defined = [each for each in problem.guard.checks if isinstance(each, Define)]
        self._begins = dict(_distances(part for each in defined for part in parts(each.value)))
        given = [each.variable for each in problem.nest.inputs if not each.variable.type.is_float]
        for variable in sorted(given, key=lambda each: each in self._begins):
            self.values[variable.name] = self._invented(variable)
        for check in problem.guard.checks:
            if isinstance(check, Define):
                self.values[check.variable.name] = self.of(check.value)
            elif isinstance(check, Inspect):
                offsets = self.extremes(check.offset, check.path)
                self.values |= {f"{check.name}_low": min(offsets), f"{check.name}_high": max(offsets)}

    def at(self, value: Polynomial) -> int:
        return int(value.at(self.values))

    def of(self, value: Expr, index: int = 0) -> int:
        """Each entry of an array of indices reads as `index`."""
        if isinstance(value, Const):
            return int(value.value)
        if isinstance(value, Var):
            return self.values[value.name]
        if isinstance(value, Affine):
            return self.at(value.value)
        if isinstance(value, Element):
            return self._loaded(value, index)
        assert isinstance(value, Op)
        first, *others = value.operands
        if value.operator == SELECT:
            return self.of(others[0 if self.of(first, index) else 1], index)
        result = self.of(first, index)
        if value.operator not in (CAST, MEMBER_ARRAY):
            sides = (0, result) if value.operator == NEGATE else (result, self.of(others[0], index))
            result = _OPERATORS["-" if value.operator == NEGATE else value.operator](*sides)
        return int(integer(value.type, int(result)).value)

    def corners(self, path: Path) -> Iterator[None]:
        """Gives the counters their first and last values, in every combination."""
        for ends in product((False, True), repeat=len(path)):
            for loop, is_last in zip(path, ends, strict=True):
                start, stop = self.at(loop.start), self.at(loop.stop)
                self.values[loop.counter] = max(stop - 1, start) if is_last else start
            yield

    def extremes(self, value: Expr, path: Path) -> list[int]:
        indices = (0, self.length - 1) if any(isinstance(each, Element) for each in parts(value)) else (0,)
        return [self.of(value, index) for _ in self.corners(path) for index in indices]

    def base(self, element: Element) -> int:
        return self.values[self.problem.layout.arrays[element.array].base]

    def _loaded(self, element: Element, index: int) -> int:
        if element.row is not None or is_index(element, self.problem):
            return index
        address = self.base(element) + self.at(element.offset)
        if address not in self.cells:
            begin, value = self._begins.get(element), self._invented(element)
            after = self.base(begin) + self.at(begin.offset) if isinstance(begin, Element) else None
            self.cells[address] = Cell(element.type.size, value, element.type == POINTER, after)
        self.clashes += self._owners.setdefault(address, element) != element
        return self.cells[address].value

    def _invented(self, leaf: Var | Element) -> int:
        if leaf.type != POINTER:
            return int(integer(leaf.type, self._leaves(leaf)).value)
        if leaf in self._begins:
            return self.of(self._begins[leaf]) + self._leaves(leaf)
        self._blocks += 1
        return self._blocks * BLOCK + BLOCK // 2


def is_index(element: Element, problem: Problem) -> bool:
    """Whether it is one of many entries that give addresses."""
    is_integer = problem.layout.arrays[element.array].is_fixed and element.type != POINTER
    return is_integer and not problem.sizes[0].trips.keys().isdisjoint(names_in(element))


def _distances(found: Iterator[Expr]) -> Iterator[tuple[Expr, Expr]]:
    """The two pointers of each, the later first."""
    for each in found:
        ends = [x for side in operands(each) if isinstance(side, Op) for x in side.operands[:1]]
        if isinstance(each, Op) and each.operator == "-" and [x.type for x in ends] == [POINTER] * 2:
            yield ends[0], ends[1]


class Caller:
    """It keeps a formula for each leaf, and changes one at a time while that brings the call nearer."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._paths = problem, paths_of(problem.nest)
        self._formulas: dict[Expr, Formula] = {}
        counters = {path[-1].counter for path in self._paths}
        strided = {
            (each.array, each.offset - each.offset.constant): (each, path)
            for each, path in elements(problem.nest.body)
            if any(each.offset.coefficient(name).names for name in counters)
        }
        self._strided = list(strided.values())
        self._is_fitted = False

    def call(self, size: Size) -> Call:
        """Raises Refusal."""
        if not self._is_fitted or self._misfit(size) >= _BROKEN:
            self._fit(size)
        if self._misfit(size) >= _BROKEN:
            raise Refusal(NO_INPUTS)
        self._is_fitted = True
        return self._call(size)

    def _fit(self, size: Size) -> None:
        least = self._misfit(size)
        for _ in range(_ROUNDS):
            before = least
            for leaf, formula in product(list(self._formulas), _FORMULAS):
                kept, self._formulas[leaf] = self._formulas[leaf], formula
                if (misfit := self._misfit(size)) < least - 0.02:
                    least = misfit
                else:
                    self._formulas[leaf] = kept
            if least == before:
                return

    def _call(self, size: Size) -> Call:
        length = round(size.length)

        def value(leaf: Expr) -> int:
            is_length = isinstance(leaf, Var) and leaf.name in size.parameters
            first = _FORMULAS[2 if leaf.type == POINTER else int(is_length or isinstance(leaf, Element))]
            return self._formulas.setdefault(leaf, first)(length)

        return Call(self._problem, value, length)

    def _misfit(self, size: Size) -> float:
        try:
            call = self._call(size)
        except (ArithmeticError, KeyError):
            return 100 * _BROKEN
        misfit, trips = _BROKEN * (call.clashes + sum(self._faults(call))), dict[str, float]()
        middles: dict[str, float] = dict(call.values)
        for *_, loop in self._paths:
            start, count = loop.start.at(middles), (loop.stop - loop.start).at(middles)
            middles[loop.counter], trips[loop.counter] = start + (count - 1) / 2, max(count, 0.5)
            error = abs(log(trips[loop.counter] / size.trips[loop.counter]))
            misfit += 10 * error + 4 * _BROKEN * (error > _WORST_ERROR)
        # Rows follow one another, with no gap and no overlap.
        for element, path in self._strided:
            offsets = [call.at(element.offset) for _ in call.corners(path)]
            (walk,) = references([(element, path)])
            dense = element.type.size * max(1, sum(trips[name] for name, _ in walk.near))
            for group in walk.far if element.row is None else ():
                dense *= sum(trips[name] for name in group)
            misfit += abs(log((max(offsets) - min(offsets) + element.type.size) / dense))
        return misfit

    def _faults(self, call: Call) -> Iterator[float]:
        def ends(extent: Extent, span: Span) -> tuple[int, int]:
            base = call.values[extent.base]
            return base + min(map(call.at, span.lows)), base + max(map(call.at, span.highs))

        for check in self._problem.guard.checks:
            if isinstance(check, Require) and (value := call.at(check.value)) < 0:
                yield 1 + log1p(-value) / _BROKEN
            elif isinstance(check, Apart) and not (check.first.rows or check.second.rows):
                (low, high), (start, end) = (ends(each, each.span) for each in (check.first, check.second))
                yield float(low < end and start < high)

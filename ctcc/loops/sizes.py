"""The sizes at which a nest is predicted and measured, and the memory that it then goes through."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from math import prod, sqrt

from msgspec import Struct

from ctcc.loops.guard import Guard
from ctcc.loops.ir import Element, Loop, Nest
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.walk import Path, elements, loops, names_in, placed, values
from ctcc.loops.work import CACHE_LINE

SMALL, MIDDLE, LARGE, OWN = "small", "middle", "large", "own"
USUAL_LENGTH = 120
_LEAST_LENGTH, _LEAST_LENGTH_ALONE, _MOST_LENGTH = 12, 48, 1 << 20
_SMALL_ITERATIONS = 600
# The middle size fits a second-level cache, and the large one none. Each ends at its bytes or its operations.
_LIMITS = {MIDDLE: (128 << 10, 8e6), LARGE: (8 << 20, 4e8)}
_LEAST_GROWTH = 1.4
_MOST_SWEEPS = 20


class Reference(Struct, frozen=True):
    """How an array is walked. Counters that move it by the same long stride form one group of `far`."""

    array: str
    size: int
    near: tuple[tuple[str, int], ...]
    far: tuple[tuple[str, ...], ...]

    def touched(self, extents: Mapping[str, float]) -> float:
        """Bytes of cache, while each counter takes so many values."""
        run: float = self.size
        for counter, stride in self.near:
            run += stride * (extents.get(counter, 1) - 1)
        for group in self.far:
            run = max(run, CACHE_LINE) * (1 + sum([extents.get(counter, 1) - 1 for counter in group]))
        return run


class Size(Struct, frozen=True, eq=False):
    """`length` is the value of each parameter that lengthens a loop."""

    name: str
    length: float
    parameters: dict[str, float]
    trips: dict[str, float]  # on average, by counter
    iterations: float  # of the innermost loops
    operations: float
    footprint: float


@cache
def _reference(element: Element, counters: tuple[str, ...]) -> Reference:
    near: list[tuple[str, int]] = []
    far: dict[object, list[str]] = {}
    for counter in (each for each in counters if each in names_in(element)):
        slope, row = element.offset.coefficient(counter), (element.row or ZERO).coefficient(counter)
        if row or slope.names or abs(slope.constant) >= CACHE_LINE:
            far.setdefault((row, -slope if slope.leading[1] < 0 else slope), []).append(counter)
        else:
            near.append((counter, abs(slope.constant) or element.type.size))
    return Reference(element.array, element.type.size, tuple(near), tuple(map(tuple, far.values())))


def references(uses: Iterable[tuple[Element, Path]]) -> list[Reference]:
    found = (_reference(element, tuple(loop.counter for loop in path)) for element, path in uses)
    return list(dict.fromkeys(found))


def paths_of(nest: Nest) -> list[Path]:
    """Each loop, after those around it."""
    return [(*path, loop) for loop, path in placed(nest.body) if isinstance(loop, Loop)]


class Sizes:
    def __init__(self, nest: Nest) -> None:
        self._paths, self._references = paths_of(nest), references(elements(nest.body))
        self._innermost = [
            (path, sum(1 for _ in values(path[-1].body))) for path in self._paths if not loops(path[-1].body)
        ]
        counters = {path[-1].counter for path in self._paths}
        walked = {name for element, _ in elements(nest.body) for name in names_in(element)}
        self._lengths: dict[str, float] = {}
        for *_, loop in self._paths:
            is_repeating = loop.counter not in walked and loops(loop.body) and len(self._paths) > 1
            for monomial, factor in (loop.stop - loop.start).terms.items():
                for name in (each for each in monomial if factor > 0 and each not in counters):
                    most = _MOST_SWEEPS if is_repeating else _MOST_LENGTH
                    self._lengths[name] = max(most, self._lengths.get(name, 0))
        self.usual = self.at(USUAL_LENGTH)
        can_grow = _MOST_LENGTH in self._lengths.values()
        self.measured = self._measured() if can_grow else (self.at(USUAL_LENGTH, OWN),)

    def at(self, length: float, name: str = "") -> Size:
        parameters = {each: min(length, most) for each, most in self._lengths.items()}
        length = max(parameters.values(), default=length)
        known, trips = dict(parameters), dict[str, float]()
        for *_, loop in self._paths:
            start, span = loop.start.at(known), loop.stop - loop.start
            count = span.at(known)
            # As for a loop from k to n, where k lengthens another.
            count = length / 2 if count < 1 and span.names & parameters.keys() else max(count, 1)
            trips[loop.counter] = max(count, trips.get(loop.counter, 0))
            known[loop.counter] = start + (count - 1) / 2
        counts = [(prod([trips[loop.counter] for loop in path]), work) for path, work in self._innermost]
        arrays: dict[str, float] = {}
        for each in self._references:
            arrays[each.array] = max(each.touched(trips), arrays.get(each.array, 0))
        iterations, operations = sum(count for count, _ in counts), sum(x * work for x, work in counts)
        return Size(name, length, parameters, trips, iterations, operations, sum(arrays.values()))

    def bytes_touched(self) -> Polynomial:
        """Roughly, for a test at run time."""
        longest = {
            path[-1].counter: Guard().greatest(path[-1].stop - path[-1].start, path[:-1])
            for path in self._paths
        }
        arrays: dict[str, list[Polynomial]] = {}
        for each in self._references:
            counters = [*{stride: name for name, stride in each.near}.values(), *(x[0] for x in each.far)]
            arrays.setdefault(each.array, []).append(
                prod((longest[name] for name in counters), start=ZERO + each.size)
            )
        usual = self.usual.parameters
        return sum((max(each, key=lambda size: size.at(usual)) for each in arrays.values()), ZERO)

    def bytes_between(self, smaller: Size, larger: Size) -> int | None:
        """A value of `bytes_touched` that tells the two apart."""
        low, high = (self.bytes_touched().at(each.parameters) for each in (smaller, larger))
        return round(sqrt(low * high)) if 0 < low * _LEAST_GROWTH <= high else None

    def _measured(self) -> tuple[Size, ...]:
        is_alone = len(self._paths) == 1
        least = self._longest(lambda size: size.iterations <= _LEAST_LENGTH_ALONE, 4) if is_alone else 0
        least = least or self._longest(lambda size: size.iterations <= _SMALL_ITERATIONS, _LEAST_LENGTH)
        found = [self.at(least, SMALL)]
        for name, (most_bytes, most_work) in _LIMITS.items():

            def fits(size: Size, most_bytes: int = most_bytes, most_work: float = most_work) -> bool:
                return size.footprint <= most_bytes and size.operations <= most_work

            size = self.at(self._longest(fits, least), name)
            found += [size] * (size.iterations >= _LEAST_GROWTH * found[-1].iterations)
        return tuple(found)

    def _longest(self, fits: Callable[[Size], bool], least: float) -> int:
        low, high = least, float(_MOST_LENGTH)
        while high > 1.05 * low:
            middle = sqrt(low * high)
            low, high = (middle, high) if fits(self.at(middle)) else (low, middle)
        return round(self.at(low).length)

"""The run-time test that the next ctcc_count iterations may run side by side, in groups of lanes."""

from itertools import chain, combinations_with_replacement

from ctcc.program.jam.footprints import Footprints, all_of
from ctcc.program.jam.independence import Independence
from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.tree import Loop, Statement

# A compiler unrolls a constant loop this short, and can then vectorise the one around it by itself.
_UNROLLED_TRIPS = 8
# Rows a multiple of this far apart, give or take the slack, share one or two sets of an 8-way L1 cache.
# Sixteen lanes then evict each other, and run up to seven times slower than the plain loop.
_CROWDED_BYTES, _CROWDED_SLACK = 2048, 31
# One test costs about what the lanes save on this many innermost iterations.
LEAST_WORK = 512
_ASSUMED_TRIPS = 16
# Accesses in a row. The processor overlaps shorter rows by itself, without the cost of a ragged edge.
LEAST_RAGGED_ROW = 200
_MOST_TRIPS = 1 << 30  # so that an int can count them


class Guard:
    def __init__(self, nest: Nest, lanes: int) -> None:
        self._nest, self._lanes = nest, lanes
        self._footprints = Footprints(nest, lanes)
        self._pairs = [
            (first, second)
            for first, second in combinations_with_replacement(nest.accesses.values(), 2)
            if (first.stores or second.stores) and (first.loops or first.stage != second.stage)
            if not first.in_turn
        ]
        self._looped = [each for each in nest.accesses.values() if each.loops and not each.in_turn]
        self._accesses = {each.number: each for each in chain(self._looped, *self._pairs)}.values()

    def is_worth_testing(self) -> list[str]:
        """A cheap condition, which also covers the types."""
        nest = self._nest
        work = self._work(nest.together)
        return [
            "sizeof(long) == 8 && sizeof(void *) == 8",
            *(f"&& {premise}" for premise in nest.premises),
            f"&& !{self._are_unrolled(nest.loop.body)}",
            *self._ragged_rows(),
            f"&& {self._count()} >= {self._lanes if nest.common else 2}",
            *self._bounds_grow(),
            *([] if nest.common else [f"&& {self._count()} * {work} >= {LEAST_WORK}"]),
        ]

    def lines(self) -> list[str]:
        """Sets ctcc_ok, ctcc_count and ctcc_crowded. If many iterations fail, one group is tried."""
        footprints, independence = self._footprints, Independence(self._nest, self._footprints, self._lanes)
        return [
            f"int ctcc_count = (int){self._count()}, ctcc_ok, ctcc_crowded, ctcc_pass = 0, ctcc_p, ctcc_q;",
            "for (;;) {",
            "const int ctcc_last = ctcc_count - 1; ctcc_ok = 1; ctcc_crowded = 0;",
            *(line for access in self._accesses for line in footprints.lines(access)),
            *(line for access in self._looped for line in self._crowding(access)),
            *(line for access in self._looped if self._nest.is_skewed for line in footprints.stride(access)),
            *(line for pair in self._pairs for line in independence.lines(*pair)),
            f"if (ctcc_ok || (ctcc_pass && ctcc_count <= {self._lanes})) break;",
            f"if (ctcc_pass) ctcc_count = {self._lanes};",
            "ctcc_pass = 1; }",
        ]

    def _count(self) -> str:
        """One test covers all that is left of the loop if the lanes are evenly spaced, and else one group."""
        nest, footprints = self._nest, self._footprints
        is_regular = [
            f"({footprints.is_regular(each)} || !{footprints.can_conflict(each)})" for each in self._accesses
        ]
        most = self._lanes if nest.common else f"({all_of(is_regular)} ? {_MOST_TRIPS} : {self._lanes})"
        left = nest.trips(nest.loop._replace(start=nest.lane))
        return f"({left} < {most} ? {left} : {most})"

    def _work(self, body: tuple[Statement, ...]) -> str:
        """About how many innermost iterations a lane has. A bound is evaluated only if the loop would."""
        nest, terms = self._nest, []
        for loop in (each for each in body if isinstance(each, Loop)):
            if self._has_moving_limits(loop):
                terms.append(str(_ASSUMED_TRIPS))
            else:
                terms.append(f"({nest.trips(loop)} ? {nest.trips(loop)} * {self._work(loop.body)} : 0)")
        return f"({' + '.join(terms) or 1})"

    def _ragged_rows(self) -> list[str]:
        """Lanes that start or end apart need a long stretch together."""
        nest = self._nest
        if not (loop := nest.common or (nest.innermost[0] if nest.is_skewed else None)):
            return []
        fewest = max(2, LEAST_RAGGED_ROW // max(1, len(nest.accesses_in(loop))))
        return [f"&& {nest.trips(loop)} >= {fewest} && {nest.trips(loop)} < {_MOST_TRIPS}"]

    def _bounds_grow(self) -> list[str]:
        """That none wraps on the way to the last lane."""
        nest, tests = self._nest, []
        for loop in (each for each in nest.in_turn if isinstance(each, Loop)):
            bound, last = nest.resolved(loop.bound), f"({nest.lane.form} {loop.sign} {self._lanes - 1})"
            if bound.uses(nest.lane):
                compared = f"(__typeof__({nest.unevaluated(loop.counter)} + {bound.text()}))"
                ends = [compared + bound.text(names) for names in ({}, {nest.lane: last})]
                tests.append(f"&& {ends[0]} {loop.comparison[0]} {ends[1]}")
        return tests

    def _has_moving_limits(self, loop: Loop) -> bool:
        return any(
            self._nest.resolved(limit).uses(*self._nest.counters) for limit in (loop.start, loop.bound)
        )

    def _are_unrolled(self, body: tuple[Statement, ...]) -> str:
        """Of the innermost loops that are reached, since __builtin_constant_p may evaluate its argument."""
        tests = []
        for loop in (each for each in body if isinstance(each, Loop)):
            if self._has_moving_limits(loop):
                return "0"
            trips = self._nest.trips(loop)
            is_short = f"__builtin_constant_p({trips}) && {trips} <= {_UNROLLED_TRIPS}"
            tests.append(is_short if loop.innermost else f"(!{trips} || {self._are_unrolled(loop.body)})")
        return all_of(tests)

    def _crowding(self, access: Access) -> list[str]:
        if not access.location.uses(self._nest.lane):
            return []
        n = access.number
        mean = f"(ctcc_lo{n}[ctcc_last] - ctcc_lo{n}[0]) / ctcc_last"
        return [
            f"if ({self._footprints.can_conflict(access)}) {{",
            f"long ctcc_gap = __builtin_labs(ctcc_regular{n} ? ctcc_gap{n} : {mean}) + {_CROWDED_SLACK};",
            f"ctcc_crowded |= ctcc_gap >= {_CROWDED_BYTES}",
            f"&& ctcc_gap % {_CROWDED_BYTES} <= {2 * _CROWDED_SLACK}; }}",
        ]

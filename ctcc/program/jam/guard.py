"""The run-time test that a group of iterations, the lanes, may run side by side."""

from itertools import combinations_with_replacement

from ctcc.program.jam.footprints import WIDE, Footprints, all_of, gcd
from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.tree import Loop

# A compiler unrolls a constant loop this short, and can then vectorise the one around it by itself.
_UNROLLED_TRIPS = 8
# Rows a multiple of this far apart, give or take the slack, share one or two sets of an 8-way L1 cache.
# Sixteen lanes then evict each other, and run up to seven times slower than the plain loop.
_CROWDED_BYTES, _CROWDED_SLACK = 2048, 31
_UNCROWDED_LANES = 4


class Guard:
    def __init__(self, nest: Nest, lanes: int) -> None:
        self._nest, self._lanes = nest, lanes
        self._footprints = Footprints(nest, lanes)

    def lines(self) -> list[str]:
        """A condition."""
        nest, loop = self._nest, self._nest.loop
        common = f"{WIDE}(__typeof__({loop.counter.form} + {loop.bound.text()}))"
        ends = [common + loop.bound.text(), common + loop.counter.form][:: 1 if loop.sign == "+" else -1]
        pairs = [
            (first, second)
            for first, second in combinations_with_replacement(nest.accesses.values(), 2)
            if (first.stores or second.stores) and (first.loops or first.stage != second.stage)
        ]
        accesses = {each.number: each for each in nest.accesses.values() if each.loops}
        accesses |= {access.number: access for pair in pairs for access in pair}
        return [
            "sizeof(long) == 8 && sizeof(void *) == 8",
            *(f"&& {premise}" for premise in nest.premises),
            f"&& !{all_of([self._is_unrolled(each) for each in nest.innermost])}",
            f"&& {' - '.join(ends)} >= {self._lanes - ('=' in loop.comparison)} && __extension__({{",
            "int ctcc_ok = 0, ctcc_pass, ctcc_p, ctcc_q;",
            "for (ctcc_pass = 0; ctcc_pass < 2 && !ctcc_ok; ctcc_pass++) {",
            "ctcc_ok = 1;",
            *(line for access in accesses.values() for line in self._footprints.lines(access)),
            *(line for access in accesses.values() for line in self._crowding(access)),
            *(line for pair in pairs for line in self._independence(*pair)),
            "}",
            "ctcc_ok; })",
        ]

    def _is_unrolled(self, loop: Loop) -> str:
        start, bound = map(self._nest.resolved, (loop.start, loop.bound))
        if start.uses(*self._nest.counters) or bound.uses(*self._nest.counters):
            return "0"
        span = f"__builtin_labs((long)({WIDE}{bound.text()} - {WIDE}{start.text()}))"
        return f"__builtin_constant_p({span}) && {span} <= {_UNROLLED_TRIPS - ('=' in loop.comparison)}"

    def _crowding(self, access: Access) -> list[str]:
        """Fails the test, and so leaves the work to a narrower group, if the lanes would thrash the cache."""
        if self._lanes <= _UNCROWDED_LANES or not access.loops or not access.location.uses(self._nest.lane):
            return []
        starts, last = f"ctcc_lo{access.number}", self._lanes - 1
        return [
            f"if ({self._footprints.can_conflict(access)}) {{",
            f"long ctcc_gap = __builtin_labs({starts}[{last}] - {starts}[0]) / {last} + {_CROWDED_SLACK};",
            f"if (ctcc_gap >= {_CROWDED_BYTES} && ctcc_gap % {_CROWDED_BYTES} <= {2 * _CROWDED_SLACK})",
            "{ ctcc_ok = 0; break; } }",
        ]

    def _independence(self, first: Access, second: Access) -> list[str]:
        nest, a, b, last = self._nest, first.number, second.number, self._lanes - 1
        if first is second and nest.is_shared(first):
            moves = self._footprints.can_skip(first, first.loops[0], ())
            return [f"ctcc_ok &= {moves} && ctcc_hi{a}[0] - ctcc_lo{a}[0] != ctcc_size{a};"]
        # A location held in a local must also be apart from the other accesses of its own lane.
        is_strict = (first is not second and first.loops == second.loops) and any(
            nest.is_shared(one) or (nest.is_kept(one) and other.stores)
            for one, other in ((first, second), (second, first))
        )
        # Across stages, jamming only moves a later lane's earlier stage ahead of an earlier lane's later one.
        reordered = (
            "1" if is_strict else "ctcc_p != ctcc_q" if first.stage == second.stage else "ctcc_p > ctcc_q"
        )
        return [
            f"if (ctcc_ok && {self._footprints.can_conflict(first)} && {self._footprints.can_conflict(second)}) {{",
            *self._group("a", a),
            *self._group("b", b),
            f"if (ctcc_regular{a} && ctcc_regular{b}) {{",
            *self._regular_independence(a, b, is_strict),
            f"}} else for (ctcc_p = 0; ctcc_p <= {last}; ctcc_p++)",
            f"for (ctcc_q = 0; ctcc_q <= {last}; ctcc_q++) ctcc_ok &= !({reordered})",
            f"| ({self._edge('hi', 'a', a, 'p')} <= {self._edge('lo', 'b', b, 'q')})",
            f"| ({self._edge('hi', 'b', b, 'q')} <= {self._edge('lo', 'a', a, 'p')});",
            "}",
        ]

    def _group(self, side: str, n: int) -> list[str]:
        """For a regular access: the distance from lane to lane, and the range and width of all together."""
        name, last = f"ctcc_{side}", self._lanes - 1
        return [
            f"long {name}_span = ctcc_lo{n}[{last}] - ctcc_lo{n}[0], {name}_gap = {name}_span / {last};",
            f"long {name}_lo = ctcc_lo{n}[0] + ({name}_span < 0 ? {name}_span : 0);",
            f"long {name}_hi = ctcc_hi{n}[0] + ({name}_span > 0 ? {name}_span : 0);",
            f"long {name}_width = __builtin_labs({name}_span) + ctcc_size{n};",
        ]

    def _edge(self, edge: str, side: str, n: int, lane: str) -> str:
        extrapolated = f"ctcc_{edge}{n}[0] + ctcc_{lane} * ctcc_{side}_gap"
        return f"(ctcc_regular{n} ? {extrapolated} : ctcc_{edge}{n}[ctcc_{lane}])"

    def _regular_independence(self, a: int, b: int, is_strict: bool) -> list[str]:
        reach = "__builtin_labs(ctcc_a_gap)"
        in_step = "0" if is_strict else "ctcc_a_gap == ctcc_b_gap"
        own_rows = [f"ctcc_hi{one}[0] - ctcc_lo{other}[0] <= {reach}" for one in (a, b) for other in (a, b)]
        own_columns = [
            f"ctcc_size{n} <= {reach} && ctcc_{side}_width <= ctcc_step" for side, n in (("a", a), ("b", b))
        ]
        return [
            f"if (ctcc_a_hi > ctcc_b_lo && ctcc_b_hi > ctcc_a_lo && !{all_of([in_step, *own_rows])}) {{",
            f"long ctcc_step = ctcc_step{a}, ctcc_other = ctcc_step{b};",
            gcd("ctcc_step", "ctcc_other"),
            "long ctcc_phase = ctcc_step ? (ctcc_b_lo - ctcc_a_lo) % ctcc_step : 0;",
            "if (ctcc_phase < 0) ctcc_phase += ctcc_step;",
            "ctcc_ok = (ctcc_a_width <= ctcc_phase && ctcc_phase + ctcc_b_width <= ctcc_step)",
            f"|| {all_of([in_step, '!ctcc_phase', *own_columns])};",
            "}",
        ]

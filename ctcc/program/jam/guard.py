"""The run-time test that a group of iterations, the lanes, may run side by side.

For access number n it works out the bytes that lane p touches, [ctcc_lo<n>[p], ctcc_hi<n>[p]). If the
access is regular, that is if lanes are evenly spaced, it looks at the first and last lanes only. Should
ranges overlap, a second pass also finds ctcc_step<n>, which divides the distance between any two of a
lane's addresses.
"""

from itertools import combinations_with_replacement

from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.tree import LOCATIONS, Expression, Loop, require
from ctcc.program.jam.type_tests import REALS, is_among, size_of

_WIDE = "(unsigned long)"
_FAR = "0x1000000000000000L"
_LINEAR = ("+", "-", "*", "-x", "+x", "cast")
# A compiler unrolls a constant loop this short, and can then vectorise the one around it by itself.
_UNROLLED_TRIPS = 8
# Rows a multiple of this far apart, give or take the slack, share one or two sets of an 8-way L1 cache.
# Sixteen lanes then evict each other, and run up to seven times slower than the plain loop.
_CROWDED_BYTES, _CROWDED_SLACK = 2048, 31
_UNCROWDED_LANES = 4


def _all(tests: list[str]) -> str:
    return "0" if "0" in tests else "(" + (" && ".join(test for test in tests if test != "1") or "1") + ")"


def _gcd(divisor: str, other: str) -> str:
    step = f"long ctcc_rest = {divisor} % {other}; {divisor} = {other}; {other} = ctcc_rest;"
    return f"while ({other}) {{ {step} }}"


class Guard:
    def __init__(self, nest: Nest, lanes: int) -> None:
        self._nest, self._lanes = nest, lanes

    def lines(self) -> list[str]:
        """A condition."""
        nest, loop = self._nest, self._nest.loop
        common = f"{_WIDE}(__typeof__({loop.counter.form} + {loop.bound.text()}))"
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
            f"&& !{_all([self._is_unrolled(each) for each in nest.innermost])}",
            f"&& {' - '.join(ends)} >= {self._lanes - ('=' in loop.comparison)} && __extension__({{",
            "int ctcc_ok = 0, ctcc_pass, ctcc_p, ctcc_q;",
            "for (ctcc_pass = 0; ctcc_pass < 2 && !ctcc_ok; ctcc_pass++) {",
            "ctcc_ok = 1;",
            *(line for access in accesses.values() for line in self._footprint(access)),
            *(line for access in accesses.values() for line in self._crowding(access)),
            *(line for pair in pairs for line in self._independence(*pair)),
            "}",
            "ctcc_ok; })",
        ]

    def _is_unrolled(self, loop: Loop) -> str:
        start, bound = map(self._nest.resolved, (loop.start, loop.bound))
        if start.uses(*self._nest.counters) or bound.uses(*self._nest.counters):
            return "0"
        span = f"__builtin_labs((long)({_WIDE}{bound.text()} - {_WIDE}{start.text()}))"
        return f"__builtin_constant_p({span}) && {span} <= {_UNROLLED_TRIPS - ('=' in loop.comparison)}"

    def _linear(self, value: Expression, counter: Expression, others: tuple[Expression, ...] = ()) -> str:
        """A constant: whether the value is linear in the counter, with a slope that `others` do not alter."""
        if not value.uses(counter) or value == counter:
            return "1"
        if value.kind in LOCATIONS:  # a row of an array is only an address, but a pointer is loaded
            is_array = self._nest.types.is_array(self._nest.unevaluated(value))
            return _all([is_array, self._lies_linearly(value, counter, others)])
        if value.kind == "&x":
            return self._lies_linearly(value.operands[0], counter, others)
        is_curved = value.kind == "*" and all(factor.uses(counter, *others) for factor in value.operands)
        if value.kind not in _LINEAR or is_curved:
            return "0"
        return _all([self._linear(operand, counter, others) for operand in value.operands])

    def _lies_linearly(
        self, place: Expression, counter: Expression, others: tuple[Expression, ...] = ()
    ) -> str:
        if not place.uses(counter):
            return "1"
        follow = self._lies_linearly if place.kind == "." else self._linear
        tests = [follow(operand, counter, others) for operand in place.operands]
        if place.kind in (".", "->"):
            record = "*" * (place.kind == "->") + self._nest.unevaluated(place.operands[0])
            tests.append(self._nest.types.holds_its_members(record))
        return _all(tests)

    def _is_regular(self, access: Access) -> str:
        return self._lies_linearly(
            access.location, self._nest.lane, tuple(each.counter for each in access.loops)
        )

    def _can_conflict(self, access: Access) -> str:
        text = self._nest.unevaluated(access.location)
        return "1" if access.stores else f"({is_among(text, REALS)} || {size_of(text)} == 1)"

    def _footprint(self, access: Access) -> list[str]:
        nest, n, last, location = self._nest, access.number, self._lanes - 1, access.location
        names = {loop.counter: f"ctcc_k{depth}" for depth, loop in enumerate(access.loops)}
        names[nest.lane] = f"({nest.lane.form} {nest.loop.sign} ctcc_p)"
        address = (
            f"&{location.text(names)}" if location.operands else nest.types.address_if_real(location.form)
        )
        return [
            f"long ctcc_lo{n}[{last + 1}], ctcc_hi{n}[{last + 1}], ctcc_step{n} = 0;",
            f"const long ctcc_size{n} = {size_of(nest.unevaluated(location))};",
            f"const int ctcc_regular{n} = {self._is_regular(access)};",
            f"if ({self._can_conflict(access)})",
            f"for (ctcc_p = 0; ctcc_p <= {last}; ctcc_p += ctcc_regular{n} ? {last} : 1) {{",
            f"long ctcc_lo = {_FAR}, ctcc_hi = -{_FAR};",
            *(line for depth in range(len(access.loops)) for line in self._visit(access, depth, names)),
            f"if ({self._is_computable(access, names)}) {{",
            f"long ctcc_at = (long){address};",
            "long ctcc_gap = ctcc_pass && !ctcc_p && ctcc_lo <= ctcc_hi ? ctcc_at - ctcc_lo : 0;",
            "ctcc_gap = __builtin_labs(ctcc_gap);",
            f"if (ctcc_gap && (!ctcc_step{n} || ctcc_gap % ctcc_step{n}))",
            _gcd(f"ctcc_step{n}", "ctcc_gap"),
            "ctcc_lo = ctcc_at < ctcc_lo ? ctcc_at : ctcc_lo;",
            "ctcc_hi = ctcc_at > ctcc_hi ? ctcc_at : ctcc_hi;",
            "} else ctcc_ok = 0;",
            *["} }"] * len(access.loops),
            f"ctcc_lo{n}[ctcc_p] = ctcc_lo; ctcc_hi{n}[ctcc_p] = ctcc_hi + ctcc_size{n};",
            "}",
        ]

    def _crowding(self, access: Access) -> list[str]:
        """Fails the test, and so leaves the work to a narrower group, if the lanes would thrash the cache."""
        if self._lanes <= _UNCROWDED_LANES or not access.loops or not access.location.uses(self._nest.lane):
            return []
        starts, last = f"ctcc_lo{access.number}", self._lanes - 1
        return [
            f"if ({self._can_conflict(access)}) {{",
            f"long ctcc_gap = __builtin_labs({starts}[{last}] - {starts}[0]) / {last} + {_CROWDED_SLACK};",
            f"if (ctcc_gap >= {_CROWDED_BYTES} && ctcc_gap % {_CROWDED_BYTES} <= {2 * _CROWDED_SLACK})",
            "{ ctcc_ok = 0; break; } }",
        ]

    def _visit(self, access: Access, depth: int, names: dict[Expression, str]) -> list[str]:
        """A loop over the counter's values: the first, second and last, if the others follow from them."""
        nest, loop = self._nest, access.loops[depth]
        k, type_name = names[loop.counter], nest.type_of(loop.counter)
        start, bound = (nest.resolved(limit).text(names) for limit in (loop.start, loop.bound))
        last = f"({type_name})({bound} - {loop.sign}{int('=' not in loop.comparison)})"
        can_skip = self._can_skip(access, loop, access.loops[depth + 1 :])
        skips = f"{can_skip} && {k} != {last} && !(ctcc_pass && {k} == {k}_first)"
        return [
            f"{{ {type_name} {k} = {start}, {k}_first = {k};",
            f"for (; {k} {loop.comparison} {bound}; {k} = {skips} ? {last} : {k} {loop.sign} 1) {{",
        ]

    def _can_skip(self, access: Access, loop: Loop, inside: tuple[Loop, ...]) -> str:
        limits = (self._nest.resolved(limit) for inner in inside for limit in (inner.start, inner.bound))
        if any(limit.uses(loop.counter) for limit in limits):
            return "0"
        return self._lies_linearly(access.location, loop.counter)

    def _is_computable(self, access: Access, names: dict[Expression, str]) -> str:
        """Whether the address wraps nowhere, and needs no load or division that the loop might not do."""
        tests = []
        for part in list(access.location.parts())[:-1]:
            text, operands = part.text(names), [_WIDE + operand.text(names) for operand in part.operands]
            if part.kind in _LINEAR and (part.uses(*names) or not access.always_runs):
                wide = operands[0] if part.kind == "cast" else part.form.format(*operands)
                narrowed = f"(__typeof__({text})){wide}"
                tests.append(f"(sizeof({text}) == 8 || {_WIDE}{narrowed} == {wide})")
            elif part.operands and part.kind not in _LINEAR and not access.always_runs:
                require(part.kind in LOCATIONS)
                tests.append(self._nest.types.is_array(text))
        if access.location.kind == "[]" and not access.always_runs:  # a vector may check its index
            tests.append("!" + self._nest.types.is_vector(access.location.operands[0].text(names)))
        return _all(tests)

    def _independence(self, first: Access, second: Access) -> list[str]:
        nest, a, b, last = self._nest, first.number, second.number, self._lanes - 1
        if first is second and nest.is_shared(first):
            moves = self._can_skip(first, first.loops[0], ())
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
            f"if (ctcc_ok && {self._can_conflict(first)} && {self._can_conflict(second)}) {{",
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
            f"if (ctcc_a_hi > ctcc_b_lo && ctcc_b_hi > ctcc_a_lo && !{_all([in_step, *own_rows])}) {{",
            f"long ctcc_step = ctcc_step{a}, ctcc_other = ctcc_step{b};",
            _gcd("ctcc_step", "ctcc_other"),
            "long ctcc_phase = ctcc_step ? (ctcc_b_lo - ctcc_a_lo) % ctcc_step : 0;",
            "if (ctcc_phase < 0) ctcc_phase += ctcc_step;",
            "ctcc_ok = (ctcc_a_width <= ctcc_phase && ctcc_phase + ctcc_b_width <= ctcc_step)",
            f"|| {_all([in_step, '!ctcc_phase', *own_columns])};",
            "}",
        ]

"""Run-time code that works out which bytes each lane touches.

For access number n, lane p touches [ctcc_lo<n>[p], ctcc_hi<n>[p]), and all lanes [ctcc_min<n>, ctcc_max<n>).
A regular access has its lanes evenly spaced, ctcc_gap<n> apart, and only the first lane's range is kept.
Should ranges overlap, a second pass also finds ctcc_step<n>, which divides the distance between any two of a
lane's addresses.
"""

from ctcc.program.jam.nest import Access, Nest
from ctcc.program.jam.tree import CONDITIONS, LOCATIONS, Expression, Loop, cast, require
from ctcc.program.jam.type_tests import REALS, is_among, size_of

_WIDE = "(unsigned long)"
_FAR = "0x1000000000000000L"
_LINEAR = ("+", "-", "*", "-x", "+x", "cast")


def all_of(tests: list[str]) -> str:
    return "0" if "0" in tests else "(" + (" && ".join(test for test in tests if test != "1") or "1") + ")"


def gcd(divisor: str, other: str) -> str:
    step = f"long ctcc_rest = {divisor} % {other}; {divisor} = {other}; {other} = ctcc_rest;"
    return f"while ({other}) {{ {step} }}"


class Footprints:
    def __init__(self, nest: Nest, lanes: int) -> None:
        self._nest, self._lanes = nest, lanes

    def _linear(self, value: Expression, counter: Expression, others: tuple[Expression, ...] = ()) -> str:
        """A constant: whether the value is linear in the counter, with a slope that `others` do not alter."""
        if not value.uses(counter) or value == counter:
            return "1"
        if value.kind in LOCATIONS:  # a row of an array is only an address, but a pointer is loaded
            is_array = self._nest.types.is_array(self._nest.unevaluated(value))
            return all_of([is_array, self._lies_linearly(value, counter, others)])
        if value.kind == "&x":
            return self._lies_linearly(value.operands[0], counter, others)
        is_curved = value.kind == "*" and all(factor.uses(counter, *others) for factor in value.operands)
        if value.kind not in _LINEAR or is_curved:
            return "0"
        return all_of([self._linear(operand, counter, others) for operand in value.operands])

    def _lies_linearly(
        self, place: Expression, counter: Expression, others: tuple[Expression, ...] = ()
    ) -> str:
        if not place.uses(counter):
            return "1"
        follow = self._lies_linearly if place.kind == "." else self._linear
        tests = [follow(operand, counter, others) for operand in place.operands]
        return all_of([*tests, self._is_at_an_offset(place)])

    def _is_at_an_offset(self, place: Expression) -> str:
        """A constant: false for a member whose address may have to be loaded."""
        if place.kind not in (".", "->"):
            return "1"
        record = "*" * (place.kind == "->") + self._nest.unevaluated(place.operands[0])
        return self._nest.types.holds_its_members(record)

    def stride(self, access: Access) -> list[str]:
        """ctcc_stride<n>: the bytes from one iteration of its loop to the next, or 0 if that varies."""
        nest, (loop,), place = self._nest, access.loops, access.location
        start = cast(nest.type_of(loop.counter), nest.resolved(loop.start)).text()
        first, second = (place.text({loop.counter: f"({start} {loop.sign} {step})"}) for step in (0, 1))
        is_linear = self._lies_linearly(place, loop.counter, (nest.lane,))
        is_known = all_of(["ctcc_ok", self.can_conflict(access), is_linear])
        stride = f"{is_known} ? (long)&{second} - (long)&{first} : 0"
        return [f"long ctcc_stride{access.number} = {stride if place.uses(loop.counter) else 0};"]

    def is_regular(self, access: Access) -> str:
        if any(self._nest.resolved(loop.bound).uses(self._nest.lane) for loop in access.loops):
            return "0"
        return self._lies_linearly(
            access.location, self._nest.lane, tuple(each.counter for each in access.loops)
        )

    def can_conflict(self, access: Access) -> str:
        text = self._nest.unevaluated(access.location)
        return "1" if access.stores else f"({is_among(text, REALS)} || {size_of(text)} == 1)"

    def lines(self, access: Access) -> list[str]:
        nest, n, location = self._nest, access.number, access.location
        names = {loop.counter: f"ctcc_k{depth}" for depth, loop in enumerate(access.loops)}
        names[nest.lane] = f"({nest.lane.form} {nest.loop.sign} ctcc_p)"
        address = (
            f"&{location.text(names)}" if location.operands else nest.types.address_if_real(location.form)
        )
        before = location.text(names | {nest.lane: f"({nest.lane.form} {nest.loop.sign} (ctcc_p - 1))"})
        gap = f"if (ctcc_regular{n} && ctcc_p && ctcc_ok) ctcc_gap{n} = ctcc_at - (long)&{before};"
        return [
            f"long ctcc_lo{n}[{self._lanes}], ctcc_hi{n}[{self._lanes}], ctcc_step{n} = 0, ctcc_gap{n} = 0;",
            f"long ctcc_min{n} = {_FAR}, ctcc_max{n} = -{_FAR};",
            f"const long ctcc_size{n} = {size_of(nest.unevaluated(location))};",
            f"const int ctcc_regular{n} = {self.is_regular(access)};",
            f"if ({self.can_conflict(access)})",
            f"for (ctcc_p = 0; ctcc_p <= ctcc_last; ctcc_p += ctcc_regular{n} ? ctcc_last : 1) {{",
            f"long ctcc_lo = {_FAR}, ctcc_hi = -{_FAR};",
            *(line for depth in range(len(access.loops)) for line in self._visit(access, depth, names)),
            f"if ({self._is_computable(access, names)}) {{",
            f"long ctcc_at = (long){address};",
            *([gap] if location.uses(nest.lane) else []),
            "long ctcc_gap = ctcc_pass && !ctcc_p && ctcc_lo <= ctcc_hi ? ctcc_at - ctcc_lo : 0;",
            "ctcc_gap = __builtin_labs(ctcc_gap);",
            f"if (ctcc_gap && (!ctcc_step{n} || ctcc_gap % ctcc_step{n}))",
            gcd(f"ctcc_step{n}", "ctcc_gap"),
            "ctcc_lo = ctcc_at < ctcc_lo ? ctcc_at : ctcc_lo;",
            "ctcc_hi = ctcc_at > ctcc_hi ? ctcc_at : ctcc_hi;",
            "} else ctcc_ok = 0;",
            *["} }"] * len(access.loops),
            f"ctcc_hi += ctcc_size{n};",
            f"if (!ctcc_regular{n} || !ctcc_p)",
            f"{{ ctcc_lo{n}[ctcc_p] = ctcc_lo; ctcc_hi{n}[ctcc_p] = ctcc_hi; }}",
            f"ctcc_min{n} = ctcc_lo < ctcc_min{n} ? ctcc_lo : ctcc_min{n};",
            f"ctcc_max{n} = ctcc_hi > ctcc_max{n} ? ctcc_hi : ctcc_max{n};",
            "}",
        ]

    def _visit(self, access: Access, depth: int, names: dict[Expression, str]) -> list[str]:
        """A loop over the counter's values: the first, second and last, if the others follow from them."""
        nest, loop = self._nest, access.loops[depth]
        k, type_name = names[loop.counter], nest.type_of(loop.counter)
        start, bound = (nest.resolved(limit).text(names) for limit in (loop.start, loop.bound))
        last = f"({type_name})({bound} - {loop.sign}{int('=' not in loop.comparison)})"
        can_skip = self.can_skip(access, loop, access.loops[depth + 1 :])
        skips = f"{can_skip} && {k} != {last} && !(ctcc_pass && {k} == {k}_first)"
        return [
            f"{{ {type_name} {k} = {start}, {k}_first = {k};",
            f"for (; {k} {loop.comparison} {bound}; {k} = {skips} ? {last} : {k} {loop.sign} 1) {{",
        ]

    def can_skip(self, access: Access, loop: Loop, inside: tuple[Loop, ...]) -> str:
        limits = (self._nest.resolved(limit) for inner in inside for limit in (inner.start, inner.bound))
        if any(limit.uses(loop.counter) for limit in limits):
            return "0"
        return self._lies_linearly(access.location, loop.counter)

    def _is_computable(self, access: Access, names: dict[Expression, str]) -> str:
        """Whether the address wraps nowhere, and needs no load or division that the loop might not do."""
        tests = []
        for part in _always_evaluated(access.location)[:-1]:
            text, operands = part.text(names), [_WIDE + operand.text(names) for operand in part.operands]
            if part.kind in _LINEAR and (part.uses(*names) or not access.always_runs):
                wide = operands[0] if part.kind == "cast" else part.form.format(*operands)
                narrowed = f"(__typeof__({text})){wide}"
                tests.append(f"(sizeof({text}) == 8 || {_WIDE}{narrowed} == {wide})")
            elif part.operands and part.kind not in _LINEAR and not access.always_runs:
                require(part.kind in LOCATIONS)
                tests.append(self._nest.types.is_array(text))
        if not access.always_runs:
            tests += map(self._is_at_an_offset, access.location.parts())
        if access.location.kind == "[]" and not access.always_runs:  # a vector may check its index
            tests.append("!" + self._nest.types.is_vector(access.location.operands[0].text(names)))
        return all_of(tests)


def _always_evaluated(value: Expression) -> list[Expression]:
    """Operands first. Nothing is inferred from the arms of a condition, so they may wrap."""
    operands = value.operands[:1] if value.kind in CONDITIONS else value.operands
    return [*(part for operand in operands for part in _always_evaluated(operand)), value]

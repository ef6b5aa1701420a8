"""An innermost loop with its lanes in vectors.

Left to themselves, compilers vectorise a jammed sum along the inner loop, and then add in order, slowly.
"""

from collections.abc import Callable

from ctcc.program.jam.nest import Nest
from ctcc.program.jam.tree import LOCATIONS, Assignment, Branch, Declaration, Expression, Loop
from ctcc.program.jam.type_tests import REALS, is_among, size_of

# Vectors wider than the target's are handled badly, so more lanes than this take several.
_MAX_WIDTH = 4
_ARITHMETIC = ("+", "-", "*", "/", "-x")


class Vectors:
    """`scalar` gives an expression's text in a lane, with some of its parts replaced."""

    def __init__(
        self,
        nest: Nest,
        loop: Loop,
        lanes: int,
        scalar: Callable[[Expression, int, dict[Expression, str]], str],
    ) -> None:
        self._nest, self._loop, self._scalar = nest, loop, scalar
        self._width = min(lanes, _MAX_WIDTH)
        self._firsts = range(0, lanes, self._width)  # the first lane of each vector
        self._typed: dict[Expression, None] = {}  # what must have the type of the elements
        self._targets = [target for each in loop.body if (target := self.target_of(each))]
        self._fresh = {each.name for each in loop.body if isinstance(each, Declaration)}
        kept = {each.location for each in nest.accesses_in(loop) if nest.is_kept(each)}
        held = (each for each in self._targets if each.kind == "name" or nest.resolved(each) in kept)
        self._held = {key: f"ctcc_vector{n}" for n, key in enumerate(dict.fromkeys(map(self._key, held)))}

    def target_of(self, statement: object) -> Expression | None:
        """What the statement sets, unless that is part of an address, which stays scalar."""
        target = statement[1] if isinstance(statement, Assignment | Declaration) else None
        return None if target in self._nest.addressing else target

    def is_worthwhile(self) -> bool:
        """Whether something is carried along the loop, or the lanes store side by side."""
        for each in self._loop.body:
            if isinstance(each, Branch | Loop) or (
                isinstance(each, Assignment) and each.operator[0] in "%&|^<>"
            ):
                return False
        stored = [each for each in self._targets if each.kind != "name"]
        is_carried = any(each not in self._fresh for each in self._held)
        return is_carried or (bool(stored) and all(map(self._is_contiguous, stored)))

    def types(self) -> list[str]:
        size = f"sizeof(ctcc_real) * {self._width}"
        return [
            f"typedef __typeof__({self._nest.unevaluated(self._targets[-1])} * 1.0f) ctcc_real;",
            f"typedef ctcc_real ctcc_reals __attribute__((__vector_size__({size}), __aligned__(4)));",
        ]

    def premise(self) -> str:
        """A constant: whether the operations written so far all round to the elements' type."""
        texts = map(self._nest.unevaluated, self._typed)
        tests = [f"{is_among(text, REALS)} && {size_of(text)} == sizeof(ctcc_real)" for text in texts]
        return " && ".join(["sizeof(ctcc_real) <= 8", *tests])

    def before(self) -> list[str]:
        return [
            f"ctcc_reals {name}_{first}{'' if key in self._fresh else ' = ' + self._gather(key, first, {})};"
            for key, name in self._held.items()
            for first in self._firsts
        ]

    def after(self) -> list[str]:
        return [
            f"{self._scalar(key, first + index, {})} = {name}_{first}[{index}];"
            for key, name in self._held.items()
            if key.kind == "name" and key not in self._fresh
            for first in self._firsts
            for index in range(self._width)
        ]

    def assign(self, target: Expression, operator: str, value: Expression) -> list[str]:
        if operator != "=":
            value = Expression(operator[0], f"({{}} {operator[0]} {{}})", (target, value))
        self._typed[target] = None
        held = self._held.get(self._key(target))
        loads = [f"ctcc_reals ctcc_new{first} = {self._vector(value, first)};" for first in self._firsts]
        stores = [f"{held}_{first} = ctcc_new{first};" for first in self._firsts if held]
        for first in self._firsts if target.kind != "name" else ():
            places = [self._place(target, first + index) for index in range(self._width)]
            if self._is_contiguous(target):
                stores.append(f"*(ctcc_reals *)&{places[0]} = ctcc_new{first};")
            else:
                stores += [f"{place} = ctcc_new{first}[{index}];" for index, place in enumerate(places)]
        return ["{", *loads, *stores, "}"]

    def _key(self, value: Expression) -> Expression:
        return value if value.kind == "name" else self._nest.resolved(value)

    def _place(self, location: Expression, lane: int) -> str:
        """The location itself, even if a local holds its value."""
        return location.form.format(*(self._scalar(operand, lane, {}) for operand in location.operands))

    def _vector(self, value: Expression, first: int) -> str:
        nest = self._nest
        if name := self._held.get(self._key(value)):
            return f"{name}_{first}"
        varies = value.uses(nest.lane, *nest.borrowed, *(nest.declared.keys() - nest.counters))
        reads_data = any(part.kind in LOCATIONS or part in self._held for part in value.parts())
        if value.kind in _ARITHMETIC and varies and reads_data:
            self._typed[value] = None
            return value.form.format(*(self._vector(operand, first) for operand in value.operands))
        if self._is_contiguous(value):
            self._typed[value] = None
            return f"(*(const ctcc_reals *)&{self._place(value, first)})"
        held = {part: name for part in value.parts() if (name := self._held.get(self._key(part)))}
        return self._gather(value, first, held)

    def _gather(self, value: Expression, first: int, held: dict[Expression, str]) -> str:
        elements = (
            self._scalar(
                value, first + index, {part: f"{name}_{first}[{index}]" for part, name in held.items()}
            )
            for index in range(self._width)
        )
        return f"((ctcc_reals){{{', '.join(f'(ctcc_real){element}' for element in elements)}}})"

    def _is_contiguous(self, value: Expression) -> bool:
        """Whether each lane's element follows the one before. The guard has seen that no index wraps."""
        lane, place = self._nest.lane, self._nest.resolved(value)
        if value.kind != "[]" or place.operands[0].uses(lane) or self._nest.loop.sign != "+":
            return False
        return place.operands[1].rises_with(lane)

"""The C for one vector of lanes.

Lanes that a mask turns off read no memory that the loop would not, and work on zeros, which raise nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ctcc.loops.emit.helpers import c_type, mask_type
from ctcc.loops.emit.scalar import Scalars, closed, infix
from ctcc.loops.ir import (
    ABSOLUTE,
    CAST,
    COMPARISONS,
    EXTREMES,
    FUSED,
    INT,
    LANE,
    MEMBER_ARRAY,
    NEGATE,
    PRODUCT_PARTS,
    ROUNDINGS,
    SELECT,
    SQRT,
    Affine,
    Const,
    Element,
    Expr,
    Op,
    Type,
    Var,
    can_raise,
)
from ctcc.loops.pairs import skips_one
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.walk import names_in, parts, rebuilt, substitution
from ctcc.loops.work import is_power_of_two


class Mask(Struct, frozen=True):
    """All ones in the lanes where a condition holds, in integers of `size` bytes."""

    text: str
    size: int


def lane_step(element: Element, name: str = LANE) -> int | None:
    """1 or -1, if lanes lie next to each other."""
    slope = element.offset.coefficient(name)
    is_scattered = name in (element.row or ZERO).names or (
        element.indirect and name in names_in(element.indirect)
    )
    if is_scattered or slope.names or abs(slope.constant) != element.type.size:
        return None
    return 1 if slope.constant > 0 else -1


def is_slow(value: Expr) -> bool:
    """Worth skipping where no lane needs it."""
    return isinstance(value, Op) and (
        value.operator == SQRT or (value.operator == "/" and not is_power_of_two(value.operands[1]))
    )


def vector_name(variable: Var, copy: int) -> str:
    return f"{variable.name}_vector{copy or ''}"


class Vectors(Struct, frozen=True):
    """One copy. The loop touches `readable` and stores `writable` in every iteration, whatever the masks."""

    scalars: Scalars
    width: int
    copy: int
    varying: frozenset[Var]
    readable: frozenset[Expr] = frozenset()
    writable: frozenset[Expr] = frozenset()
    active: Mask | None = None
    depth: int = 0  # of the choices around this one, which names its mask
    own: frozenset[Var] = frozenset()  # each is set once in some arm, and used only after that in this arm
    zeroed: frozenset[Var] = frozenset()  # those of the present arm, which hold zeros where it is off

    def type_of(self, kind: Type) -> str:
        return self.scalars.helpers.vector_type(kind, self.width)

    def varies(self, value: Expr) -> bool:
        return LANE in names_in(value) or any(
            part in self.varying for part in parts(value) if isinstance(part, Var)
        )

    def in_lane(self, lane: int) -> tuple[Scalars, Callable[[Expr], Expr]]:
        names = {each: f"{vector_name(each, self.copy)}[{lane}]" for each in self.varying}
        return self.scalars.renaming(names), substitution(LANE, Polynomial.of(self.copy * self.width + lane))

    def text(self, value: Expr) -> str:
        if self._is_scalar(value):
            return self._call("all", value.type, self.scalars.text(value))
        if isinstance(value, Var):
            return vector_name(value, self.copy)
        if isinstance(value, Affine):
            slope = value.value.coefficient(LANE).constant
            steps = (f"({c_type(value.type)}){closed(str(slope * lane))}" for lane in range(self.width))
            first = self._call("all", value.type, self._lane(value, 0))
            return f"({first} + {self._listed(value.type, [*steps])})"
        if isinstance(value, Element):
            return self._load(value)
        assert isinstance(value, Op)
        if value.operator in COMPARISONS:
            return f"-{self.sized(self.mask(value), INT.size)}"
        return self._choice(value) if value.operator == SELECT else self._operation(value)

    def mask(self, condition: Expr) -> Mask:
        """Of any value in the lanes that are off."""
        if not (isinstance(condition, Op) and condition.operator in COMPARISONS) or self._is_scalar(
            condition
        ):
            return Mask(f"-{closed(self.text(condition))}", INT.size)
        kind = condition.operands[0].type
        left, right = map(self._zeroed if kind.is_float else self.text, condition.operands)
        if kind.is_float and self.scalars.helpers.ignores_exceptions:
            return Mask(self._call(condition.operator, kind, left, right), kind.size)
        compared = (
            f"({self.type_of(mask_type(kind.size))})({closed(left)} {condition.operator} {closed(right)})"
        )
        return Mask(compared if kind.size >= 4 else self._converted(compared, INT), max(kind.size, 4))

    def sized(self, mask: Mask, size: int) -> str:
        return mask.text if mask.size == size else self._converted(mask.text, mask_type(size))

    def under(self, holds: Mask, is_negated: bool = False) -> Vectors:
        text = "~" * is_negated + holds.text
        text = f"({text} & {self.sized(self.active, holds.size)})" if self.active else text
        return replace(self, active=Mask(text, holds.size), depth=self.depth + 1, zeroed=frozenset())

    def any_active(self) -> str:
        assert self.active
        return self._call("any", mask_type(self.active.size), self.active.text)

    def definition(self, target: Var, value: Expr) -> list[str]:
        if target in self.zeroed:
            return [f"{vector_name(target, self.copy)} = {self._zeroed(value)};"]
        return self.assignment(target, self.text(value))

    def assignment(self, target: Var | Element, value: str) -> list[str]:
        """For an element, `value` is a variable's name."""
        kind = target.type
        if self.active and (isinstance(target, Var) or target in self.writable):
            old = replace(self, active=None).text(target)
            value = self._call("blend", kind, self.sized(self.active, kind.size), value, old)
        if isinstance(target, Var):
            return [f"{vector_name(target, self.copy)} = {value};"]
        step = lane_step(target)
        active = None if target in self.writable else self.active
        if step and not active:
            return [
                f"*({self.type_of(kind)} *){self._lowest(target, step)} = {self._ordered(value, kind, step)};"
            ]
        if step and active and self._can_mask(kind):
            mask = self._ordered(self.sized(active, kind.size), mask_type(kind.size), step)
            return [
                self._call("store", kind, mask, self._lowest(target, step), self._ordered(value, kind, step))
                + ";"
            ]
        tests = [f"if ({closed(active.text)}[{lane}]) " if active else "" for lane in range(self.width)]
        return [f"{test}{self._lane(target, lane)} = {value}[{lane}];" for lane, test in enumerate(tests)]

    def pair_store(self, first: Element, even: str, odd: str) -> str:
        return self._call("store_pairs", first.type, self._lowest(first, 1), even, odd) + ";"

    def transposed(self, element: Element, variables: tuple[Var, ...]) -> list[str]:
        """Declares each variable with the element of one more iteration."""
        names = [vector_name(each, self.copy) for each in variables]
        rows = [self._address(element, lane) for lane in range(self.width)]
        loading = self._call("transpose", element.type, *(f"&{name}" for name in names), *rows)
        return [f"{self.type_of(element.type)} {', '.join(names)};", f"{loading};"]

    def _is_scalar(self, value: Expr) -> bool:
        """Whether one scalar, worked out whatever the mask, serves all lanes."""
        if self.varies(value):
            return False
        risks = (
            not self._may_read(part) if isinstance(part, Element) else can_raise(part)
            for part in parts(value)
        )
        return not (self.active and any(risks))

    def _can_mask(self, kind: Type) -> bool:
        return kind.size >= 4 and self.scalars.helpers.instructions.has_masked_moves

    def _may_read(self, element: Element) -> bool:
        return element.exists or element in self.readable

    def _load(self, element: Element) -> str:
        kind, step = element.type, lane_step(element)
        active = None if self._may_read(element) else self.active
        if step and not active:
            return self._ordered(f"*({self.type_of(kind)} *){self._lowest(element, step)}", kind, step)
        if step and active and self._can_mask(kind):
            mask = self._ordered(self.sized(active, kind.size), mask_type(kind.size), step)
            return self._ordered(self._call("load", kind, mask, self._lowest(element, step)), kind, step)
        if skips_one(element, LANE) and not active:
            return self._call("every_other", kind, self._lowest(element, 1))
        if not self.varies(element):
            return self._call("all", kind, f"{self.any_active()} ? {self.scalars.text(element)} : 0")
        lanes = [self._lane(element, lane) for lane in range(self.width)]
        if active:
            lanes = [
                f"({c_type(kind)})({closed(active.text)}[{lane}] ? {each} : 0)"
                for lane, each in enumerate(lanes)
            ]
        return self._listed(kind, lanes)

    def _choice(self, value: Op) -> str:
        condition, then, otherwise = value.operands
        if self._is_scalar(condition) and not self.scalars.helpers.ignores_exceptions:
            return self._either(
                self.scalars.text(condition), self.text(then), self.text(otherwise), value.type
            )
        found = replace(self, depth=self.depth + 1).mask(condition)
        holds = Mask(f"ctcc_choice{self.depth}", found.size)
        arms = self.under(holds)._arm(then), self.under(holds, is_negated=True)._arm(otherwise)
        blend = partial(self._call, "blend", value.type)
        if not any(holds.text in arm for arm in arms):
            return blend(self.sized(found, value.type.size), *arms)
        declaration = f"{self.type_of(mask_type(found.size))} {holds.text} = {found.text};"
        return f"__extension__ ({{ {declaration} {blend(self.sized(holds, value.type.size), *arms)}; }})"

    def _arm(self, value: Expr) -> str:
        if not any(map(is_slow, parts(value))):
            return self.text(value)
        return self._either(
            self.any_active(), self.text(value), self._call("all", value.type, "0"), value.type
        )

    def _either(self, test: str, then: str, otherwise: str, kind: Type) -> str:
        """gcc wants the arms' types to have the same attributes."""
        whole = self.type_of(kind)
        return f"{closed(test)} ? ({whole}){closed(then)} : ({whole}){closed(otherwise)}"

    def _operation(self, value: Op) -> str:
        kind, first = value.type, value.operands[0]
        if value.operator in (CAST, MEMBER_ARRAY):
            return self._cast(kind, first)
        if value.operator == NEGATE:
            return f"-{closed(self.text(first))}"
        if value.operator == ABSOLUTE:
            return self._call("fabs", kind, self.text(first))
        if value.operator == SQRT:
            return self._call("sqrt", kind, self._zeroed(first), "&ctcc_negative")
        if value.operator == FUSED:
            function, given = self.scalars.helpers.fused(value, self.width)
            return f"{function}({', '.join(map(self._zeroed, given))})"
        if value.operator in (*PRODUCT_PARTS, *ROUNDINGS, *EXTREMES):
            helpers, is_part = self.scalars.helpers, value.operator in PRODUCT_PARTS
            function = (
                helpers.product_part(value, self.width)
                if is_part
                else helpers.exact(value.operator, kind, self.width)
            )
            return f"{function}({', '.join(map(self._zeroed, value.operands))})"
        second = value.operands[1]
        if self.active and can_raise(value):
            right = self._zeroed(second)
            if value.operator in ("/", "%"):
                one = self.text(Const(kind, 1))
                right = self._call("blend", kind, self.sized(self.active, kind.size), right, one)
            return infix(value, self._zeroed(first), right)
        if self._is_scalar(second):
            return infix(
                value,
                self.text(first),
                self.scalars.text(second if second.type == kind else Op(kind, CAST, (second,))),
            )
        right = self.text(second) if second.type == kind else self._converted(self.text(second), kind)
        return infix(value, self.scalars.text(first) if self._is_scalar(first) else self.text(first), right)

    def _cast(self, to: Type, value: Expr) -> str:
        if not (to.is_float or value.type.is_float):
            return self._resized(self.text(value), value.type, to)
        if value.type.size < 4:
            value = Op(INT, CAST, (value,))
        source = self._zeroed(value)
        if to.size < 4:
            return self._resized(self._converted(source, INT), INT, to)
        if "unsigned" not in (to.kind, value.type.kind):
            return self._converted(source, to)
        # The compilers' vector forms of these work out both signs, with the exceptions of each.
        return f"{self.scalars.helpers.lane_by_lane(value.type, to, self.width)}({source})"

    def _resized(self, text: str, source: Type, to: Type) -> str:
        """Of integers. gcc 12 does a conversion to or from a narrow type well only in these forms."""
        if source.size < min(to.size, INT.size):
            return f"{self.scalars.helpers.lane_by_lane(source, to, self.width)}({text})"
        is_far = to.size == 1 and source.size > 2
        return self._converted(self._converted(text, mask_type(2)) if is_far else text, to)

    def _zeroed(self, value: Expr) -> str:
        is_zero_already = (value.type.is_float and can_raise(value)) or value in self.zeroed
        if not self.active or is_zero_already:
            return self.text(value)
        return self._call("only", value.type, self.sized(self.active, value.type.size), self.text(value))

    def _lane(self, value: Expr, lane: int) -> str:
        scalars, change = self.in_lane(lane)
        return scalars.text(rebuilt(value, change))

    def _lowest(self, element: Element, step: int) -> str:
        return self._address(element, 0 if step > 0 else self.width - 1)

    def _address(self, element: Element, lane: int) -> str:
        scalars, change = self.in_lane(lane)
        own = rebuilt(element, change)
        assert isinstance(own, Element)
        return scalars.address(own)

    def _ordered(self, text: str, kind: Type, step: int) -> str:
        return text if step > 0 else self._call("reversed", kind, text)

    def _listed(self, kind: Type, lanes: list[str]) -> str:
        return f"(__extension__ ({self.type_of(kind)}){{{', '.join(lanes)}}})"

    def _converted(self, text: str, to: Type) -> str:
        return f"__builtin_convertvector({text}, {self.type_of(to)})"

    def _call(self, job: str, kind: Type, *arguments: str) -> str:
        return f"{self.scalars.helpers.vector(job, kind, self.width)}({', '.join(arguments)})"

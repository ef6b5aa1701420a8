"""The C for one value at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping

from ctcc.loops.emit.helpers import Helpers, c_type
from ctcc.loops.ir import (
    ABSOLUTE,
    CALL,
    CAST,
    COMPARISONS,
    EXTREMES,
    FUSED,
    INT,
    LONG,
    MEMBER_ARRAY,
    NEGATE,
    POINTER,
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
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.walk import operands as operands_of
from ctcc.loops.walk import parts, sure_parts

_TIGHTNESS = {"*": 2, "/": 2, "%": 2, "+": 1, "-": 1}


def variable_name(variable: Var) -> str:
    """A pointer is a number here, beside the array of its name."""
    return f"{variable.name}_at" if variable.type == POINTER else variable.name


def infix(value: Op, left: str, right: str) -> str:
    """With the parentheses that keep each operation's operands."""
    tightness = _TIGHTNESS.get(value.operator, 3)
    texts = []
    for side, (operand, text) in enumerate(zip(value.operands, (left, right), strict=True)):
        is_looser = not (isinstance(operand, Op) and _TIGHTNESS.get(operand.operator, 0) >= tightness + side)
        texts.append(closed(text) if is_looser else text)
    return f" {value.operator} ".join(texts)


def closed(text: str) -> str:
    """Safe as an operand."""
    depth = 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if depth == 0 and character in " -":
            return f"({text})"
    return text


class Scalars:
    """`arrays` gives the name and the element type, if it has one, of each array that is a C pointer here."""

    def __init__(
        self,
        helpers: Helpers,
        arrays: Mapping[str, tuple[str, Type | None]],
        names: Mapping[Var, str] | None = None,
    ) -> None:
        self.helpers, self.arrays, self._names = helpers, arrays, names or {}

    def renaming(self, names: Mapping[Var, str]) -> Scalars:
        return Scalars(self.helpers, self.arrays, names)

    def text(self, value: Expr, is_conditional: bool = False) -> str:
        if isinstance(value, Const):
            return constant(value)
        if isinstance(value, Var):
            return self._names.get(value) or variable_name(value)
        if isinstance(value, Affine):
            return (
                value.value.text()
                if value.type == LONG and value.value.names
                else _cast(value.type, value.value.text())
            )
        if isinstance(value, Element):
            return self._element(value)
        assert isinstance(value, Op)
        if value.operator == SELECT:
            return self._choice(value, is_conditional)
        function, given = (
            self.helpers.fused(value, 1) if value.operator == FUSED else ("", list(value.operands))
        )
        operands = [self.text(each, is_conditional) for each in given]
        # gcc 15 moves a conversion ahead of its condition.
        if (
            is_conditional
            and can_raise(value)
            and (self.helpers.ignores_exceptions or value.operator == CAST)
        ):
            pinned = next(
                (index for index, each in enumerate(value.operands) if not isinstance(each, Const)), 0
            )
            operands[pinned] = (
                f"{self.helpers.scalar('pinned', value.operands[pinned].type)}({operands[pinned]})"
            )
        return f"{function}({', '.join(operands)})" if function else self._operation(value, operands)

    def address(self, element: Element) -> str:
        text = self._element(element)
        return text[1:] if text.startswith("*") else f"&{text}"

    def _operation(self, value: Op, operands: list[str]) -> str:
        first, kind = operands[0], value.operands[0].type
        if value.operator in (CAST, MEMBER_ARRAY):
            return _cast(value.type, first)
        if value.operator == NEGATE:
            return f"-{closed(first)}"
        if value.operator == ABSOLUTE:
            return f"__builtin_fabs{'f' * (kind.size == 4)}({first})"
        if value.operator == SQRT:
            return f"{self.helpers.scalar('root', kind)}({first}, &ctcc_negative)"
        if value.operator == CALL:
            return f"{self.helpers.library(value.function, kind)}({first})"
        if value.operator in (*ROUNDINGS, *EXTREMES):
            return f"{self.helpers.exact(value.operator, kind, 1)}({', '.join(operands)})"
        if value.operator in PRODUCT_PARTS:
            return f"{self.helpers.product_part(value, 1)}({', '.join(operands)})"
        if self._must_be_quiet(value):
            return f"{self.helpers.scalar(value.operator, kind)}({', '.join(operands)})"
        return infix(value, *operands)

    def _must_be_quiet(self, value: Expr) -> bool:
        """clang may make any comparison one that raises an exception on a NaN, where the user's does not."""
        is_ordering = (
            isinstance(value, Op) and value.operator in COMPARISONS[:4] and value.operands[0].type.is_float
        )
        return is_ordering and self.helpers.ignores_exceptions

    def _choice(self, value: Op, is_conditional: bool) -> str:
        condition, *arms = value.operands
        sides = operands_of(condition)
        is_at_hand = all(isinstance(arm, Const | Var) or arm in sides for arm in arms)
        if (
            isinstance(condition, Op)
            and self._must_be_quiet(condition)
            and sides[0].type == value.type
            and is_at_hand
        ):
            operands = (self.text(each, is_conditional) for each in (*sides, *arms))
            return f"{self.helpers.scalar(condition.operator + SELECT, value.type)}({', '.join(operands)})"
        read = sure_parts(condition)
        risks = (
            not (part.exists or part in read) if isinstance(part, Element) else can_raise(part)
            for arm in arms
            for part in parts(arm)
        )
        if not (value.type.is_float or any(risks)) and any(isinstance(arm, Element | Op) for arm in arms):
            # With both arms worked out first, the compiler needs no branch.
            operands = (self.text(each, is_conditional) for each in value.operands)
            return f"{self.helpers.scalar('choose', value.type)}({', '.join(operands)})"
        then, otherwise = (closed(self.text(arm, True)) for arm in arms)
        return f"{closed(self.text(condition, is_conditional))} ? {then} : {otherwise}"

    def _element(self, element: Element) -> str:
        name, kind = self.arrays[element.array]
        if element.row is not None:
            name = f"(({c_type(element.type)} *){self._cell(name, kind, POINTER, element.row, None)})"
            kind = element.type
        return self._cell(name, kind, element.type, element.offset, element.indirect)

    def _cell(
        self, base: str, kind: Type | None, wanted: Type, offset: Polynomial, indirect: Expr | None
    ) -> str:
        if kind == wanted and not indirect and (index := offset.divided(wanted.size)) is not None:
            return f"{base}[{index.text()}]"
        extra = f" + {closed(self.text(indirect))}" if indirect else ""
        return f"*({c_type(wanted)} *)((char *){base} + {closed(offset.text())}{extra})"


def _cast(to: Type, text: str) -> str:
    return f"({c_type(to)}){closed(text)}"


def constant(value: Const) -> str:
    kind, number = value.type, value.value
    if kind.is_float:
        suffix = "f" * (kind.size == 4)
        if math.isfinite(number):
            return repr(float(number)) + suffix
        return (
            f'__builtin_nan{suffix}("")'
            if math.isnan(number)
            else f"{'-' * (number < 0)}__builtin_inf{suffix}()"
        )
    if number == kind.limits[0] and number < 0:
        return _cast(kind, f"{int(number) + 1}L - 1")
    if kind.size < 4:
        return _cast(kind, str(number))
    return f"{number}{'' if kind == INT else 'U' * (kind.kind != 'signed') + 'L' * (kind.size == 8)}"

"""Fuses as clang does under `-ffp-contract=on`: within one expression, the left product first."""

from __future__ import annotations

from ctcc.loops.ir import FUSED, NEGATE, Expr, Op, Refusal
from ctcc.loops.read.syntax import Node


def contracted(value: Expr, left: Node | None, right: Node) -> Expr:
    """`value` was read from a sum of these. There is no `left` for `+=` and `-=`."""
    if not (isinstance(value, Op) and value.type.is_float and value.operator in ("+", "-")):
        return value
    first, second = value.operands
    subtracts = value.operator == "-"
    if left and (product := _product(first, left)):
        return Op(value.type, FUSED, (*product.operands, _negated(second) if subtracts else second))
    if product := _product(second, right):
        factor, other = product.operands
        return Op(value.type, FUSED, (_negated(factor) if subtracts else factor, other, first))
    return value


def _product(value: Expr, node: Node) -> Op | None:
    inner = value
    while isinstance(inner, Op) and inner.operator == NEGATE:
        inner = inner.operands[0]
    if not (isinstance(inner, Op) and inner.operator == "*") or node.bare.kind == "CALL_EXPR":
        return None
    # Releases differ on a negated product, and the front end works out a product of constants.
    if node.bare.operator != "*" or all(side.evaluated() for side in node.bare.children):
        raise Refusal(f"it is not known whether clang fuses {node.quoted}; -ffp-contract=off would allow it")
    return inner


def _negated(value: Expr) -> Expr:
    return Op(value.type, NEGATE, (value,))

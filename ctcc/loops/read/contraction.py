"""Fuses as the compiler does: by clang's rule for `-ffp-contract=on`, or as gcc was seen to."""

from __future__ import annotations

import re
from dataclasses import replace

from ctcc.loops.build import Build, SeenFusion
from ctcc.loops.ir import FUSED, NEGATE, UNFUSED, Expr, Op, Refusal
from ctcc.loops.read.syntax import Node

_BLANKS = re.compile(rb"(?:\s|#[^\n]*)*")


def contracted(value: Expr, node: Node, build: Build) -> Expr:
    """`value` was read from a binary operator, or from an update such as `+=`."""
    if not (isinstance(value, Op) and value.type.is_float and value.operator in ("+", "-")):
        return value
    if build.seen_fusion:
        return _as_seen(value, node, build.seen_fusion)
    return _within_expression(value, node) if build.fuses and not build.fuses_late else value


def _within_expression(value: Op, node: Node) -> Expr:
    """The left product first."""
    left, right = node.children
    if node.operator in ("+", "-") and (product := _product(value.operands[0], left)):
        return _fused(value, 0, product)
    return _fused(value, 1, product) if (product := _product(value.operands[1], right)) else value


def _as_seen(value: Op, node: Node, seen: SeenFusion) -> Expr:
    if (form := seen.forms.get(_operator_offset(node))) == "plain":
        return replace(value, function=UNFUSED)
    products = {
        side: (product, _operator_offset(written))
        for side in (0, 1)
        if isinstance(product := _unsigned(value.operands[side]), Op) and product.operator == "*"
        if (written := _without_sign(node.children[side])).kind == "BINARY_OPERATOR"
        and written.operator == "*"
    }
    for side, (product, offset) in products.items():
        other = products[1 - side][1] if len(products) > 1 else "fused"
        if form == other and offset not in seen.rounded_products:
            return _fused(value, side, product)
    raise Refusal(f"it is not known how gcc fuses {node.quoted}; -ffp-contract=off would allow it")


def _fused(value: Op, side: int, product: Op) -> Op:
    """`product` is that operand without its signs."""
    operand, term = value.operands[side], value.operands[1 - side]
    factor, other = product.operands
    is_negative = value.operator == "-" and side == 1
    while isinstance(operand, Op) and operand.operator == NEGATE:
        operand, is_negative = operand.operands[0], not is_negative
    term = _negated(term) if value.operator == "-" and side == 0 else term
    return Op(value.type, FUSED, (_negated(factor) if is_negative else factor, other, term))


def _operator_offset(node: Node) -> int:
    blanks = _BLANKS.match(node.unit.preprocessed, node.children[0].span[1])
    return blanks.end() if blanks else -1


def _without_sign(node: Node) -> Node:
    bare = node.bare
    return _without_sign(bare.children[0]) if bare.kind == "UNARY_OPERATOR" and bare.operator == "-" else bare


def _unsigned(value: Expr) -> Expr:
    return _unsigned(value.operands[0]) if isinstance(value, Op) and value.operator == NEGATE else value


def _product(value: Expr, node: Node) -> Op | None:
    inner = _unsigned(value)
    if not (isinstance(inner, Op) and inner.operator == "*") or node.bare.kind == "CALL_EXPR":
        return None
    # Releases differ on a negated product, and the front end works out a product of constants.
    if node.bare.operator != "*" or all(side.evaluated() for side in node.bare.children):
        raise Refusal(f"it is not known whether clang fuses {node.quoted}; -ffp-contract=off would allow it")
    return inner


def _negated(value: Expr) -> Expr:
    return Op(value.type, NEGATE, (value,))

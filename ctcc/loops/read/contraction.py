"""Fuses as the compiler does: by clang's rule for `-ffp-contract=on`, or as gcc was seen to."""

from __future__ import annotations

import re

from msgspec.structs import replace

from ctcc.loops.build import SeenFusion
from ctcc.loops.ir import BORROWED, FUSED, NEGATE, UNFUSED, Expr, Op, Refusal, without_sign
from ctcc.loops.read.syntax import Node
from ctcc.loops.read.variables import Variables

_BLANKS = re.compile(rb"(?:\s|#[^\n]*)*")


def contracted(value: Expr, node: Node, variables: Variables) -> Expr:
    """`value` was read from a binary operator, or from an update such as `+=`."""
    if not (isinstance(value, Op) and value.type.is_float and value.operator in ("+", "-")):
        return value
    build, (start, end) = variables.function.build, variables.function.written.span
    if build.seen_fusion:
        variables.sums[node] += 1
        is_borrowed = variables.sums[node] > 1 or not start <= node.span[0] < end
        return _as_seen(value, node, build.seen_fusion, is_borrowed)
    return _within_expression(value, node) if build.fuses and not build.fuses_late else value


def _within_expression(value: Op, node: Node) -> Expr:
    """The left product first."""
    left, right = node.children
    if node.operator in ("+", "-") and (product := _product(value.operands[0], left)):
        return _fused(value, 0, product)
    return _fused(value, 1, product) if (product := _product(value.operands[1], right)) else value


def _as_seen(value: Op, node: Node, seen: SeenFusion, is_borrowed: bool) -> Expr:
    if (form := seen.forms.get(_operator_offset(node))) == "plain":
        return replace(value, function=UNFUSED)
    terms = [_written_product(*each) for each in zip(value.operands, node.children, strict=True)]
    for side, term in enumerate(terms):
        if term is None or not isinstance(form, tuple) or _operator_offset(term[1]) in seen.rounded_products:
            continue
        # After a factor of 1, it is the product before it that is fused.
        inner = [_written_product(*each) for each in zip(term[0].operands, term[1].children, strict=True)]
        other = terms[1 - side]
        if {_operator_offset(each[1]) for each in inner if each} <= form[0] and form[1] == (
            other and _operator_offset(other[1])
        ):
            return replace(_fused(value, side, term[0]), function=BORROWED * is_borrowed)
    raise _unknown(node)


def _written_product(value: Expr, node: Node) -> tuple[Op, Node] | None:
    if not (isinstance(product := without_sign(value), Op) and product.operator == "*"):
        return None
    if (written := _written_without_sign(node)).kind != "BINARY_OPERATOR" or written.operator != "*":
        raise _unknown(node)
    return product, written


def _unknown(node: Node) -> Refusal:
    return Refusal(f"it is not known how gcc fuses {node.quoted}; -ffp-contract=off would allow it")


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


def _written_without_sign(node: Node) -> Node:
    bare = node.bare
    return (
        _written_without_sign(bare.children[0])
        if bare.kind == "UNARY_OPERATOR" and bare.operator == "-"
        else bare
    )


def _product(value: Expr, node: Node) -> Op | None:
    inner = without_sign(value)
    if not (isinstance(inner, Op) and inner.operator == "*") or node.bare.kind == "CALL_EXPR":
        return None
    # Releases differ on a negated product, and the front end works out a product of constants.
    if node.bare.operator != "*" or all(side.evaluated() for side in node.bare.children):
        raise Refusal(f"it is not known whether clang fuses {node.quoted}; -ffp-contract=off would allow it")
    return inner


def _negated(value: Expr) -> Expr:
    return Op(value.type, NEGATE, (value,))

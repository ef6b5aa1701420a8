"""Index expressions as polynomials, from which strides and trip counts follow.

A polynomial maps each product of symbols to its coefficient: `i*n + j + 1` is
`{(i, n): 1, (j,): 1, (): 1}`. What is not a sum or product becomes one opaque symbol, its own text.
"""

from __future__ import annotations

from ctcc.program.syntax import NODE_ROLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

    Polynomial = dict[tuple[bytes, ...], int]

_ALGEBRA = {"+", "-", "*", "/", "<<"}
_WRAPPERS = {kind for kind, role in NODE_ROLES.items() if role == "wrapper"}
_MAX_DEPTH = 12
_MAX_TERMS = 16
_MAX_SYMBOL_BYTES = 120
_MAX_COEFFICIENT = 1 << 64


def unwrapped(node: Node) -> Node:
    """The expression inside any parentheses and casts."""
    while node.type in _WRAPPERS and (count := node.named_child_count):
        node = node.named_child(count - 1) or node
    return node


def field(node: Node, name: str) -> Node:
    """A part of an expression, unwrapped. A part lost to a syntax error reads as the first token."""
    part = node.child_by_field_name(name) or node.children[0]
    return unwrapped(part) if part.type in _WRAPPERS else part


def symbol(node: Node, text: bytes) -> bytes:
    start = node.start_byte
    return text[start : min(node.end_byte, start + _MAX_SYMBOL_BYTES)].translate(None, b" \n\t\r")


def constant(polynomial: Polynomial) -> int | None:
    return polynomial.get((), 0) if not any(polynomial) else None


def add(left: Polynomial, right: Polynomial, sign: int = 1) -> Polynomial:
    total = dict(left)
    for term, coefficient in right.items():
        total[term] = total.get(term, 0) + sign * coefficient
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def read_polynomial(node: Node, text: bytes, known: dict[bytes, Polynomial], depth: int = 0) -> Polynomial:
    """`known` holds the variables whose values are to be substituted."""
    node = unwrapped(node)
    kind = node.type
    if kind == "update_expression":
        node = field(node, "argument")
    elif (
        kind == "binary_expression" and depth < _MAX_DEPTH and (operator := node.children[1].type) in _ALGEBRA
    ):
        left = read_polynomial(field(node, "left"), text, known, depth + 1)
        right = read_polynomial(field(node, "right"), text, known, depth + 1)
        result = _combine(left, operator, right)
        if result is not None and _is_small(result):
            return result
    name = symbol(node, text)
    if kind == "number_literal":
        digits = name.rstrip(b"uUlL")
        if digits.lstrip(b"-").isdigit() or digits[:2] == b"0x":
            try:
                return add({}, {(): int(digits, 0)})
            except ValueError:  # octal, or a hexadecimal float
                pass
    return known.get(name, {(name,): 1})


def _is_small(polynomial: Polynomial) -> bool:
    return len(polynomial) <= _MAX_TERMS and all(
        len(term) <= _MAX_DEPTH and abs(coefficient) < _MAX_COEFFICIENT
        for term, coefficient in polynomial.items()
    )


def _combine(left: Polynomial, operator: str, right: Polynomial) -> Polynomial | None:
    if operator in ("+", "-"):
        return add(left, right, 1 if operator == "+" else -1)
    if operator == "*":
        product: Polynomial = {}
        for term, factor in left.items():
            product = add(
                product, {tuple(sorted(term + other)): value for other, value in right.items()}, factor
            )
        return product
    dividend, amount = constant(left), constant(right)
    if operator == "<<" and amount is not None and 0 <= amount < 63:
        return add({}, left, 1 << amount)
    if operator == "/" and dividend is not None and amount:
        return add({}, {(): dividend // amount})
    return None

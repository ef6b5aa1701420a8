"""Reads complex arithmetic as that of the parts, which are held in variables ahead of the statement."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ctcc.loops.ir import FUSED, NEGATE, PRODUCT_PARTS, Const, Expr, Op, Refusal, Type, binary, cast
from ctcc.loops.read.places import Local, Place, moved
from ctcc.loops.read.syntax import Node, is_standard

if TYPE_CHECKING:
    from ctcc.loops.read.expressions import Expressions, Meaning

Parts = tuple[Expr, Expr | None]  # A real number has no second.

_PART_OF = {
    **dict.fromkeys(("__real__", "real", "creal", "crealf"), 0),
    **dict.fromkeys(("__imag__", "imag", "cimag", "cimagf"), 1),
}
_CONJUGATES = ("conj", "conjf")


def is_operation(node: Node) -> bool:
    """Whether it makes a complex number."""
    makes = node.kind == "BINARY_OPERATOR" or node.operator in ("-", "~")
    return (makes or _library_name(node) in ("complex", *_CONJUGATES)) and node.type.part is not None


def meaning(read: Expressions, node: Node) -> Meaning | None:
    """None for what neither makes a complex number nor takes one apart."""
    if (kind := node.type.part) is None:
        return _real(read, node)
    if node.operator == "__extension__" or (node.is_implicit and node.children[0].type.part == kind):
        return read.meaning(node.children[0])
    found = _made(read, node, kind)
    return None if found is None else held(read, node, kind, found)


def held(read: Expressions, node: Node, kind: Type, value: Parts) -> Local:
    halves = (value[0], value[1] or Const(kind, 0.0))
    return Local({place * kind.size: read.held(cast(kind, each), node) for place, each in enumerate(halves)})


def combined(read: Expressions, node: Node, operator: str) -> Parts:
    """Of a binary operator or a compound assignment."""
    if any(each.type.part and not each.bare.type.part for each in node.children):
        raise Refusal(f"compilers differ on an integer beside a complex number, as in {node.quoted}")
    sides = [parts_of(read, each) for each in node.children]
    is_class = node.type.kind == "RECORD"
    if is_class and len({real.type for real, _ in sides}) > 1:
        raise Refusal(f"libraries differ on when they round in {node.quoted}, which mixes precisions")
    kind = max((real.type for real, _ in sides if real.type.is_float), key=lambda each: each.size)
    (a, b), (c, d) = ((cast(kind, real), imaginary and cast(kind, imaginary)) for real, imaginary in sides)
    if operator in "+-":
        alone = b or (Op(kind, NEGATE, (d,)) if d and operator == "-" else d)
        return binary(operator, a, c), binary(operator, b, d) if b and d else alone
    if operator == "/" and d:
        raise Refusal(f"{node.quoted} divides by a complex number, which each library does in its own way")
    if b and d:
        return _product(read, node, *(read.held(each, node) for each in (a, b, c, d)))
    factor = read.held(c if b else a, node)
    return binary(operator, a if b else c, factor), binary(operator, b or d or a, factor)


def parts_of(read: Expressions, node: Node) -> Parts:
    if (kind := node.type.part) is None:
        return read.value(node), None
    return _halves(read, read.place(node), node, kind)


def _halves(read: Expressions, place: Place, node: Node, kind: Type) -> tuple[Expr, Expr]:
    return read.cell(place, node, kind), read.cell(moved(place, kind.size), node, kind)


def _product(read: Expressions, node: Node, a: Expr, b: Expr, c: Expr, d: Expr) -> Parts:
    if read.variables.function.build.fuses_complex_products:
        raise Refusal("for this CPU the compiler may fuse a complex product, whatever it is told")
    real = read.held(binary("-", binary("*", a, c), binary("*", b, d)), node)
    imaginary = read.held(binary("+", binary("*", a, d), binary("*", b, c)), node)
    first, second = (Op(a.type, each, (real, imaginary, a, b, c, d)) for each in PRODUCT_PARTS)
    return first, second


def _made(read: Expressions, node: Node, kind: Type) -> Parts | None:
    name = _library_name(node)
    given = node.arguments if name else node.children
    if node.kind == "BINARY_OPERATOR" and node.operator in ("+", "-", "*", "/"):
        return combined(read, node, node.operator)
    if node.kind == "IMAGINARY_LITERAL":
        return Const(kind, 0.0), read.value(given[0])
    if node.is_conversion or node.operator == "+" or (name == "complex" and len(given) == 1):
        return parts_of(read, given[-1])
    if name == "complex" and len(given) == 2:
        # A default argument has no text.
        real, imaginary = (read.value(each) if each.text else Const(kind, 0.0) for each in given)
        return real, imaginary
    if (node.operator in ("-", "~") or name in _CONJUGATES) and given[0].type.part:
        real, imaginary = _halves(read, read.place(given[0]), node, kind)
        return Op(kind, NEGATE, (real,)) if node.operator == "-" else real, Op(kind, NEGATE, (imaginary,))
    return None


def _real(read: Expressions, node: Node) -> Meaning | None:
    name = _library_name(node) or node.operator
    if node.is_conversion and node.children[-1].type.part and node.type.kind != "BOOL":
        return read.converted(parts_of(read, node.children[-1])[0], node.type, node)
    if name not in (*_PART_OF, "norm"):
        return None
    if node.kind == "CALL_EXPR" and node.referenced.kind == "CXX_METHOD":
        if node.arguments:
            raise Refusal(f"it sets a part in {node.quoted}")
        place, whole = read.owner(node.children[0].bare)
    else:
        operand = (node.children if node.operator else node.arguments)[0]
        place, whole = read.place(operand), operand.type
    if (kind := whole.part) is None:
        raise Refusal(f"it uses {node.quoted}")
    if node.operator:
        return moved(place, kind.size * _PART_OF[name])
    real, imaginary = halves = _halves(read, place, node, kind)
    if name != "norm":
        return halves[_PART_OF[name]]
    square = binary("*", imaginary, imaginary)
    build = read.variables.function.build
    fuses = build.fuses and not build.fuses_late
    return Op(kind, FUSED, (real, real, square)) if fuses else binary("+", binary("*", real, real), square)


def _library_name(node: Node) -> str:
    if node.kind != "CALL_EXPR" or node.callee is None:
        return ""
    function = node.referenced
    name = function.name.removeprefix("__builtin_")
    is_of_c = name.startswith("c") and function.is_in_system_header and function.definition is None
    return name if name != function.name or is_of_c or is_standard(function.cursor) else ""

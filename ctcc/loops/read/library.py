"""The functions of the C library that a nest may call."""

from __future__ import annotations

from ctcc.loops.ir import ABSOLUTE, CALL, INT, LONG, NEGATE, SELECT, SQRT, Const, Expr, Op, binary
from ctcc.loops.read.syntax import Node

# Their only effects are on errno and the floating-point flags.
_ONE_ARGUMENT = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh atanh erf cbrt"
_CALLED = {name + suffix for name in _ONE_ARGUMENT.split() for suffix in ("", "f")}
_EXACT = {"sqrt": SQRT, "sqrtf": SQRT, "fabs": ABSOLUTE, "fabsf": ABSOLUTE}
_INTEGER_ABSOLUTE = ("abs", "labs", "llabs")


def is_known(function: Node) -> bool:
    name = function.name.removeprefix("__builtin_")
    is_libraries = name != function.name or (function.is_in_system_header and function.definition is None)
    return (
        is_libraries and function.kind == "FUNCTION_DECL" and name in (*_CALLED, *_EXACT, *_INTEGER_ABSOLUTE)
    )


def call(function: Node, argument: Expr) -> Expr:
    name, kind = function.name.removeprefix("__builtin_"), argument.type
    if kind in (INT, LONG):
        negated = Op(kind, NEGATE, (argument,))
        return Op(kind, SELECT, (binary("<", argument, Const(kind, 0)), negated, argument))
    return Op(kind, _EXACT[name], (argument,)) if name in _EXACT else Op(kind, CALL, (argument,), name)

"""The functions of the C library that a nest may call."""

from __future__ import annotations

from ctcc.loops.build import Build
from ctcc.loops.ir import (
    ABSOLUTE,
    CALL,
    EXTREMES,
    INT,
    LONG,
    NEGATE,
    POWER,
    ROUNDINGS,
    SELECT,
    SQRT,
    Const,
    Expr,
    Op,
    Refusal,
    binary,
)
from ctcc.loops.read.syntax import Node

# Their only effects are on errno and the floating-point flags.
_ONE_ARGUMENT = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh atanh erf cbrt"
_CALLED = _ONE_ARGUMENT.split()
_EXACT = {"sqrt": SQRT, "fabs": ABSOLUTE} | {each: each for each in (*ROUNDINGS, *EXTREMES)}
_FOR_DOUBLES = {name + suffix: name for name in (*_CALLED, *_EXACT, POWER) for suffix in ("", "f")}
_INTEGER_ABSOLUTE = ("abs", "labs", "llabs")


def is_known(function: Node) -> bool:
    name = function.name.removeprefix("__builtin_")
    is_libraries = name != function.name or (function.is_in_system_header and function.definition is None)
    return is_libraries and function.kind == "FUNCTION_DECL" and name in (*_FOR_DOUBLES, *_INTEGER_ABSOLUTE)


def call(function: Node, arguments: tuple[Expr, ...], build: Build) -> Expr:
    name, first = function.name.removeprefix("__builtin_"), arguments[0]
    kind, job = first.type, _FOR_DOUBLES.get(name)
    if kind in (INT, LONG):
        return Op(kind, SELECT, (binary("<", first, Const(kind, 0)), Op(kind, NEGATE, (first,)), first))
    if job == POWER:
        if not (build.squares_by_product and arguments[1] == Const(kind, 2)):
            raise Refusal(f"it calls `{name}`")
        return Op(kind, "*", (first, first), POWER)
    return Op(kind, _EXACT[job], arguments) if job in _EXACT else Op(kind, CALL, arguments, name)

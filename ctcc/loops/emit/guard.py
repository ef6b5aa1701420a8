"""The C for a nest's guard, which returns 0 at the first test that fails."""

from __future__ import annotations

from functools import reduce

from ctcc.loops.arrays import Layout
from ctcc.loops.emit.helpers import Helpers, c_type
from ctcc.loops.emit.scalar import Scalars, closed, variable_name
from ctcc.loops.emit.statements import Lines, braced
from ctcc.loops.guard import (
    Apart,
    Check,
    Define,
    Extent,
    Inspect,
    Require,
    Span,
    Uniform,
    parameter_limit,
    polynomials,
)
from ctcc.loops.ir import CALL, POINTER, Nest, Op, Var
from ctcc.loops.polynomial import ZERO, Polynomial
from ctcc.loops.walk import Path, elements, loops, values


class GuardWriter:
    def __init__(self, nest: Nest, layout: Layout, checks: tuple[Check, ...], helpers: Helpers) -> None:
        self._nest, self._checks, self._helpers = nest, checks, helpers
        indices = [
            each for element, _ in elements(nest.body) for each in (element.offset, element.row or ZERO)
        ]
        self._limited = {name for each in (*indices, *polynomials(checks)) for name in each.names}
        self._limited.update(*(loop.limit_names for loop in loops(nest.body)))
        self._bits = parameter_limit(polynomials(checks))
        self._scalars = Scalars(
            helpers, {name: (f"{each.base}_at", None) for name, each in layout.arrays.items()}
        )

    def lines(self) -> Lines:
        failures = ["ctcc_cpu() < 2", *self._missing_functions()]
        failures += [test for each in self._nest.inputs for test in self._too_large(each.variable)]
        lines: Lines = []
        for check in self._checks:
            if isinstance(check, Require | Apart):
                failures.append(_failure(check))
                continue
            lines += [*_unless(failures), *self._definition(check)]
            failures = self._too_large(check.variable) if isinstance(check, Define) else []
        return [*lines, *_unless(failures)]

    def definitions(self) -> Lines:
        """Without the tests."""
        return [line for each in self._checks if isinstance(each, Define) for line in self._definition(each)]

    def _missing_functions(self) -> list[str]:
        calls = (each for each in values(self._nest.body) if isinstance(each, Op) and each.operator == CALL)
        names = {self._helpers.library(each.function, each.type) for each in calls}
        return [] if self._helpers.calls_by_name else [f"!{name}" for name in sorted(names)]

    def _too_large(self, variable: Var) -> list[str]:
        can_exceed = (
            variable.type.kind in ("signed", "unsigned") and variable.type.limits[1] > 1 << self._bits
        )
        if not (can_exceed and variable.name in self._limited):
            return []
        return [f"{variable.name} > 1L << {self._bits} || {variable.name} < -(1L << {self._bits})"]

    def _definition(self, check: Define | Uniform | Inspect | Extent) -> Lines:
        if isinstance(check, Uniform):
            differs = f"{self._scalars.text(check.value)} != {check.variable.name}"
            return _throughout(check.path, _unless([differs]))
        if isinstance(check, Define):
            declared = f"{c_type(check.variable.type)} {variable_name(check.variable)}"
            return [f"{declared} = {self._scalars.text(check.value)};"]
        return self._inspection(check) if isinstance(check, Inspect) else self._extent(check)

    def _extent(self, extent: Extent) -> Lines:
        (low, high), name, base = _ends(extent.span), extent.name, f"{extent.base}_at"
        if extent.rows:
            first, last = _ends(extent.rows)
            count = f"({last} - {closed(first)} - {POINTER.size}) / {extent.step} + 1"
            fields = f"{base} + {closed(first)}, {extent.step}, {count}, {low}, {high}, 0, 0"
            return [f"ctcc_rows {name} = {{{fields}}};", f"ctcc_survey(&{name});"]
        pairs = [
            each for each in self._checks if isinstance(each, Apart) and extent in (each.first, each.second)
        ]
        start, end = f"{name}_start", f"{name}_end"
        lines = [f"unsigned long {start} = {base} + {closed(low)}, {end} = {base} + {closed(high)};"] * bool(
            pairs
        )
        lines += _unless([f"{start} > {end}"]) if pairs and extent.may_wrap else []
        if any(each.first.rows or each.second.rows for each in pairs):
            lines.append(f"ctcc_rows {name} = {{0, 0, 1, (long){start}, (long){end}, {start}, {end}}};")
        return lines

    def _inspection(self, check: Inspect) -> Lines:
        low, high = f"{check.name}_low", f"{check.name}_high"
        lines = [f"long ctcc_offset = {self._scalars.text(check.offset)};"]
        lines += [f"{low} = ctcc_min({low}, ctcc_offset);", f"{high} = ctcc_max({high}, ctcc_offset);"]
        return [
            f"long {low} = __LONG_MAX__, {high} = -__LONG_MAX__;",
            *_throughout(check.path, lines),
            *_unless([f"{low} < -(1L << 56) || {high} > 1L << 56"]),
        ]


def _throughout(path: Path, lines: Lines) -> Lines:
    for loop in reversed(path):
        name = loop.counter
        lines = braced(f"for ({name} = {loop.start.text()}; {name} < {loop.stop.text()}; {name}++)", lines)
    return braced("", [*(f"long {loop.counter};" for loop in path), *lines])


def _failure(check: Require | Apart) -> str:
    if isinstance(check, Require):
        owed = Polynomial({term: -factor for term, factor in check.value.terms.items() if factor < 0})
        return f"{(check.value + owed).text()} < {owed.text()}"
    one, other = check.first, check.second
    if one.rows or other.rows:
        return f"!ctcc_rows_apart(&{one.name}, &{other.name})"
    return f"{one.name}_start < {other.name}_end && {other.name}_start < {one.name}_end"


def _unless(failures: list[str]) -> Lines:
    return [line for failure in failures for line in (f"if ({failure})", "    return 0;")]


def _ends(span: Span) -> tuple[str, str]:
    low = reduce(lambda one, other: f"ctcc_min({one}, {other})", (each.text() for each in span.lows))
    return low, reduce(lambda one, other: f"ctcc_max({one}, {other})", (each.text() for each in span.highs))

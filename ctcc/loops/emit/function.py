"""The C for a rewritten nest: an entry point that tests the guard, and a function for each kind of CPU.

It names nothing of the user's program, and needs no header or library.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, reduce
from hashlib import blake2b
from pathlib import Path

from ctcc.loops.arrays import Layout
from ctcc.loops.emit.helpers import AVX2_TARGET, AVX512_TARGET, Helpers, c_type
from ctcc.loops.emit.scalar import Scalars, closed, variable_name
from ctcc.loops.emit.statements import Lines, block_lines, braced, indented
from ctcc.loops.guard import (
    Apart,
    Check,
    Define,
    Extent,
    Inspect,
    Require,
    Span,
    parameter_limit,
    polynomials,
)
from ctcc.loops.ir import CALL, DOUBLE, FLOAT, LONG, POINTER, SQRT, Nest, Op, Type, Var
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned
from ctcc.loops.walk import elements, loops, mentioned, values

_ENTRY = "ctcc_nest_"
_LEAVE = "return 0;"


@dataclass(frozen=True)
class Rewritten:
    """`nest` is as it was before its schedule. `versions` are for AVX2, and then perhaps for AVX-512."""

    nest: Nest
    layout: Layout
    checks: tuple[Check, ...]
    versions: tuple[Nest, ...]
    sets_errno: bool


def slot_member(kind: Type) -> str:
    return {DOUBLE: "ctcc_double", FLOAT: "ctcc_float", POINTER: "ctcc_pointer"}.get(kind, "ctcc_long")


@cache
def runtime() -> dict[str, str]:
    _, *pieces = re.split(r"/\* part: (\w+) \*/\n", Path(__file__).with_name("runtime.c").read_text())
    return {name: text.strip() for name, text in zip(pieces[::2], pieces[1::2], strict=True)}


def unit_text(functions: list[str], helpers: Helpers) -> str:
    body = "\n\n".join(functions)
    needed = {
        "slots": True,
        "cpu": True,
        "limits": re.search(r"ctcc_m(in|ax)\(", body),
        "rows": "ctcc_rows" in body,
    }
    shared = [runtime()[name] for name, is_needed in needed.items() if is_needed]
    return "\n\n".join(filter(None, [*shared, "\n".join(helpers.definitions.values()).strip(), body])) + "\n"


def nest_text(rewritten: Rewritten, helpers: Helpers, linkage: str) -> tuple[str, str]:
    """The entry point's name, which follows from the code, and the code."""
    text = "\n".join(_Writer(rewritten, helpers).lines(linkage))
    name = _ENTRY + blake2b(text.encode(), digest_size=8).hexdigest()
    return name, text.replace(_ENTRY, name)


class _Writer:
    def __init__(self, rewritten: Rewritten, helpers: Helpers) -> None:
        self._rewritten, self._helpers, self._nest = rewritten, helpers, rewritten.nest
        self._arrays = rewritten.layout.arrays
        self._changed = assigned(self._nest.body)
        self._defined = [check.variable for check in rewritten.checks if isinstance(check, Define)]
        body = self._nest.body
        self._indices = [
            *(
                each
                for element, _ in elements(body)
                for each in (element.offset, element.row)
                if each is not None
            ),
            *(limit for loop in loops(body) for limit in (loop.start, loop.stop)),
            *polynomials(rewritten.checks),
        ]
        self._limited = {name for each in self._indices for name in each.names}
        self._bits = parameter_limit(polynomials(rewritten.checks))
        self._in_guard = Scalars(
            helpers, {name: (f"{each.base}_at", None) for name, each in self._arrays.items()}
        )
        self._operations = {
            each for each in values(body) if isinstance(each, Op) and each.operator in (CALL, SQRT)
        }

    def lines(self, linkage: str) -> Lines:
        pointers, scalars = self._array_types(), self._scalars()
        parameters = [
            f"{c_type(kind) if kind else 'char'} *__restrict {name}" for name, kind in pointers.items()
        ]
        parameters += [f"{self._declared(each)} {variable_name(each)}" for each in scalars]
        arguments = [
            f"({c_type(kind) if kind else 'char'} *){self._arrays[name].base}_at"
            for name, kind in pointers.items()
        ]
        arguments += map(variable_name, scalars)
        if self._nest.outputs:
            parameters, arguments = [*parameters, "ctcc_slot *ctcc_slots"], [*arguments, "ctcc_slots"]
        writer = Scalars(self._helpers, {name: (name, kind) for name, kind in pointers.items()})
        lines, calls = [], []
        for version, name, target in zip(
            self._rewritten.versions, ("avx2", "avx512"), (AVX2_TARGET, AVX512_TARGET), strict=False
        ):
            head = f"static __attribute__((noinline)) void {_ENTRY}_{name}({', '.join(parameters) or 'void'})"
            lines += [target, head, *braced("", self._version(version, scalars, writer)), ""]
            calls.append(f"{_ENTRY}_{name}({', '.join(arguments)});")
        run = (
            calls
            if len(calls) == 1
            else ["if (ctcc_cpu() > 2)", *indented(calls[1:]), "else", *indented(calls[:1])]
        )
        return [
            *lines,
            f"{linkage} int {_ENTRY}(void *ctcc_given)",
            *braced("", [*self._guard(scalars), *run, "return 1;"]),
        ]

    def _array_types(self) -> dict[str, Type | None]:
        """None for an array of several."""
        found: dict[str, Type | None] = {}
        for element, _ in elements(self._nest.body):
            kind = element.type if element.row is None else POINTER
            found[element.array] = kind if found.get(element.array, kind) == kind else None
        return found

    def _scalars(self) -> list[Var]:
        used = mentioned(self._nest.body) | {each.name for each in self._nest.outputs}
        return [
            each
            for each in (*(each.variable for each in self._nest.inputs), *self._defined)
            if each.name in used
        ]

    def _declared(self, variable: Var) -> str:
        is_parameter = variable.type.kind in ("signed", "unsigned") and variable not in self._changed
        return c_type(LONG if is_parameter else variable.type)

    def _version(self, version: Nest, given: list[Var], writer: Scalars) -> Lines:
        body = block_lines(version.body, writer, [])
        words = set(re.findall(r"\w+", "\n".join(body)))
        held = {variable for loop in loops(version.body) for variable, _ in (*loop.held, *loop.carried)}
        own = sorted(assigned(version.body) - held - set(given), key=lambda each: each.name)
        lines = [
            f"{c_type(each.type)} {variable_name(each)} = 0;" for each in own if variable_name(each) in words
        ]
        lines.append(f"long {', '.join(dict.fromkeys(loop.counter for loop in loops(version.body)))};")
        lines += ["int ctcc_negative = 0;"] * ("ctcc_negative" in words) + body
        if "ctcc_negative" in words and self._rewritten.sets_errno and not self._helpers.calls_by_name:
            root = self._helpers.library("sqrt", DOUBLE)
            lines += [f"if (ctcc_negative && {root})", f"    {root}(-1); /* sets errno */"]
        elif "ctcc_negative" in words and self._rewritten.sets_errno:
            lines += braced(
                "if (ctcc_negative)",
                [
                    "volatile double ctcc_sets_errno = -1;",
                    "ctcc_sets_errno = __builtin_sqrt(ctcc_sets_errno);",
                ],
            )
        for slot, each in enumerate(each.variable for each in self._nest.inputs):
            if each in self._nest.outputs:
                lines.append(
                    f"ctcc_slots[{slot}].{slot_member(each.type)} = {'(void *)' * (each.type == POINTER)}{variable_name(each)};"
                )
        return lines

    def _guard(self, handed_on: list[Var]) -> Lines:
        calls = sorted(
            {(each.function, each.type.size) for each in self._operations if each.operator == CALL}
        )
        missing = [
            f"!{self._helpers.library(name, Type('float', size))}"
            for name, size in calls
            if not self._helpers.calls_by_name
        ]
        tests = _unless(
            [
                "ctcc_cpu() < 2",
                *missing,
                *(test for each in self._nest.inputs for test in self._too_large(each.variable)),
            ]
        )
        failures: list[str] = []
        for check in self._rewritten.checks:
            if isinstance(check, Require | Apart):
                failures.append(self._failure(check))
                continue
            tests += [*_unless(failures), *self._definition(check)]
            failures = self._too_large(check.variable) if isinstance(check, Define) else []
        tests += _unless(failures)
        words = {*re.findall(r"\w+", "\n".join(tests)), *map(variable_name, handed_on)}
        words |= {f"{self._arrays[name].base}_at" for name in self._array_types()}
        lines = ["ctcc_slot *ctcc_slots = (ctcc_slot *)ctcc_given;"]
        for slot, each in enumerate(each.variable for each in self._nest.inputs):
            kind = self._declared(each)
            value = f"{f'({kind})' * (not each.type.is_float and kind != 'long')}ctcc_slots[{slot}].{slot_member(each.type)}"
            lines += [f"{kind} {variable_name(each)} = {value};"] * (variable_name(each) in words)
        return [*lines, *tests]

    def _too_large(self, variable: Var) -> list[str]:
        limit = 1 << self._bits
        can_exceed = variable.type.kind in ("signed", "unsigned") and variable.type.limits[1] > limit
        if not (can_exceed and variable.name in self._limited):
            return []
        return [f"{variable.name} > 1L << {self._bits} || {variable.name} < -(1L << {self._bits})"]

    def _failure(self, check: Require | Apart) -> str:
        if isinstance(check, Require):
            owed = Polynomial({term: -factor for term, factor in check.value.terms.items() if factor < 0})
            return f"{(check.value + owed).text()} < {owed.text()}"
        one, other = check.first, check.second
        if one.rows or other.rows:
            return f"!ctcc_rows_apart(&{one.name}, &{other.name})"
        return f"{one.name}_start < {other.name}_end && {other.name}_start < {one.name}_end"

    def _definition(self, check: Define | Inspect | Extent) -> Lines:
        if isinstance(check, Define):
            return [
                f"{c_type(check.variable.type)} {variable_name(check.variable)} = {self._in_guard.text(check.value)};"
            ]
        if isinstance(check, Inspect):
            return self._inspection(check)
        pairs = [
            each
            for each in self._rewritten.checks
            if isinstance(each, Apart) and check in (each.first, each.second)
        ]
        (low, high), name, base = _ends(check.span), check.name, f"{check.base}_at"
        if check.rows:
            first, last = _ends(check.rows)
            count = f"({last} - {closed(first)} - {POINTER.size}) / {check.step} + 1"
            return [
                f"ctcc_rows {name} = {{{base} + {closed(first)}, {check.step}, {count}, {low}, {high}, 0, 0}};",
                f"ctcc_survey(&{name});",
            ]
        lines = [
            f"unsigned long {name}_start = {base} + {closed(low)}, {name}_end = {base} + {closed(high)};"
        ] * bool(pairs)
        if any(each.first.rows or each.second.rows for each in pairs):
            lines.append(
                f"ctcc_rows {name} = {{0, 0, 1, (long){name}_start, (long){name}_end, {name}_start, {name}_end}};"
            )
        return lines

    def _inspection(self, check: Inspect) -> Lines:
        assert check.element.indirect
        low, high = f"{check.name}_low", f"{check.name}_high"
        lines = [f"long ctcc_offset = {self._in_guard.text(check.element.indirect)};"]
        lines += [f"{low} = ctcc_min({low}, ctcc_offset);", f"{high} = ctcc_max({high}, ctcc_offset);"]
        for loop in reversed(check.path):
            name = loop.counter
            lines = braced(
                f"for ({name} = {loop.start.text()}; {name} < {loop.stop.text()}; {name}++)", lines
            )
        return [
            f"long {low} = __LONG_MAX__, {high} = -__LONG_MAX__;",
            *braced("", [*(f"long {loop.counter};" for loop in check.path), *lines]),
        ]


def _unless(failures: list[str]) -> Lines:
    return [line for failure in failures for line in (f"if ({failure})", f"    {_LEAVE}")]


def _ends(span: Span) -> tuple[str, str]:
    low = reduce(lambda one, other: f"ctcc_min({one}, {other})", (each.text() for each in span.lows))
    return low, reduce(lambda one, other: f"ctcc_max({one}, {other})", (each.text() for each in span.highs))

"""The C for a rewritten nest: an entry point that tests the guard, and a function for each kind of CPU.

It names nothing of the user's program, and needs no header or library.
"""

from __future__ import annotations

import re
from functools import cache
from hashlib import blake2b
from pathlib import Path

from msgspec import Struct

from ctcc.loops.arrays import Layout
from ctcc.loops.emit.guard import GuardWriter
from ctcc.loops.emit.helpers import Helpers, c_type
from ctcc.loops.emit.scalar import Scalars, variable_name
from ctcc.loops.emit.statements import Lines, block_lines, braced, indented
from ctcc.loops.guard import (
    Check,
    Define,
)
from ctcc.loops.ir import BUFFER, BUFFER_BYTES, CACHE, DOUBLE, FLOAT, LONG, POINTER, Nest, Type, Var
from ctcc.loops.polynomial import Polynomial
from ctcc.loops.scalars import assigned
from ctcc.loops.transforms.vectorise import AVX512
from ctcc.loops.walk import elements, loops, mentioned

_ENTRY, RUN = "ctcc_nest_", "_run"


class Version(Struct, frozen=True):
    nest: Nest
    is_wide: bool = False  # for AVX-512
    is_large: bool = False


class Rewritten(Struct, frozen=True):
    """`nest` is as it was before its schedule. The large versions run where `large_if` are all at least 0."""

    nest: Nest
    layout: Layout
    checks: tuple[Check, ...]
    versions: tuple[Version, ...]
    large_if: tuple[Polynomial, ...]
    sets_errno: bool
    is_shared: bool  # The entry point then only tests, and each thread calls its RUN.


def slot(number: int, kind: Type) -> str:
    """Where the call hands a value over, and takes it back."""
    member = {DOUBLE: "double", FLOAT: "float", POINTER: "pointer"}.get(kind, "long")
    return f"ctcc_slots[{number}].ctcc_{member}"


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
        "cache": CACHE in body,
        "buffer": BUFFER in body,
    }
    shared = [
        runtime()[name].replace("BUFFER_BYTES", f"{BUFFER_BYTES}L")
        for name, is_needed in needed.items()
        if is_needed
    ]
    return "\n\n".join(filter(None, [*shared, "\n".join(helpers.definitions.values()).strip(), body])) + "\n"


def nest_text(rewritten: Rewritten, helpers: Helpers, linkage: str) -> tuple[str, str]:
    """The entry point's name, which follows from the code, and the code."""
    text = "\n".join(_Writer(rewritten, helpers).lines(linkage))
    name = _ENTRY + blake2b(text.encode(), digest_size=8).hexdigest()
    return name, text.replace(_ENTRY, name)


def _array_types(nest: Nest) -> dict[str, Type | None]:
    """None for an array of several."""
    found: dict[str, Type | None] = {}
    for element, _ in elements(nest.body):
        kind = element.type if element.row is None else POINTER
        found[element.array] = kind if found.get(element.array, kind) == kind else None
    return found


def _by_cpu(usual: str, wide: str = "") -> Lines:
    return ["if (ctcc_cpu() > 2)", *indented([wide]), "else", *indented([usual])] if wide else [usual]


def _with_cache(lines: Lines) -> Lines:
    return [f"long {CACHE} = ctcc_second_level();"] * any(CACHE in line for line in lines) + lines


class _Writer:
    def __init__(self, rewritten: Rewritten, helpers: Helpers) -> None:
        self._rewritten, self._helpers, self._nest = rewritten, helpers, rewritten.nest
        self._arrays = rewritten.layout.arrays
        self._changed = assigned(self._nest.body)
        self._defined = [check.variable for check in rewritten.checks if isinstance(check, Define)]

    def lines(self, linkage: str) -> Lines:
        lines: Lines = []
        calls: dict[bool, Lines] = {False: [], True: []}
        for version in self._rewritten.versions:
            function, call = self._function(version)
            lines += function
            calls[version.is_large].append(call)
        run = _by_cpu(*calls[False])
        if calls[True]:
            large = _by_cpu(*calls[True])
            tests = [f"{each.text()} >= 0" for each in self._rewritten.large_if]
            if packs := any(BUFFER in line for line in large):
                tests, large = [*tests, f"({BUFFER} = ctcc_borrow())"], [*large, f"ctcc_give_back({BUFFER});"]
            choice = braced(f"if ({' && '.join(tests) or 1})", large)[:-1] + braced("} else", run)
            run = [*[f"void *{BUFFER};"] * packs, *choice]
        guard = GuardWriter(self._nest, self._rewritten.layout, self._rewritten.checks, self._helpers)
        if self._rewritten.is_shared:
            entries = {"": _with_cache(guard.lines()), RUN: _with_cache([*guard.definitions(), *run])}
        else:
            entries = {"": _with_cache([*guard.lines(), *run])}
        for suffix, body in entries.items():
            lines.append(f"{linkage} int {_ENTRY}{suffix}(void *ctcc_given)")
            lines += braced("", [*self._inputs_of(body), *body, "return 1;"])
        return lines

    def _function(self, version: Version) -> tuple[Lines, str]:
        """And its call."""
        pointers, scalars = _array_types(self._nest), self._scalars()
        pointers |= {name: kind for name, kind in _array_types(version.nest).items() if name == BUFFER}
        parameters = [
            f"{c_type(kind) if kind else 'char'} *__restrict {name}" for name, kind in pointers.items()
        ]
        parameters += [f"{self._declared(each)} {variable_name(each)}" for each in scalars]
        addresses = {name: f"{each.base}_at" for name, each in self._arrays.items()} | {BUFFER: BUFFER}
        arguments = [
            f"({c_type(kind) if kind else 'char'} *){addresses[name]}" for name, kind in pointers.items()
        ]
        arguments += map(variable_name, scalars)
        if self._nest.outputs:
            parameters, arguments = [*parameters, "ctcc_slot *ctcc_slots"], [*arguments, "ctcc_slots"]
        writer = Scalars(self._helpers, {name: (name, kind) for name, kind in pointers.items()})
        name = f"{_ENTRY}_{'wide' if version.is_wide else 'vectors'}{'_large' * version.is_large}"
        head = f"static __attribute__((noinline)) void {name}({', '.join(parameters) or 'void'})"
        body = braced("", _with_cache(self._version(version.nest, scalars, writer)))
        target = self._helpers.instructions.target(AVX512 * version.is_wide)
        return [target, head, *body, ""], f"{name}({', '.join(arguments)});"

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
        lines += self._setting_errno() if "ctcc_negative" in words and self._rewritten.sets_errno else []
        for number, each in enumerate(each.variable for each in self._nest.inputs):
            value = "(void *)" * (each.type == POINTER) + variable_name(each)
            lines += [f"{slot(number, each.type)} = {value};"] * (each in self._nest.outputs)
        return lines

    def _setting_errno(self) -> Lines:
        root = self._helpers.library("sqrt", DOUBLE)
        if self._helpers.calls_by_name:
            return braced("if (ctcc_negative)", ["volatile double ctcc_x = -1;", f"ctcc_x = {root}(ctcc_x);"])
        return [f"if (ctcc_negative && {root})", f"    {root}(-1);"]

    def _inputs_of(self, body: Lines) -> Lines:
        words = set(re.findall(r"\w+", "\n".join(body)))
        lines = ["ctcc_slot *ctcc_slots = (ctcc_slot *)ctcc_given;"]
        for number, each in enumerate(each.variable for each in self._nest.inputs):
            kind = self._declared(each)
            value = f"({kind})" * (not each.type.is_float and kind != "long") + slot(number, each.type)
            lines += [f"{kind} {variable_name(each)} = {value};"] * (variable_name(each) in words)
        return lines

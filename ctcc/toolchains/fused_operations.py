"""Which additions gcc fuses with a product, from the code that its optimiser leaves of a preprocessed unit.

It decides late, for each copy of a statement: a vector body may be unfused and its remainder fused.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate

from ctcc.process_tree import run_tree
from ctcc.toolchains.compiler import Compiler, without_dependency_variables

# "plain" or "unknown"; or for a fused addition, the rounded products that are its factors, and its term.
Form = str | tuple[frozenset[int], int | None]

_MARKER = re.compile(rb'^# \d+ ".*"((?: \d)*)$', re.MULTILINE)
_FUNCTION = re.compile(r"^;; Function .*\n", re.MULTILINE)
_LOCATION = re.compile(r"\[(\w+):(\d+):(\d+)[^]]*\] ")
_DECLARATION = re.compile(r"^  ([^=\[\n]+) ([\w.$]+);$", re.MULTILINE)
_WHOLE_NUMBER = re.compile(
    r"\b(int|long|short|char|s?sizetype|size_t|_Bool|bool|\w*int\d+_t|ptrdiff_t)\b|signed|[*&]"
)
_ASSIGNMENT = re.compile(r"  (\S+) = (?:\S+ ([-+*]) \S+|\.(\w+) \((.*)\));")
_COPY = re.compile(r"  (\S+) = (?:-|\{)?([\w.$]+)(?:, .*\})?;")
_ADDITION = re.compile(rb"(?<!\breturn)(?<=[\w)\].+-])(?:\s|#[^\n]*)*\Z")
_FUSING = re.compile(r"(COND_)?FN?M[AS]")
_OTHER_ARITHMETIC = re.compile(r"ADD|SUB|MUL|PLUS|FN?M[AS]")
# What differs between two compiles of one function.
_INCIDENTAL = re.compile(
    r"(?<=[A-Za-z_])\w*\.\d+|\[(local count|count|\d+\.\d+%)[^]]*\]|^Removing.*\n", re.MULTILINE
)


class FusedOperations:
    """Operators and loops are known by their offsets in the text."""

    def __init__(self, dump: str, text: bytes) -> None:
        self._text = text
        self._starts = [0, 0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]
        self._forms: dict[int, set[Form]] = defaultdict(set)
        self.products: set[int] = set()  # that are rounded somewhere
        functions = [(each, *self._read(each)) for each in _FUNCTION.split(dump)[1:]]
        mixed = {offset for offset, forms in self._forms.items() if len(forms) > 1 or "unknown" in forms}
        self.forms = {
            offset: min(forms, key=str) for offset, forms in self._forms.items() if offset not in mixed
        }
        # Their rounding rests on how they are compiled, so they must stay just as they are.
        delicate = [code for code, offsets, is_clear in functions if not is_clear or offsets & mixed]
        self._delicate_code = {_INCIDENTAL.sub("", code) for code in delicate}
        self._delicate_lines = {int(each[1]) for code in delicate for each in _LOCATION.findall(code)}

    def is_delicate(self, loop: int) -> bool:
        return self._text.count(b"\n", 0, loop) + 1 in self._delicate_lines

    def rounds_as(self, other: FusedOperations) -> bool:
        def fused(each: FusedOperations) -> dict[int, Form]:
            return {offset: form for offset, form in each.forms.items() if form != "plain"}

        return fused(self) == fused(other) and self._delicate_code == other._delicate_code

    def _read(self, code: str) -> tuple[set[int], bool]:
        """The function's additions, and whether all its floating-point arithmetic says where it is from."""
        types = {name: kind for kind, name in _DECLARATION.findall(code)}
        found, copies, is_clear = [], {}, True
        for line in code.splitlines():
            if copy := _COPY.fullmatch(bare := _LOCATION.sub("", line)):
                copies[copy[1]] = copy[2]
            if not (statement := _ASSIGNMENT.fullmatch(bare)):
                continue
            name, operator, function, arguments = statement.groups()
            is_whole = _WHOLE_NUMBER.search(types.get(name) or types.get(name.rpartition("_")[0], ""))
            if is_whole or not (operator or _OTHER_ARITHMETIC.search(function)):
                continue
            if (place := _LOCATION.match(line, 2)) and place[1] == "unit":
                found.append(
                    (self._starts[int(place[2])] + int(place[3]) - 1, name, operator, function, arguments)
                )
            elif not (place and place[1] == "call"):
                is_clear = False
        products = {name: offset for offset, name, operator, _, _ in found if operator == "*"}
        self.products.update(products.values())
        # A vector of one value, or its negative, stands for the product too.
        for name, source in [*copies.items()] * 2:
            products |= {name: products[source]} if source in products else {}
        additions = {each for each in found if each[2] != "*"}
        for offset, _, operator, function, arguments in additions:
            form: Form = "plain" if operator else "unknown"
            # One that has swallowed a negation has that operator's place, and gives zeros another sign.
            if function and (fusing := _FUSING.fullmatch(function)) and self._is_addition(offset):
                *factors, term = map(products.get, arguments.split(", ")[bool(fusing[1]) :][:3])
                form = frozenset(filter(None, factors)), term
            self._forms[offset].add(form)
        return {offset for offset, *_ in additions}, is_clear

    def _is_addition(self, offset: int) -> bool:
        is_sign = self._text[offset : offset + 1] in (b"+", b"-")
        return is_sign and bool(_ADDITION.search(self._text, max(offset - 400, 0), offset))


def fused_operations(
    compiler: Compiler, options: list[str], language: str, text: bytes, insertions: Mapping[int, bytes]
) -> FusedOperations | None:
    """With the insertions at their offsets, where they move nothing else."""
    pieces, done, line = [], 0, 1
    edits = {each.start(): each for each in _MARKER.finditer(text)}
    for offset in sorted({*edits, *insertions}):
        pieces.append(text[done:offset])
        line, done = line + text.count(b"\n", done, offset), offset
        if offset in insertions:
            column = offset - text.rfind(b"\n", 0, offset) - 1
            pieces.append(b'\n# 1 "call"\n%s\n# %d "unit"\n%s' % (insertions[offset], line, b" " * column))
        if marker := edits.get(offset):
            # Flags 3 and 4 keep a system header's leniency.
            pieces.append(b'# %d "unit"%s' % (line + 1, marker[1].replace(b" 1", b"").replace(b" 2", b"")))
            done = marker.end()
    kind = "c++-cpp-output" if language == "c++" else "cpp-output"
    argv = [compiler.command[0], *options, "-w", "-S", "-g0", "-fdump-tree-optimized-lineno=stdout"]
    argv += ["-o", "/dev/null", "-x", kind, "-"]
    ran = run_tree(argv, without_dependency_variables(), b"".join([*pieces, text[done:]]))
    return None if ran.returncode else FusedOperations(ran.stdout.decode(errors="replace"), text)

"""Splits a unit into its functions and the declarations around them, by matching braces.

Most of a preprocessed file is declarations from headers. Finding the functions without parsing
leaves tree-sitter only those that have loops.
"""

from __future__ import annotations

import re

from ctcc.program.lexical import closing_parenthesis, pieces, words
from ctcc.program.limits import MAX_BRACE_DEPTH, MAX_FUNCTIONS, MAX_SCOPE_DEPTH, check_limit

_ANNOTATIONS = (b"__attribute__", b"__declspec", b"alignas", b"_Alignas", b"decltype", b"__typeof__")
_RECORDS = {b"struct", b"class", b"union"}
_DISCARDABLE = {b"static", b"inline", b"__inline", b"__inline__", b"template", b"constexpr"}
_ALWAYS_EMITTED = {b"constructor", b"destructor", b"used"}
_CALLED_IMPLICITLY = {b"operator", b"virtual", b"override"}
_MAX_HEAD_BYTES = 4096


class FunctionSpan:
    """A definition whose body is `masked[start:end]`."""

    __slots__ = ("end", "exported", "head", "name", "named_by", "parameters", "start")

    def __init__(self, head: bytes, start: int, end: int, scope: bytes | None) -> None:
        self.head, self.start, self.end = head, start, end
        self.name, self.parameters = _signature(head)
        specifiers = set(words(head[: head.find(self.name + b"(")] if b"static" in self.parameters else head))
        self.exported = bool(specifiers & _ALWAYS_EMITTED) or (
            scope is None and not specifiers & _DISCARDABLE
        )
        # Operators and virtual methods run without being named, so their class stands for them.
        self.named_by = scope if scope and specifiers & _CALLED_IMPLICITLY else self.name

    def has_attribute(self, name: bytes) -> bool:
        return b"((%s))" % name in self.head

    def runs_on_gpu(self) -> bool:
        return self.has_attribute(b"global") or self.has_attribute(b"device")


class Outline:
    """`functions` are those that can run; `declarations` is the text outside bodies and initialisers."""

    __slots__ = ("declarations", "functions")

    def __init__(self, masked: bytes) -> None:
        functions, between, initialisers = _split(masked)
        self.declarations = b";".join(between)
        initialisers += re.findall(rb"=[^;]*|template\s+\w[^;]*", self.declarations)
        self.functions = _reachable(functions, masked, b" ".join(initialisers))


def _split(masked: bytes) -> tuple[list[FunctionSpan], list[bytes], list[bytes]]:
    functions: list[FunctionSpan] = []
    between, initialisers = [], []
    # Open classes and namespaces: where each ends, and its name (None where functions are exported).
    scopes: list[tuple[int, bytes | None]] = [(len(masked) + 1, None)]
    position = search_from = 0
    while (opening := masked.find(b"{", search_from)) >= 0:
        while scopes[-1][0] <= opening:
            scopes.pop()
        end = _block_end(masked, opening)
        head = _head(masked, position, opening)
        kind = _block_kind(head, masked[end : end + 200].lstrip()[:1])
        if kind == "part of head":
            search_from = end
            continue
        if kind == "function":
            functions.append(FunctionSpan(head, opening, end, scopes[-1][1]))
            check_limit(len(functions), MAX_FUNCTIONS, "functions")
        elif kind == "initialiser":
            initialisers.append(masked[opening:end])
        else:
            scopes.append((end, _scope_name(head, scopes[-1][1])))
            check_limit(len(scopes) - 1, MAX_SCOPE_DEPTH, "levels of classes and namespaces")
            end = opening + 1
        between.append(masked[position : opening - len(head) * (kind == "function")])
        position = search_from = end
    between.append(masked[position:])
    return functions, between, initialisers


def _block_end(masked: bytes, opening: int) -> int:
    depth, position = 0, opening
    while (closing := masked.find(b"}", position)) >= 0:
        depth += masked.count(b"{", position, closing) - 1
        position = closing + 1
        if depth == 0:
            return position
        if depth >= MAX_BRACE_DEPTH:
            check_limit(depth + 1, MAX_BRACE_DEPTH, "levels of braces")
    return len(masked)


def _head(masked: bytes, position: int, opening: int) -> bytes:
    """The text that introduces a block, from the end of the declaration before it."""
    before = masked[max(position, opening - _MAX_HEAD_BYTES) : opening]
    head = before[before.rfind(b";") + 1 :]
    if head.strip():
        return head.lstrip(b"} \n")
    # An old-style definition, `int f(a) int a; {`, has semicolons in its head.
    old_style = re.search(rb"(?:^|;)([^;()]*\([\w\s,]*\)\s*\w[^()]*)$", before)
    return old_style[1] if old_style else head


def _block_kind(head: bytes, following: bytes) -> str:
    if head.count(b"(") > head.count(b")"):
        return "part of head"  # a default argument
    plain = _without_annotations(head).rstrip()
    before_parameters, parenthesis, _ = plain.partition(b"(")
    if b"=" in before_parameters and b"operator" not in plain and b"template" not in plain:
        is_lambda = parenthesis and before_parameters.rstrip().endswith(b"]")
        return "function" if is_lambda else "initialiser"
    if parenthesis:
        return "part of head" if following in (b",", b"{") else "function"  # `A() : x{1}, y{2} {`
    names = set(words(plain))
    opens_scope = names & _RECORDS or b"namespace" in names or plain.endswith(b'""')
    return "scope" if opens_scope and not plain.endswith(b"=") else "initialiser"


def _without_annotations(head: bytes) -> bytes:
    for annotation in _ANNOTATIONS:
        while (start := head.find(annotation)) >= 0:
            head = head[:start] + head[closing_parenthesis(head, start) + 1 :]
    return head


def _signature(head: bytes) -> tuple[bytes, bytes]:
    """The function's name, and its parameter list without the parentheses."""
    plain = _without_annotations(head).replace(b"operator()", b"operator")
    opening = plain.find(b"(")
    closing = closing_parenthesis(plain, opening)
    before, inside, after = plain[:opening].rstrip(), plain[opening + 1 : closing], plain[closing + 1 :]
    if after.lstrip().startswith(b"("):  # `int (name)(int a)` or `int (*name(int a))(void)`
        before, nested, rest = inside.partition(b"(")
        inside = rest.rpartition(b")")[0] if nested else after[after.find(b"(") + 1 : after.rfind(b")")]
    elif b";" in after:
        inside = after.strip(b"; \n").replace(b";", b",")
    names = words(before[: before.rfind(b"<")] if before.endswith(b">") else before) or [b""]
    return (b"operator" if b"operator" in words(before) else names[-1]), inside


def _scope_name(head: bytes, outer: bytes | None) -> bytes | None:
    plain = _without_annotations(head)
    names = [name for name in words(plain) if name != b"final"]
    for index in reversed(range(len(names) - 1)):
        if names[index] in _RECORDS:
            return names[index + 1]
    is_anonymous = bool(names) and (names[-1] == b"namespace" or names[-1] in _RECORDS)
    return b"" if is_anonymous else outer


def _reachable(functions: list[FunctionSpan], masked: bytes, initialisers: bytes) -> list[FunctionSpan]:
    """Exported functions, and those that they or an initialiser name, directly or not."""
    waiting: dict[bytes, list[FunctionSpan]] = {}
    reached = [function for function in functions if function.exported]
    for function in functions:
        if not function.exported:
            waiting.setdefault(function.named_by, []).append(function)

    def follow(text: bytes) -> None:
        for piece in pieces(text) if waiting else ():
            for name in waiting.keys() & words(piece):
                reached.extend(waiting.pop(name))

    follow(initialisers)
    for function in reached:
        follow(function.head + masked[function.start : function.end])
    return sorted(reached, key=lambda function: function.start)

"""Finds arrays that one thread initialises and parallel loops then share out.

Linux puts a page on the NUMA node of the thread that first writes it, so such an array lies on one node.
An array is followed by name through the calls within a unit, and through pointers declared from it.
"""

import math
import os
import re
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from ctcc.program.grammar import new_parser, parse_in_time
from ctcc.program.indices import field as part
from ctcc.program.indices import symbol, unwrapped
from ctcc.program.lexical import words
from ctcc.program.outline import FunctionSpan, Outline
from ctcc.program.pragmas import loop_pragmas
from ctcc.program.source import Preprocessed, file_name
from ctcc.program.syntax import NODE_ROLES

_FILLERS = {b"memset", b"memcpy", b"memmove", b"bzero", b"fread", b"fill", b"fill_n", b"iota", b"generate"}
_FILLING_METHODS = {b"resize", b"assign"}
_ALLOCATES = re.compile(rb"alloc|\bnew\b")
_SHARING = {b"for", b"loop", b"taskloop"}
_THREAD_NUMBER = b"omp_get_thread_num"
_ALONE = {b"single", b"master", b"masked"}
_FEWEST_ELEMENTS = 4096  # a smaller array is a few pages, and lives in the caches
_MOST_CALL_DEPTH = 40


@dataclass(frozen=True)
class SerialFirstTouch:
    array: str
    initialised: tuple[str, int]  # file and line
    used: tuple[str, int]


@dataclass(frozen=True)
class _History:
    """Offsets in the source. `used` is a parallel loop's use, after the first write if there is one."""

    written: int | None = None
    serially: bool = False
    used: int | None = None
    indexed: int | None = None  # any use, which counts as parallel if a parallel loop calls the function


@dataclass(frozen=True)
class _Context:
    parallel: bool = False
    single: bool = False  # one thread of a parallel region
    looping: bool = False


@dataclass
class _Body:
    """A function as far as it has been read."""

    text: bytes
    shift: int
    varying: set[bytes]  # names whose values differ between threads
    parameters: list[bytes] = field(default_factory=list)
    arrays: dict[bytes, _History] = field(default_factory=dict)
    locals: set[bytes] = field(default_factory=set)
    aliases: dict[bytes, bytes] = field(default_factory=dict)

    def varies(self, node: Node) -> bool:
        return not self.varying.isdisjoint(words(self.text[node.start_byte : node.end_byte]))

    def array_in(self, node: Node) -> bytes:
        """The array that an expression points into, as `a` or `grid.cells`; empty if it is none."""
        members: list[bytes] = []
        while (node := unwrapped(node)).type != "identifier" and node.named_children:
            if node.type == "subscript_expression":
                members.clear()
            elif node.type == "field_expression":
                members.insert(0, symbol(part(node, "field"), self.text))
            elif node.type == "call_expression" and part(node, "function").type == "field_expression":
                node = part(node, "function")  # v.data()
            elif node.type not in ("binary_expression", "pointer_expression"):
                return b""
            node = node.named_children[0]
        name = symbol(node, self.text) if node.type == "identifier" else b""
        return name and b".".join([self.aliases.get(name, name), *members])

    def then(self, array: bytes, later: _History) -> None:
        known = self.arrays.get(array, _History())
        first = later if known.written is None and later.written is not None else known
        used = first.used or later.used
        if array:
            self.arrays[array] = replace(first, used=used, indexed=known.indexed or later.indexed)


def find_serial_first_touches(source: Preprocessed, language: str) -> list[SerialFirstTouch]:
    """In source order. Raises TooLarge past the limits of ctcc.program.limits."""
    source.check_size()
    reader = _FirstTouchReader(source, language)
    if not any(b"omp" in pragma for pragma in reader.pragmas.values()):
        return []
    bodies = {name: reader.body_of(name) for name in reader.functions}
    small = _small_arrays(source.masked)
    found = {
        (history.written, history.used): array
        for name, body in bodies.items()
        for array, history in (body.arrays.items() if body else ())
        # What a called function does to its caller's arrays may not be their first touch.
        if body and (name not in reader.called or array.partition(b".")[0] in body.locals)
        if history.serially and history.written and history.used and array.rpartition(b".")[2] not in small
    }

    def place(offset: int) -> tuple[str, int]:
        segment, line = source.place(offset)
        return file_name(segment.name), line

    return [
        SerialFirstTouch(os.fsdecode(array), place(written), place(used))
        for (written, used), array in sorted(found.items())
    ]


def _small_arrays(masked: bytes) -> set[bytes]:
    declared = re.findall(rb"\b(?!return|else)\w+\s+(\w+)((?:\[[ (]*\d{1,9}[ )]*\])+)\s*[;,=]", masked)
    return {name for name, sizes in declared if math.prod(map(int, words(sizes))) < _FEWEST_ELEMENTS}


class _FirstTouchReader:
    def __init__(self, source: Preprocessed, language: str) -> None:
        self._masked, self._parser = source.masked, new_parser(language)
        self.pragmas = loop_pragmas(source)
        self.functions: dict[bytes, FunctionSpan] = {
            each.name: each for each in Outline(source.masked).functions
        }
        self._thread_numbers = {_THREAD_NUMBER} | {
            name
            for name, each in self.functions.items()
            if _THREAD_NUMBER in source.masked[each.start : each.end]
        }
        self.called: set[bytes] = set()
        self._bodies: dict[bytes, _Body | None] = {}  # None while it is being read
        self._depth = 0

    def body_of(self, name: bytes) -> _Body | None:
        if name in self.functions and name not in self._bodies and self._depth < _MOST_CALL_DEPTH:
            self._bodies[name] = None
            self._depth += 1
            self._bodies[name] = self._read(self.functions[name])
            self._depth -= 1
        return self._bodies.get(name)

    def _read(self, function: FunctionSpan) -> _Body:
        head = b"void f(%s)" % function.parameters
        text = head + self._masked[function.start : function.end]
        body = _Body(text, function.start - len(head), set(self._thread_numbers))
        pending = [(parse_in_time(self._parser, body.text), _Context())]
        while pending:
            node, context = pending.pop()
            if node.type.endswith("_statement"):
                context = self._enter(node, context, body)
            if node.type.endswith("parameter_declaration"):
                body.parameters += [_declared_name(node, body.text)] if node.start_byte < len(head) else []
                continue
            if node.type == "call_expression":
                self._call(node, context, body)
            elif node.type == "declaration":
                _declare(node, context, body)
            elif node.type == "assignment_expression":
                _assign(node, context, body)
            elif node.type == "subscript_expression":
                offset = node.start_byte + body.shift
                is_shared_out = context.parallel and body.varies(node)
                body.then(
                    body.array_in(node), _History(used=offset if is_shared_out else None, indexed=offset)
                )
            pending += [(child, context) for child in reversed(node.named_children)]
        return body

    def _enter(self, node: Node, context: _Context, body: _Body) -> _Context:
        pragma = self.pragmas.get(node.start_byte + body.shift, [])
        clauses = set(pragma) if b"omp" in pragma else set()
        is_loop = NODE_ROLES.get(node.type) == "loop"
        context = _Context(single=True) if clauses & _ALONE else context
        if start := node.child_by_field_name("initializer"):
            counter = words(body.text[start.start_byte : start.end_byte].partition(b"=")[0])[-1:]
            body.varying.difference_update(counter)
            # Each of the tasks that a loop creates has its own value of the counter.
            if clauses & _SHARING or context.single:
                body.varying.update(counter)
        if clauses & {b"task", *_SHARING} or (b"parallel" in clauses and not clauses & _ALONE):
            return _Context(parallel=True, looping=is_loop)
        return replace(context, looping=is_loop or context.looping)

    def _call(self, node: Node, context: _Context, body: _Body) -> None:
        callee, arguments = part(node, "function"), part(node, "arguments").named_children
        name = (words(symbol(callee, body.text).partition(b"<")[0]) or [b""])[-1].removeprefix(b"__builtin_")
        filled = _History(node.start_byte + body.shift, not context.parallel)
        if name in _FILLING_METHODS and callee.type == "field_expression":
            body.then(body.array_in(part(callee, "argument")), filled)
        elif name in _FILLERS and arguments:
            body.then(body.array_in(arguments[0]), filled)
        elif called := self.body_of(name):
            self.called.add(name)
            passed = dict(zip(called.parameters, map(body.array_in, arguments), strict=False))
            is_shared_out = context.parallel and body.varies(node)
            for array, history in called.arrays.items():
                root, dot, members = array.partition(b".")
                if root not in called.locals and (outside := passed.get(root, root)):
                    used = history.used or (history.indexed if is_shared_out else None)
                    serially = history.serially and not context.parallel
                    body.then(outside + dot + members, replace(history, serially=serially, used=used))


def _declared_name(node: Node, text: bytes) -> bytes:
    while node.type != "identifier" and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return symbol(node, text)


def _declare(node: Node, context: _Context, body: _Body) -> None:
    is_vector = b"vector<" in symbol(part(node, "type"), body.text)
    for declarator in node.children_by_field_name("declarator"):
        name, value = _declared_name(declarator, body.text), declarator.child_by_field_name("value")
        body.locals.add(name)
        body.aliases.pop(name, None)
        if value and context.parallel and body.varies(value):
            body.varying.add(name)
        if body.text.startswith((b"*", b"&"), declarator.start_byte):
            if value and (array := body.array_in(value)):
                body.aliases[name] = array
        # `std::vector<double> v(n)` writes every element, and can also be read as a function's declaration.
        elif is_vector and b"(" in symbol(declarator, body.text).partition(b"=")[0]:
            body.then(name, _History(declarator.start_byte + body.shift, not context.parallel))


def _assign(node: Node, context: _Context, body: _Body) -> None:
    target, value = part(node, "left"), part(node, "right")
    if target.type == "identifier":
        if context.parallel and body.varies(value):
            body.varying.add(symbol(target, body.text))
    elif (
        (context.looping or context.parallel)
        and b"[" in symbol(target, body.text)
        # Setting up the rows of a matrix touches none of them.
        and not _ALLOCATES.search(symbol(value, body.text))
    ):
        body.then(body.array_in(target), _History(node.start_byte + body.shift, not context.parallel))

"""Finds sums of products that a compiler could work out by itself, if it unrolled their loop.

However long the loop, that may happen to the iterations left over from its vectors.
Constants are followed by name, in the order of the text and from callers into their callees.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctcc.program.lexical import closing_parenthesis, words
from ctcc.program.outline import Function, Outline
from ctcc.program.syntax import ELEMENT_TYPES, function_kind

Names = set[bytes]

_LONGEST_OPERANDS = 400  # bytes
_NAME = re.compile(rb"(?<![\w.])[a-zA-Z_]\w*(?:(?:\.|->|::)\w+)*")
_SUBSCRIPT = rb"\[[^][]*\]"
# A name that is called or given a value, or the end of a statement. An outline leaves `w[] = ;` of a table.
_EVENT = re.compile(
    rb"(?P<member>\]\.)?\b(?P<name>[a-zA-Z_]\w*)\s*(?:(?P<call>(?:<[\w\s,:]*>)?\()"
    rb"|(?:%s\s*)*(?:\{|=\s*(?:\{|(?=;)))|(?P<element>%s\s*)*(?P<update>[-+*/])?=(?!=))|[;}]"
    % (_SUBSCRIPT, _SUBSCRIPT)
)
_VARYING = re.compile(rb"\b(\w+)\s*(?:[-+*/]?=(?!=)|\+\+|--|\[)|(?:\+\+|--)\s*(\w+)")
# Types, template parameters, and the constants whose values an outline leaves out.
_FIXED_NAMES = re.compile(
    rb"\btypedef\b[^;{]{0,200}?(\w+)\s*;|\busing\s+(\w+)|\b(\w+_t)\b|\btemplate\s*<([^>]{0,200})"
    rb"|\benum\b[^;{(]{0,200}\{([^}]*)|\bconst(?:expr)?\s[\w\s:]{0,200}\s(\w+)\s*\{"
)
_INTEGER_DECLARATION = re.compile(rb"\b(?:int|long|unsigned|short|char|\w+_t)\b(?!\s+double)([^;(){}]*)")
_ALWAYS_CONSTANT = {b"const", b"auto", b"sizeof", b"static_cast", b"size"}
# Only a loop shorter than 200 is unrolled early enough for what it stores to be known afterwards.
_LONG_COUNT = re.compile(rb"\b(?:[2-9]\d\d|\d{4,})")


class _Loop(NamedTuple):
    start: int
    end: int
    is_constant: bool
    stores_are_known: bool


def functions_that_may_fold(masked: bytes) -> Names:
    return _Follower(masked).follow()


class _Follower:
    def __init__(self, masked: bytes) -> None:
        outline = Outline(masked)
        self._bodies = {each: masked[each.start : each.end] for each in outline.functions}
        self._by_name: dict[bytes, list[Function]] = {}
        for function in outline.functions:
            self._by_name.setdefault(function.name, []).append(function)
        self._given: dict[Function, Names] = {function: set() for function in outline.functions}
        self._pending = dict.fromkeys(outline.functions)
        formulas = [each for each, body in self._bodies.items() if {b"for", b"while"}.isdisjoint(words(body))]
        self._with_products = {each.name for each in formulas if _has_sum_of_products(self._bodies[each])}
        self._integers = _integers(outline.declarations)
        self._shared = {*ELEMENT_TYPES, *_ALWAYS_CONSTANT, *(each.name for each in formulas)}
        self._shared.update(words(b" ".join(b"".join(each) for each in _FIXED_NAMES.findall(masked))))
        for event in _EVENT.finditer(outline.declarations):
            _bind(event, self._shared)

    def follow(self) -> Names:
        found = set()
        while self._pending:
            function, _ = self._pending.popitem()
            body = self._bodies[function]
            integers = _integers(function.parameters + b";" + body)
            constants = (self._shared & set(words(body))) - set(_parameters(function)) | self._given[function]
            for loop in self._constant_loops(body, constants):
                if self._folds(loop, constants, integers):
                    found.add(function.name)
        return found

    def _constant_loops(self, body: bytes, constants: Names) -> Iterator[bytes]:
        """The text of each loop with a constant header, while `constants` are those at its end."""
        headers: list[tuple[int, int]] = []
        loops: list[_Loop] = []
        for event in _EVENT.finditer(body):
            if headers and event.end() > headers[-1][1]:
                loops.append(_read_loop(body, *headers.pop(), constants))
            while loops and event.end() >= loops[-1].end:
                if (loop := loops.pop()).is_constant:
                    yield body[loop.start : loop.end]
            if event["name"] in (b"for", b"while"):
                headers.append((event.end(), closing_parenthesis(body, event.end() - 1)))
            elif event["call"] and event["name"] in self._by_name:
                self._pass_on(event, constants)
            elif (event["element"] or event["member"]) and not all(each.stores_are_known for each in loops):
                constants.discard(event["name"])
            else:
                _bind(event, constants)

    def _pass_on(self, call: re.Match[bytes], constants: Names) -> None:
        for callee in self._by_name[call["name"]]:
            for parameter, value in zip(_parameters(callee), _operands(call), strict=False):
                if parameter not in self._given[callee] and _is_constant(value, constants):
                    self._given[callee].add(parameter)
                    self._pending[callee] = None

    def _folds(self, loop: bytes, constants: Names, integers: Names) -> bool:
        varying = {b"".join(name) for name in _VARYING.findall(loop)}
        for term in _constant_terms(loop, constants):
            names = set(words(b" ".join(_NAME.findall(term))))
            is_real = names - integers - self._integers or re.search(rb"\.\d|\d\.|\de", term)
            if is_real and names & varying and (names & self._with_products or _has_sum_of_products(term)):
                return True
        return False


def _read_loop(body: bytes, start: int, header_end: int, constants: Names) -> _Loop:
    header = body[start:header_end]
    is_counted = re.search(rb"[<>!]", header) and _is_constant(header, constants)
    is_constant = bool(is_counted or re.search(rb"\w\s*:(?!:)", header))
    is_short = is_constant and not _LONG_COUNT.search(header)
    return _Loop(start, _statement_end(body, header_end + 1), is_constant, is_short)


def _bind(event: re.Match[bytes], constants: Names) -> None:
    """What looks like a call may be a declaration: `double h(0.1)`."""
    before = event.string[max(0, event.start() - 16) : event.start()]
    if not event["name"] or (event["call"] and not re.search(rb"(?:int|float|double|_t|,) *$", before)):
        return
    if not all(_is_constant(value, constants) for value in _operands(event)[:1]):
        constants.discard(event["name"])
    elif not event["update"]:
        constants.add(event["name"])


def _statement_end(code: bytes, start: int) -> int:
    depth = 0
    for mark in re.compile(rb"[(){};]").finditer(code, start):
        depth += (mark[0] in b"({") - (mark[0] in b")}")
        if depth <= 0 and mark[0] in b";}":
            return mark.end()
    return len(code)


def _constant_terms(code: bytes, constants: Names) -> list[bytes]:
    """The stretches of arithmetic between one unknown value and the next."""
    code = re.sub(rb"\+\+|--", b" ", re.sub(_SUBSCRIPT, b"", code))
    code = _NAME.sub(lambda name: name[0] if _is_constant(name[0], constants) else b";", code)
    return [term.strip(b"+-*/=(), \n") for term in re.split(rb"[;{}<?]|(?<!-)>|(?<![-+])=", code)]


def _has_sum_of_products(code: bytes) -> bool:
    return b"*" in code and bool(re.search(rb"(?<![\d.][eE])[-+](?!>)", code))


def _is_constant(value: bytes, constants: Names) -> bool:
    """A member, an element or a qualified name is one if any part of it is."""
    names = map(words, _NAME.findall(re.sub(_SUBSCRIPT, b"", value)))
    return all(
        constants.intersection(each) or function_kind(each[-1]) in ("math", "simple") for each in names
    )


def _operands(event: re.Match[bytes]) -> list[bytes]:
    """The expressions that follow between commas, up to the end of the statement or the brackets."""
    code, start, operands, depth = event.string, event.end(), [], 0
    for mark in re.compile(rb"[][(){},;]").finditer(code, start, start + _LONGEST_OPERANDS):
        depth += (mark[0] in b"[({") - (mark[0] in b"])}")
        if depth < 0 or (depth == 0 and mark[0] in b",;"):
            operands.append(code[start : mark.start()])
            start = mark.end()
            if mark[0] != b",":
                break
    return operands


def _parameters(function: Function) -> list[bytes]:
    declarations = (words(re.split(rb"[=\[]", each)[0]) for each in function.parameters.split(b","))
    return [names[-1] for names in declarations if names]


def _integers(code: bytes) -> Names:
    lists = b",".join(_INTEGER_DECLARATION.findall(code))
    return {names[0] for each in lists.split(b",") if (names := words(each))}

"""Where a unit's loops are, and a quick test of which could be worth reading. It imports nothing heavy."""

from __future__ import annotations

import re

from ctcc.program.lexical import closing_parenthesis, may_close_do_loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import LoopKey, Preprocessed

_STEP = re.compile(rb"(\+\+|--|[-+]= *1|= *\w+ *[-+] *1)\s*\w*\s*\)$")
_ANY_STEP = re.compile(rb"\+\+|--|[-+]=")
_BRACE = re.compile(rb"[{}]")
_ARITHMETIC = re.compile(
    rb"[-+*/^&|?]|<<|>>|\bif\b|sqrt|abs|min|max|floor|ceil|round|trunc|inner_product|accumulate"
)
_PRODUCT = re.compile(rb"[\w\])+]\s*[*/]|\*\s*\w+(\+\+)?\s*[-+]=")
_LEAVES = re.compile(rb"\b(?:break|return|goto|switch|throw)\b")
_ENDLESS = re.compile(rb"\w+\s*\(\s*(?:[^;]*;\s*;|(?:1|true)\s*\))")
_ACCESS = re.compile(rb"[\[(]|^\W*\*\w")
_RANGE = re.compile(rb"for\s*\([^;]*")
_CALLED = re.compile(rb"(\w+)\s*\(")
_LONGEST_BODY, _LONGEST_HELPER = 20_000, 1000


class Place:
    """A loop's keyword."""

    def __init__(self, offset: int, key: LoopKey, is_promising: bool) -> None:
        self.offset = offset  # in the whole preprocessed text
        self.key, self.is_promising = key, is_promising

    def __hash__(self) -> int:
        return self.offset

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self.offset == other.offset


def places(source: Preprocessed) -> list[Place]:
    """The loops of the main file, and of those functions in the user's headers that can run."""
    masked, main = source.masked, source.files[0] if source.files else ""
    has_floats = b"double" in masked or b"float" in masked
    found = [
        (
            offset,
            Place(
                segment.text_start + offset - segment.start, key, _is_promising(masked, offset, has_floats)
            ),
        )
        for offset, segment, key in source.loop_keywords()
        if not (masked.startswith(b"do", offset) or may_close_do_loop(masked, offset))
    ]
    used = []
    if promising := [offset for offset, place in found if place.is_promising]:
        from ctcc.program.outline import Outline

        functions = Outline(masked).functions
        used = [range(each.start, each.end) for each in functions]
        small = (each for each in functions if each.end - each.start < _LONGEST_HELPER)
        helpers = {each.name for each in small if any(each.start < offset < each.end for offset in promising)}
        for offset, place in found if helpers else ():
            place.is_promising = place.is_promising or _calls_one_of(helpers, masked, offset)
    return [place for offset, place in found if place.key[0] == main or any(offset in each for each in used)]


def _is_promising(masked: bytes, keyword: int, has_floats: bool) -> bool:
    """It works on arrays to its end. One that does not count by one must look numerical too."""
    start = closing_parenthesis(masked, keyword) + 1
    body = masked[start : _end_of_body(masked, start)].replace(b"->", b".")
    if b"=" not in body or len(_LEAVES.findall(body)) > bool(_ENDLESS.match(masked, keyword, start)):
        return False
    is_range = _RANGE.fullmatch(masked, keyword, start)
    if is_range or (_STEP.search(masked, keyword, start) and _ACCESS.search(body)):
        return bool(_ARITHMETIC.search(body))
    return has_floats and bool(_PRODUCT.search(body)) and bool(_ANY_STEP.search(masked[keyword:start] + body))


def _calls_one_of(functions: set[bytes], masked: bytes, keyword: int) -> bool:
    start = closing_parenthesis(masked, keyword) + 1
    body = masked[start : _end_of_body(masked, start)]
    is_counted = _STEP.search(masked, keyword, start) and not _LEAVES.search(body)
    return bool(is_counted) and not functions.isdisjoint(_CALLED.findall(body))


def _end_of_body(masked: bytes, start: int) -> int:
    """Near enough: of an inner loop with no braces it finds only the head."""
    semicolon, depth = masked.find(b";", start, start + _LONGEST_BODY), 0
    for brace in _BRACE.finditer(masked, start, start + _LONGEST_BODY):
        if not depth and semicolon < brace.start():
            break
        if not (depth := depth + (1 if brace[0] == b"{" else -1)):
            return brace.end()
    return max(semicolon, start)

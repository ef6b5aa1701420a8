"""Where a unit's `for` loops are, and a quick test of which could be worth reading. It imports nothing heavy."""

from __future__ import annotations

import re

from ctcc.program.lexical import closing_parenthesis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import LoopKey, Source

_STEP = re.compile(rb"(\+\+|--|[-+]= *1)\s*\w*\s*\)$")
_BRACE = re.compile(rb"[{}]")
_ARITHMETIC = re.compile(rb"[-+*/^&|?]|<<|>>|\bif\b|sqrt|abs|min|max")
_LEAVES = re.compile(rb"\b(?:break|return|goto|while|switch|throw)\b")
_LONGEST_BODY = 20_000


class Place:
    """A `for` keyword."""

    def __init__(self, offset: int, key: LoopKey, is_in_main_file: bool, is_promising: bool) -> None:
        self.offset = offset  # in the whole preprocessed text
        self.key = key
        self.is_in_main_file, self.is_promising = is_in_main_file, is_promising

    def __hash__(self) -> int:
        return self.offset

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self.offset == other.offset


def places(source: Source) -> list[Place]:
    main = source.files[0] if source.files else ""
    return [
        Place(
            segment.text_start + offset - segment.start,
            key,
            key[0] == main,
            _is_promising(source.masked, offset),
        )
        for offset, segment, key in source.loop_keywords()
        if source.masked.startswith(b"for", offset)
    ]


def _is_promising(masked: bytes, keyword: int) -> bool:
    """It counts by one, and works on arrays to its end."""
    start = closing_parenthesis(masked, keyword) + 1
    if not _STEP.search(masked, keyword, start):
        return False
    body = masked[start : _end_of_body(masked, start)]
    indexes = b"[" in body or b"(" in body
    return (
        indexes
        and b"=" in body
        and bool(_ARITHMETIC.search(body.replace(b"->", b"")))
        and not _LEAVES.search(body)
    )


def _end_of_body(masked: bytes, start: int) -> int:
    """Near enough: of an inner loop with no braces it finds only the head."""
    semicolon, depth = masked.find(b";", start, start + _LONGEST_BODY), 0
    for brace in _BRACE.finditer(masked, start, start + _LONGEST_BODY):
        if not depth and semicolon < brace.start():
            break
        if not (depth := depth + (1 if brace[0] == b"{" else -1)):
            return brace.end()
    return max(semicolon, start)

"""Finds loops in a file as the user wrote it, and puts text before them without moving any token."""

from __future__ import annotations

import re

from ctcc.program.lexical import loop_keywords, mask, may_close_do_loop, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ctcc.program.source import LoopKey

    Insertion = tuple[int, bytes]

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# gcc stops tracking columns about here, and padding a very long line for each loop would be quadratic.
_MAX_COLUMN = 4096
_RENUMBERS = re.compile(rb"^[ \t]*#[ \t]*(?:line\b|\d)", re.MULTILINE)
# A statement that starts with a name other than a keyword, and could be a macro that hides a loop.
_POSSIBLE_MACRO = re.compile(
    rb"(?:^|[;{}):]|\belse\b|\bdo\b)\s*(?!(?:for|while|do|if|else|switch|return|break|continue)\b)"
    rb"(?:\w+\s*\(|[A-Z_][A-Z\d_]*\s*(?:[;{]|$)|\w+\s*$)"
)


class RealText:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.start = len(BYTE_ORDER_MARK) * content.startswith(BYTE_ORDER_MARK)
        self._masked = mask(b" " * self.start + content[self.start :])
        # After a #line the compiler's line numbers are not the file's.
        is_plain = not _RENUMBERS.search(content)
        self._lines = [
            self.start,
            *(found.end() for found in re.finditer(rb"\n", content)),
            len(content),
        ] * is_plain

    def find_keyword(self, key: LoopKey) -> int | None:
        """Of a loop that is written out on its line. Ordinals hold only up to the line's first macro."""
        start, text = self._line(key[1])
        keywords = loop_keywords(text)
        if key[2] >= len(keywords) or _may_hide_loop(text[: keywords[key[2]]]):
            return None
        return None if may_close_do_loop(self._masked, start + keywords[key[2]]) else start + keywords[key[2]]

    def guess_start(self, key: LoopKey, expanded: bytes, column: int) -> int | None:
        """Where a loop starts, perhaps as a macro. `expanded` is its line after preprocessing."""
        start, text = self._line(key[1])
        keywords, before = loop_keywords(text), b"".join(mask(expanded[:column]).split())
        if len(keywords) == len(loop_keywords(mask(expanded))) > key[2]:
            found = keywords[key[2]]
        else:
            tokens = [each.start() for each in re.finditer(rb"\S", text)]
            if len(tokens) <= len(before) or b"".join(text[: tokens[len(before)]].split()) != before:
                return None
            found = tokens[len(before)]
        # No `#line` can go in a macro's argument. A function's, such as a lambda, is the same once expanded.
        is_in_argument = text.count(b"(", 0, found) != text.count(b")", 0, found)
        return None if is_in_argument and b"".join(text[:found].split()) != before else start + found

    def find_pragma(self, line: int) -> int | None:
        """The start of that line, if the directive is written out on it."""
        start, text = self._line(line)
        return start if re.match(rb"\s*#\s*pragma\b", self.content[start : start + len(text)]) else None

    def names_between(self, offset: int, last_line: int) -> list[bytes]:
        end = self._lines[min(last_line, len(self._lines) - 1)]
        return sorted({word for word in words(self._masked[offset:end]) if not word[:1].isdigit()})

    def before(self, offset: int, lines: Iterable[bytes]) -> Insertion:
        """Lines that go before an offset, which keeps its line and column."""
        start = max(self.content.rfind(b"\n", 0, offset) + 1, self.start)
        renumber = b"\n#line %d\n" % (self.content.count(b"\n", 0, offset) + 1)
        padding = re.sub(rb"[^\t]", b" ", self.content[start:offset][:_MAX_COLUMN])
        return offset, b"".join(b"\n" * line.startswith(b"#") + line + renumber for line in lines) + padding

    def _line(self, number: int) -> tuple[int, bytes]:
        if not 0 < number < len(self._lines):
            return 0, b""
        return self._lines[number - 1], self._masked[self._lines[number - 1] : self._lines[number]]


def _may_hide_loop(before: bytes) -> bool:
    """Whether a statement before the loop, on its line, could be a macro. One around it could too."""
    if before.count(b"(") > before.count(b")"):
        return True
    depth = 0
    outside_parentheses = bytearray()
    for byte in before:
        depth -= byte == ord(")")
        if depth <= 0:
            outside_parentheses.append(byte)
        depth += byte == ord("(")
    return bool(_POSSIBLE_MACRO.search(outside_parentheses))

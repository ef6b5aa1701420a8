"""Text-level tools for C and C++ that work at the speed of `bytes` methods."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

WORD_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$" + bytes(range(128, 256))
_ONLY_WORDS = bytes(byte if byte in WORD_BYTES else 32 for byte in range(256))
_PIECE_BYTES = 1 << 16

# Each branch starts with a plain character, which lets `re` skip ahead quickly.
_NOT_CODE = re.compile(
    rb'"(?:(?<=\bR")|(?<=[uUL8]R"))([^ ()\n"]{0,16})\(.*?(?:\)\1"|\Z)'
    rb'|"[^"\n]*"'
    rb"|'(?<!\w')[^'\n]*'|'[^'\n]'"  # not the digit separator of 1'000
    rb"|#[^\n]*|//[^\n]*|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)


def mask(code: bytes, on_literal: Callable[[int, int], None] | None = None) -> bytes:
    """The code with literals emptied and comments and directives blanked, every offset unchanged.

    `on_literal` is told where each literal and directive starts and ends.
    """
    unescaped = code.replace(b"\\\\", b"__").replace(b'\\"', b"__").replace(b"\\'", b"__")
    masked = bytearray(code)
    for match in _NOT_CODE.finditer(unescaped):
        start, end = match.span()
        opener = code[start : start + 1]
        stand_in = b'""' if opener == b'"' else b"2" if opener == b"'" else b""
        masked[start:end] = stand_in.rjust(end - start)
        if on_literal and opener != b"/":
            on_literal(start, end)
    return bytes(masked)


def spaced(text: bytes) -> bytes:
    """The text with a space for everything that is not part of a name or number."""
    return text.translate(_ONLY_WORDS)


def words(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_WORDS).split()


def pieces(text: bytes) -> Iterator[bytes]:
    """The text in parts small enough to split into tokens without using much memory."""
    start = 0
    while start < len(text):
        end = start + _PIECE_BYTES
        end = max(text.find(b",", end, end + _PIECE_BYTES), end)
        yield text[start:end]
        start = end


def loop_keywords(masked: bytes) -> list[int]:
    """The offset of every `for`, `while` and `do`, in order."""
    text = b" " + spaced(masked) + b" "
    offsets = []
    for keyword in (b" for ", b" while ", b" do "):
        offset = text.find(keyword)
        while offset >= 0:
            offsets.append(offset)
            offset = text.find(keyword, offset + 1)
    return sorted(offsets)


def closing_parenthesis(masked: bytes, opening: int) -> int:
    """The offset of the `)` that matches the `(` at `opening`, or the text's length."""
    depth, position = 0, opening
    while (closing := masked.find(b")", position)) >= 0:
        depth += masked.count(b"(", position, closing) - 1
        if depth <= 0:
            return closing
        position = closing + 1
    return len(masked)


def may_close_do_loop(masked: bytes, keyword: int) -> bool:
    """Whether the keyword starts `while (...);`, which is the end of a `do` loop or a loop with no body."""
    if not masked.startswith(b"while", keyword):
        return False
    after = closing_parenthesis(masked, keyword) + 1
    return masked[after : after + 1000].lstrip().startswith(b";")

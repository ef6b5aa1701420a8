"""Puts text into a file's content. A rebuild imports this: keep it lean."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ctcc.program.real_text import Insertion


def with_insertions(content: bytes, insertions: Iterable[Insertion]) -> bytes:
    """Those at one offset keep their order."""
    pieces, position = [], 0
    for offset, text in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [content[position:offset], text]
        position = offset
    return b"".join([*pieces, content[position:]])

"""Puts `#pragma` lines before chosen loops in preprocessed text."""

from __future__ import annotations

from ctcc.program.lexical import may_close_do_loop
from ctcc.program.source import read_preprocessed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import LoopKey

# gcc stops tracking columns about here, and padding a very long line for each loop would be quadratic.
_MAX_COLUMN = 4096


def insert_directives(preprocessed: bytes, directives: dict[LoopKey, list[str]]) -> bytes:
    """The text with the directives before their loops, every token keeping its file, line and column.

    A key that names no loop in this text is ignored. Raises TooLarge for a text that `analyse` refuses.
    """
    source = read_preprocessed(preprocessed)
    source.check_size()
    parts = []
    position = 0
    for offset, segment, key in source.loop_keywords():
        if not directives.get(key) or may_close_do_loop(source.masked, offset):
            continue
        keyword = segment.text_start + offset - segment.start
        column = keyword - preprocessed.rfind(b"\n", 0, keyword) - 1
        marker = b'\n# %d "%s"%s\n' % (key[1], segment.name, segment.system)
        parts.append(preprocessed[position:keyword])
        parts += [marker + directive.encode() for directive in directives[key]]
        parts.append(marker + b" " * min(column, _MAX_COLUMN))
        position = keyword
    return b"".join([*parts, preprocessed[position:]])

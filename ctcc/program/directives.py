"""Puts `#pragma` lines before chosen loops in preprocessed text."""

from __future__ import annotations

from ctcc.program.lexical import may_close_do_loop
from ctcc.program.pragmas import JAM_LANES
from ctcc.program.source import read_preprocessed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import LoopKey, Segment, Source

# gcc stops tracking columns about here, and padding a very long line for each loop would be quadratic.
_MAX_COLUMN = 4096


def insert_directives(preprocessed: bytes, directives: dict[LoopKey, list[str]], language: str = "") -> bytes:
    """The text with the directives before their loops, every token keeping its file, line and column.

    A key that names no loop in this text is ignored. Raises TooLarge for a text that `analyse` refuses.
    ctcc's own unroll_and_jam is carried out, in place of that loop's other directives, if the loop
    qualifies. It needs the language, which by default goes by the source's name.
    """
    source = read_preprocessed(preprocessed)
    source.check_size()
    jams = {}
    if any(line in JAM_LANES for lines in directives.values() for line in lines):
        from ctcc.program.jam.rewrite import plan_jams

        language = language or ("c" if source.files and source.files[0].endswith(".c") else "c++")
        jams = plan_jams(source, language, directives)
    insertions = [
        (jam.offset, *source.place(jam.offset), _marked(source, jam.lines)) for jam in jams.values()
    ]
    for offset, segment, key in source.loop_keywords():
        pragmas = [line for line in directives.get(key, []) if line not in JAM_LANES]
        if pragmas and offset not in jams and not may_close_do_loop(source.masked, offset):
            marker = _marker(segment, key[1], segment.system)
            insertions.append((offset, segment, key[1], b"".join(marker + line.encode() for line in pragmas)))
    parts = []
    position = 0
    for offset, segment, line, text in sorted(insertions, key=lambda insertion: insertion[0]):
        end = segment.text_start + offset - segment.start
        column = end - preprocessed.rfind(b"\n", 0, end) - 1
        parts += [preprocessed[position:end], text, _marker(segment, line, segment.system)]
        parts.append(b" " * min(column, _MAX_COLUMN))
        position = end
    return b"".join([*parts, preprocessed[position:]])


def _marked(source: Source, lines: list[tuple[int, str]]) -> bytes:
    """Each line at its statement's place, flagged as a system header's so that it draws no warnings."""
    markers = {offset: _marker(*source.place(offset), b" 3") for offset in dict(lines)}
    return b"".join(markers[offset] + line.encode() for offset, line in lines)


def _marker(segment: Segment, line: int, flags: bytes) -> bytes:
    return b'\n# %d "%s"%s\n' % (line, segment.name, flags)

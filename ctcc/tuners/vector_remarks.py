"""Reads, from gcc's or clang's remarks, why one loop was not vectorised.

Both give a verdict at the loop's line and the reason at the line of the statement to blame:
gcc the verdict first, clang the reason.
"""

import os
import re

from ctcc.program.lexical import closing_parenthesis
from ctcc.program.loops import SourceLoop
from ctcc.program.source import Preprocessed

_REMARK = re.compile(
    r"^(.+?):(\d+):\d+: (?:remark|optimized|missed): +(.*?)(?: \[-R[^\]]*\])?$", re.MULTILINE
)
_VECTORISED = ("loop vectorized", "vectorized loop")
_GCC_VERDICT, _CLANG_VERDICT = "couldn't vectorize loop", "loop not vectorized"
_ABOUT_OUTER_LOOPS = re.compile(r"nested loops|inner loops|outer.loop|inner.loop")
_BLOCK_OR_END = re.compile(rb"[{;]")
_PREFIX = re.compile(r"^(loop )?not vectorized: *")


def remarks_in(messages: str) -> list[tuple[str, int, str]]:
    """Each remark's file, line and text, in order."""
    return [(os.path.realpath(file), int(line), text) for file, line, text in _REMARK.findall(messages)]


def why_not_vectorised(loop: SourceLoop, source: Preprocessed, messages: str) -> str | None:
    """None if it was, if only in one of its inlined copies, or if the compiler does not say."""
    remarks, file = remarks_in(messages), os.path.realpath(loop.file)
    lines = _lines_of(loop, source)
    reasons = []
    for index, (path, line, text) in enumerate(remarks):
        if path != file or line not in lines:
            continue
        if text.startswith(_VECTORISED):
            return None
        if text == _GCC_VERDICT:
            reasons += [each[2] for each in remarks[index + 1 : index + 2] if each[2] != _GCC_VERDICT]
        elif text.startswith(f"{_CLANG_VERDICT}:") or "vectorization is not beneficial" in text:
            reasons.append(text)
        elif text.startswith(_CLANG_VERDICT) and remarks[index - 1][2].startswith(f"{_CLANG_VERDICT}:"):
            reasons.append(remarks[index - 1][2])
    return next((_PREFIX.sub("", text) for text in reasons if not _ABOUT_OUTER_LOOPS.search(text)), None)


def _lines_of(loop: SourceLoop, source: Preprocessed) -> range:
    """From the OpenMP directive that shares it out, where it may be reported, to the end of its body."""
    masked = source.masked
    start = next(offset for offset, _, key in source.loop_keywords() if key == loop.key)
    body = start if masked.startswith(b"do", start) else closing_parenthesis(masked, start)
    end = found.start() if (found := _BLOCK_OR_END.search(masked, body)) else body
    if masked.startswith(b"{", end):
        end += closing_parenthesis(masked[end:].translate(bytes.maketrans(b"{}", b"()")), 0)
    before = len(masked[:start].rstrip())
    first = next((pragma for pragma, _ in source.pragmas if before <= pragma < start), start)
    return range(source.place(first)[1], source.place(end)[1] + 1)

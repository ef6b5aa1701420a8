"""Loop directives as a unified diff against the user's own files."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ctcc.program.jam.rewrite import plan_jams
from ctcc.program.lexical import closing_parenthesis, loop_keywords, mask, may_close_do_loop
from ctcc.program.pragmas import JAM_LANES
from ctcc.program.source import Source

LoopKey = tuple[str, int, int]

_JAM_NOTE = "/* Unrolled and jammed by ctcc, macros expanded. Redo this if the loop or its macros change. */"
# clang warns of the type tests, although they are never evaluated.
_HUSH = (
    "#ifdef __clang__",
    "#pragma clang diagnostic push",
    '#pragma clang diagnostic ignored "-Weverything"',
    "#endif",
)
_UNHUSH = ("#ifdef __clang__", "#pragma clang diagnostic pop", "#endif")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# A statement that starts with a name other than a keyword, and could be a macro that hides a loop.
_POSSIBLE_MACRO = re.compile(
    rb"(?:^|[;{}):]|\belse\b|\bdo\b)\s*(?!(?:for|while|do|if|else|switch|return|break|continue)\b)"
    rb"(?:\w+\s*\(|[A-Z_][A-Z\d_]*\s*(?:[;{]|$)|\w+\s*$)"
)


class Patch(NamedTuple):
    """`diff` is in the file system's encoding: write it with `os.fsencode`."""

    diff: str
    skipped: list[LoopKey]


def render_patch(directives: dict[LoopKey, list[str]], units: Iterable[tuple[Source, str]] = ()) -> Patch:
    """A diff for `patch -p1` or `git apply` in the current folder, and the loops that it leaves out.

    Those come from a macro, or lie in a file that is unreadable or outside the current folder.
    The diff's opening lines, which both tools ignore, name them too.
    Unroll-and-jam is written out from `units`, the preprocessed sources with their languages.
    """
    by_file: dict[Path, dict[LoopKey, list[str]]] = {}
    reasons: dict[LoopKey, str] = {}
    jams = _jams(directives, units)
    for key, lines in sorted(directives.items()):
        pragmas = [line for line in lines if line not in JAM_LANES]
        if pragmas != lines and key not in jams:
            reasons[key] = "it cannot be unrolled and jammed as it is written"
        if pragmas or key in jams:
            by_file.setdefault(Path(key[0]).resolve(), {})[key] = jams.get(key, pragmas)
    diffs = []
    for path, wanted in by_file.items():
        if not path.is_relative_to(Path.cwd()):
            reasons |= dict.fromkeys(wanted, "its file is outside the current folder")
            continue
        try:
            original = path.read_bytes()
        except OSError as error:
            reasons |= dict.fromkeys(wanted, f"its file cannot be read: {error.strerror}")
            continue
        offsets = _find_loops(original, list(wanted))
        reasons |= dict.fromkeys(wanted.keys() - offsets, "it comes from a macro, or follows one on its line")
        masked = mask(original)
        places = [
            (closing_parenthesis(masked, offset) + 1 if key in jams else offset, wanted[key])
            for key, offset in offsets.items()
        ]
        edited = _insert(original, places)
        diffs.append(_diff(os.fsencode(path.relative_to(Path.cwd())), original, edited))
    skipped = sorted(reasons)
    notes = "".join(
        f"# No directive for the loop at {key[0]!r}:{key[1]}: {reasons[key]}.\n" for key in skipped
    )
    return Patch(notes + os.fsdecode(b"".join(diffs)), skipped)


def _jams(
    directives: dict[LoopKey, list[str]], units: Iterable[tuple[Source, str]]
) -> dict[LoopKey, list[str]]:
    """The lines that follow each jammed loop's header, if they are the same wherever it is included."""
    wanted = {key for key, lines in directives.items() if JAM_LANES.keys() & lines}
    versions: dict[LoopKey, set[tuple[str, ...]]] = {}
    for source, language in units if wanted else ():
        jams = plan_jams(source, language, directives)
        for offset, _, key in source.loop_keywords():
            lines = tuple(line for _, line in jams[offset].lines) if offset in jams else ()
            versions.setdefault(key, set()).add(lines)
    return {
        key: [_JAM_NOTE, *_HUSH, *lines, *_UNHUSH]
        for key, found in versions.items()
        for lines in found
        if found == {lines} and lines
    }


def _find_loops(text: bytes, keys: list[LoopKey]) -> dict[LoopKey, int]:
    """The offset of each loop that is written out on its line.

    Ordinals count keywords after preprocessing, so they hold here only up to the line's first macro.
    """
    masked = mask(text.replace(_BYTE_ORDER_MARK, b"   ", 1))
    starts = [0, *(match.end() for match in re.finditer(rb"\n", text)), len(text)]
    offsets = {}
    for key in keys:
        _, line, ordinal = key
        if not 0 < line < len(starts):
            continue
        start = starts[line - 1]
        keywords = loop_keywords(masked[start : starts[line]])
        if ordinal < len(keywords):
            offset = start + keywords[ordinal]
            if not _may_hide_loop(masked[start:offset]) and not may_close_do_loop(masked, offset):
                offsets[key] = offset
    return offsets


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


def _insert(text: bytes, places: list[tuple[int, list[str]]]) -> bytes:
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    parts = []
    position = 0
    for offset, lines in sorted(places, key=lambda place: place[0]):
        start = text.rfind(b"\n", 0, offset) + 1
        before = text[start:offset]
        indent = before[: len(before) - len(before.lstrip())]
        if before.strip():
            parts.append(text[position:offset].rstrip(b" \t") + newline + indent)
        else:
            parts.append(text[position:offset])
        parts += [line.encode() + newline + indent for line in lines]
        position = offset
    return b"".join([*parts, text[position:]])


def _diff(name: bytes, original: bytes, edited: bytes) -> bytes:
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", text) for text in (original, edited))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, _label(b"a/" + name), _label(b"b/" + name))
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def _label(name: bytes) -> bytes:
    """A file name as diff headers spell it: in C's quotes if it has unusual characters."""
    if re.fullmatch(rb"[\w./+-]+", name):
        return name
    return b'"%s"' % re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % match[0][0], name)

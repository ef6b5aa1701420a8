"""Loop directives and rewritten nests as a unified diff against the user's own files."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ctcc.program.real_text import RealText

LoopKey = tuple[str, int, int]
Lines = tuple[int, list[str]]  # what goes before an offset


class Addition(NamedTuple):
    """A new header for a source, and the calls into it."""

    source: str
    header: str
    calls: list[Lines]


class Patch(NamedTuple):
    """`diff` is in the file system's encoding: write it with `os.fsencode`."""

    diff: str
    skipped: list[LoopKey]


def render_patch(directives: dict[LoopKey, list[str]], additions: Iterable[Addition] = ()) -> Patch:
    """A diff for `patch -p1` or `git apply` in the current folder, and the loops that it leaves out.

    Those come from a macro, or lie in a file that is unreadable or outside the current folder.
    The diff's opening lines, which both tools ignore, name them too.
    """
    added = {Path(each.source).resolve(): each for each in additions}
    by_file: dict[Path, dict[LoopKey, list[str]]] = defaultdict(dict, {path: {} for path in added})
    for key, lines in sorted(directives.items()):
        by_file[Path(key[0]).resolve()][key] = lines
    reasons: dict[LoopKey, str] = {}
    notes, diffs = [], []
    for path, wanted in by_file.items():
        text = _read(path)
        if isinstance(text, str):
            reasons |= dict.fromkeys(wanted, text)
            notes += [f"# No rewritten nests for {added[path].source!r}: {text}.\n"] if path in added else []
            continue
        offsets = {key: offset for key in wanted if (offset := text.find_keyword(key)) is not None}
        reasons |= dict.fromkeys(wanted.keys() - offsets, "it comes from a macro, or follows one on its line")
        places, name = (
            [(offset, wanted[key]) for key, offset in offsets.items()],
            path.relative_to(Path.cwd()),
        )
        if path in added:
            header = name.with_name(f"{name.name}.ctcc.h")
            places = [(text.start, [f'#include "{header.name}"']), *added[path].calls, *places]
            diffs.append(_diff(os.fsencode(header), b"", added[path].header.encode()))
        diffs.append(_diff(os.fsencode(name), text.content, _insert(text, places)))
    skipped = sorted(reasons)
    notes += [f"# No directive for the loop at {key[0]!r}:{key[1]}: {reasons[key]}.\n" for key in skipped]
    return Patch("".join(notes) + os.fsdecode(b"".join(diffs)), skipped)


def _read(path: Path) -> RealText | str:
    """Or why it cannot be patched."""
    if not path.is_relative_to(Path.cwd()):
        return "its file is outside the current folder"
    try:
        return RealText(path.read_bytes())
    except OSError as error:
        return f"its file cannot be read: {error.strerror}"


def _insert(real: RealText, places: list[Lines]) -> bytes:
    text = real.content
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    parts = []
    position = -1
    for offset, lines in sorted(places, key=lambda place: place[0]):
        before = text[max(text.rfind(b"\n", 0, offset) + 1, real.start) : offset]
        indent = before[: len(before) - len(before.lstrip())]
        passed = text[max(position, 0) : offset]
        parts.append(
            passed.rstrip(b" \t") + newline + indent if before.strip() and offset != position else passed
        )
        parts += [os.fsencode(line) + newline + indent for line in lines]
        position = offset
    return b"".join([*parts, text[max(position, 0) :]])


def _diff(name: bytes, original: bytes, edited: bytes) -> bytes:
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", text) for text in (original, edited))
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, _label(b"a/" + name) if old else b"/dev/null", _label(b"b/" + name)
    )
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )


def _label(name: bytes) -> bytes:
    """A file name as diff headers spell it: in C's quotes if it has unusual characters."""
    if re.fullmatch(rb"[\w./+-]+", name):
        return name
    return b'"%s"' % re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % match[0][0], name)

"""Works out where the preprocessor looked for headers. It errs towards more names and more places."""

from __future__ import annotations

import os
import re

from ctcc import cache
from ctcc.driver.watched import entries_among

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ctcc.driver.watched import Search
    from ctcc.program.source import Preprocessed

_END_OF_LIST = "End of search list.\n"
_SEARCH_LIST = re.compile(r"search starts here:\n((?: .*\n)*)")
_MISSING_FOLDER = re.compile(r'^ignoring (?:nonexistent|duplicate) directory "(.*)"$', re.MULTILINE)
# Line markers do not show a header that its guard skipped, nor one that was only asked about.
_NAMED = re.compile(rb'include(?:_next)?[ \t(\\\r\n]*[<"]([^>"\n\0]{1,255})[>"]')
_ASKS_THROUGH_A_MACRO = re.compile(rb'__has_include(?:_next)?[ \t]*\([ \t]*[^<" \t]')
_MACRO_LINE = re.compile(rb"#[ \t]*(?:define|if|elif)\b(?:\\\r?\n|.)*")
_PATH = re.compile(r"[\w./+-]+")
_ALWAYS_THERE = ("", ".", "..")
# No stamp equals it, so the folder is always listed.
_UNSETTLED = (0, 0, 0)


def without_search_list(messages: str) -> str:
    return messages.rpartition(_END_OF_LIST)[2]


def survey(
    source: Preprocessed, argv: list[str], messages: str, started: int
) -> tuple[Search, list[str], bool]:
    """`messages` are those of `argv`, which read `source` from the time `started`, and listed its path.

    Gives the search, the links that lead nowhere yet, and whether all was in place before that time.
    """
    path = [line[1:] for block in _SEARCH_LIST.findall(messages) for line in block.splitlines()]
    # A name in quotes is first looked for beside the file that has it, or for -include, here.
    beside = [os.path.dirname(file) or "." for file in source.files]
    roots = list(dict.fromkeys([*path, *_MISSING_FOLDER.findall(messages), *beside, "."]))
    names = _written_names(source, argv)
    for prefix in {root.rstrip("/") + "/" for root in roots}:
        names.update(file.removeprefix(prefix) for file in source.files if file.startswith(prefix))
    names.update(file for file in source.files if not os.path.isabs(file))
    parts = frozenset(part for name in names for part in name.split("/") if part not in _ALWAYS_THERE)

    folders: dict[str, tuple[cache.Stamp, list[str]]] = {}
    for subfolder in sorted({os.path.dirname(name) for name in names} | {""}):
        for root in ["/"] if os.path.isabs(subfolder) else roots:
            _visit(root, subfolder, parts, folders)
    dangling, is_settled = [], True
    for folder, (stamp, held) in folders.items():
        is_recent = bool(stamp and stamp[2] >= started)
        for entry, entry_stamp in cache.stamps(f"{folder}/{name}" for name in held).items():
            if entry_stamp is None:
                dangling.append(entry)
            elif is_recent and entry_stamp[2] >= started and not os.path.isdir(entry):
                is_settled = False
        if is_recent:
            folders[folder] = _UNSETTLED, held
    return (parts, folders), dangling, is_settled


def _visit(
    folder: str, subfolder: str, parts: frozenset[str], folders: dict[str, tuple[cache.Stamp, list[str]]]
) -> None:
    """Record each folder on the way down, as far as there is one."""
    for step in [*filter(None, subfolder.split("/")), None]:
        if folder not in folders:
            folders[folder] = cache.stamp(folder), entries_among(parts, folder)
        if step is None or not (step in _ALWAYS_THERE or step in folders[folder][1]):
            return
        folder = folder if step == "." else os.path.join(folder, step)


def _written_names(source: Preprocessed, argv: list[str]) -> set[str]:
    names: set[str] = set()
    own = set(source.user_files)
    own_texts, is_indirect = [], False
    for file, text in _texts(source.files):
        names.update(map(os.fsdecode, _NAMED.findall(text)))
        is_indirect = is_indirect or (b"__has_include" in text and bool(_ASKS_THROUGH_A_MACRO.search(text)))
        own_texts += [text] if file in own else []
    if is_indirect:
        lines = [os.fsdecode(line) for text in own_texts for line in _MACRO_LINE.findall(text)]
        lines += [word for word in argv if "=" in word and not word.startswith("-f")]
        names.update(name for line in lines for name in _PATH.findall(line) if name.strip("./"))
    return names


def _texts(files: list[str]) -> Iterator[tuple[str, bytes]]:
    for path in filter(os.path.isfile, files):
        try:
            with open(path, "rb") as file:
                yield path, file.read()
        except OSError:
            continue

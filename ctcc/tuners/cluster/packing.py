"""Finds the files that a search needs from the words of its commands. It runs no compiler."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ctcc.driver.preferences import Preferences
from ctcc.driver.project_file import read_project_file
from ctcc.errors import CtccError
from ctcc.tuning.cluster.roster import counted
from ctcc.tuning.cluster.sent_files import SentFiles
from ctcc.tuning.cluster.table import ClusterTable

_QUOTED = re.compile(rb'"([^"\n\0]{1,250})"')
_BRACKETED = re.compile(rb"^[ \t]*#[^<\n]*<([^>\n\0]{1,250})>", re.MULTILINE)


def pack(table: ClusterTable, send: Sequence[str]) -> SentFiles:
    """What the user has named."""
    sent = SentFiles(table.shared)
    for path in (*table.send, *send):
        if not os.path.exists(path):
            raise CtccError(f"There is no {path} to send to the workers. Check its name.")
        sent.add(path)
        sent.name(os.path.abspath(path))
    return sent


def describe(sent: SentFiles) -> str:
    return f"Sending {counted(len(sent), 'file')} ({sent.size / 2**20:.1f} MiB) to each host."


def add_preferences(sent: SentFiles, folder: str) -> None:
    """The `ctcc.toml` for the sources in `folder`, and any description of a target."""
    targets = [os.environ.get("CTCC_TARGET", "")]
    if file := Preferences(folder).file:
        sent.add(file)
        targets.append(os.path.join(os.path.dirname(file), read_project_file(file).get("target", "")))
    for target in filter(os.path.isfile, targets):
        sent.add(target)


def add_mentioned(sent: SentFiles, names: Iterable[str]) -> None:
    """Those that are files, or folders below ours, or patterns for either."""
    for name in sorted(names):
        matches = [path for path in glob.glob(name) if not sent.is_there(path)]
        for path in matches or [name]:
            _add_if_needed(sent, path)
        if glob.has_magic(name) and any(map(os.path.isfile, matches)):
            sent.name(os.path.dirname(re.split(r"[*?\[]", name)[0]))


def add_with_headers(sent: SentFiles, sources: Iterable[str], folders: Sequence[str]) -> None:
    """And every file that they name in quotes, whatever the conditions: headers, and inputs.

    The preprocessor would miss what only a worker's compiler or CPU includes.
    """
    waiting, seen = list(sources), set()
    while waiting:
        path = waiting.pop()
        if os.path.abspath(path) in seen or not os.path.isfile(path) or sent.is_there(path):
            continue
        seen.add(os.path.abspath(path))
        sent.add(path)
        text = Path(path).read_bytes()
        if b"#" in text and b"\0" not in text:
            for name in map(os.fsdecode, {*_QUOTED.findall(text), *_BRACKETED.findall(text)}):
                places = (os.path.dirname(path), *folders, "")
                waiting += [] if os.path.isabs(name) else [os.path.join(place, name) for place in places]


def _add_if_needed(sent: SentFiles, path: str) -> None:
    if sent.is_there(path):
        return
    is_below = Path(sent.folder) in Path(os.path.abspath(path)).parents
    if os.path.isfile(path) or (is_below and os.path.isdir(path)):
        sent.add(path)
    elif is_below and os.path.isdir(os.path.dirname(path)):  # for a run to write in
        sent.add_folder(os.path.dirname(path))

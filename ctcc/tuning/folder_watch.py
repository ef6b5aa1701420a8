"""Seeing which files a run writes, from their times and sizes before and after it. It touches none."""

import contextlib
import os
import re
import stat
import time
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from ctcc.locations import cache_folder, data_folder
from ctcc.tuning.processes import Launch

MOST_ENTRIES = 100_000
_MOST_SECONDS = 3.0
_MOST_ENTRIES_LATER = 5000  # once the files to compare are known, since those are looked up by name
_NEVER = re.compile(r"\.(git|hg|svn)|__pycache__|.*\.(gcda|profraw|before-ctcc-\w+)|\.nfs\w+")
_SYSTEM = re.compile(r"/$|/(dev|proc|sys|usr|bin|sbin|lib|lib64|etc)(/|$)")
_PATH = re.compile(r"""'([^']*/[^']*)'|"([^"]*/[^"]*)"|([^\s'"=<>|;&(),]+)""")
_BESIDE_THE_PROGRAM = "(the program's folder)"


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


class Written(NamedTuple):
    path: str
    before: Stamp | None
    after: Stamp


@dataclass
class Listing:
    """By the names that the user would give."""

    files: dict[str, tuple[str, Stamp]] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    is_whole: bool = True
    taken: int = field(default_factory=time.time_ns)


class FolderWatch:
    """Of the working folder, and of the places outside it that the command names."""

    def __init__(self, baseline: Launch, own_paths: str | None) -> None:
        self._own = re.compile(own_paths or "(?!)")
        self._named = [name for name in _named_outside(baseline) if not self._own.match(name)]
        self._state = {os.path.realpath(cache_folder()), os.path.realpath(data_folder())}
        self._idle: set[str] | None = None  # folders in which the baseline writes nothing
        self._seen: set[str] = set()
        self.saw_everything = True

    def narrow(self, written: Collection[str]) -> None:
        """From now on, look only where these files are, and in new folders."""
        self._idle = self._seen - {folder for name in written for folder in _folders_above(name)}

    def before(self, launch: Launch, known: Collection[str]) -> Listing:
        listing = self._list(launch, known)
        # A file that is written twice within one tick of its file system's clock would look unwritten.
        newest = max((stamp.changed for _, stamp in listing.files.values()), default=0)
        tick = 0.01 if newest % 10**9 else 1.01
        if 0 <= (age := (time.time_ns() - newest) / 1e9) < tick:
            time.sleep(tick - age)
        return listing

    def written(self, launch: Launch, known: Collection[str], before: Listing) -> dict[str, Written]:
        written = {}
        for name, (path, stamp) in self._list(launch, known).files.items():
            old = before.files[name][1] if name in before.files else None
            is_unlisted = old is None and not before.is_whole and stamp.changed < before.taken
            if old != stamp and not is_unlisted:
                written[name] = Written(path, old, stamp)
        return written

    def _list(self, launch: Launch, known: Collection[str]) -> Listing:
        listing, top = Listing(), os.path.abspath(launch.cwd or ".")
        beside = os.path.dirname(launch.program or "")

        def path_of(name: str) -> str:
            return os.path.join(top, name.replace(_BESIDE_THE_PROGRAM, beside, 1))

        roots = [("", ""), *([(_BESIDE_THE_PROGRAM, "")] if self._own.match(beside) else [])]
        for name in self._named:
            # A name may be the start of several files' names.
            roots.append((name, "") if os.path.isdir(path_of(name)) else os.path.split(name))
        self._walk(deque((name, path_of(name), start) for name, start in roots), listing)
        for name in known:
            if name not in listing.files and (stamp := stamp_of(path_of(name))):
                listing.files[name] = path_of(name), stamp
        if self._idle is None:
            self._seen |= listing.folders
            self.saw_everything &= listing.is_whole
        return listing

    def _walk(self, waiting: deque[tuple[str, str, str]], listing: Listing) -> None:
        """Nearest first, so that the limits cut off the least likely places."""
        room = MOST_ENTRIES if self._idle is None else _MOST_ENTRIES_LATER
        deadline, visited = time.monotonic() + _MOST_SECONDS, {(path, "") for path in self._state}
        while waiting:
            folder, path, start = waiting.popleft()
            real = os.path.realpath(path)
            if (real, start) in visited or (real, "") in visited or self._is_foreign(folder, real):
                continue
            visited.add((real, start))
            for entry in _entries(path):
                room -= 1
                if room < 0 or time.monotonic() > deadline:
                    listing.is_whole = False
                    return
                if not entry.name.startswith(start) or _NEVER.fullmatch(entry.name):
                    continue
                name = os.path.join(folder, entry.name)
                if stamp := stamp_of(entry.path):
                    listing.files[name] = entry.path, stamp
                elif name not in (self._idle or ()) and os.path.isdir(entry.path):
                    listing.folders.add(name)
                    waiting.append((name, entry.path, ""))

    def _is_foreign(self, folder: str, real: str) -> bool:
        """The system's folders, and other builds' if the scratch folder lies below."""
        is_a_build = self._own.match(real) and not folder.startswith(_BESIDE_THE_PROGRAM)
        return bool(folder and (_SYSTEM.match(real) or is_a_build))


def stamp_of(path: str) -> Stamp | None:
    """None unless it is a regular file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def open_for_writing() -> set[str]:
    """The files that processes here are writing now. Between runs, none of those is the workload's."""
    files = (file for each in psutil.process_iter(["open_files"]) for file in each.info["open_files"] or ())
    return {file.path for file in files if file.mode != "r"}


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        yield from entries


def _folders_above(name: str) -> Iterator[str]:
    while (name := os.path.dirname(name)).strip("/"):
        yield name


def _named_outside(launch: Launch) -> list[str]:
    top, variables = os.path.abspath(launch.cwd or "."), launch.env or os.environ
    names = []
    for found in _PATH.finditer(" ".join(launch.argv[1:])):
        word = re.sub(r"\$\{?(\w+)\}?", lambda name: variables.get(name[1], ""), found[found.lastindex or 0])
        word = os.path.normpath(os.path.expanduser(re.sub(r"^-\w(?=[/.])", "", word)))
        if os.path.commonpath([top, os.path.normpath(os.path.join(top, word))]) != top:
            names.append(word)
    return [name for name in dict.fromkeys(names) if not _SYSTEM.match(name)]

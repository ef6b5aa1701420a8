"""Files that travel to the workers, where they lie under one folder by their paths here."""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ctcc.errors import CtccError

MOST_BYTES = 256 * 2**20
MOST_FILES = 100_000
MIRROR_VARIABLE = "CTCC_SENT"  # in a station, the folder that stands for our root
_PARCEL_BYTES = 4 * 2**20  # Dask objects to larger arguments
_SYSTEM = re.compile(r"/(usr|s?bin|lib\w*|etc|dev|proc|sys|run|nix|opt)(/|$)")
_REMEDY = (
    "Give a smaller input, or if the workers see it at the same path, "
    "list it under `shared` in a [cluster] table."
)


@dataclass(frozen=True)
class Entry:
    path: str
    kind: Literal["folder", "file", "link"]
    content: bytes = b""  # of a link, its target
    mode: int = 0
    modified: int = 0  # nanoseconds, which make compares


class SentFiles:
    """Read at once, so that a worker that joins late gets what the others got."""

    def __init__(self, shared: Sequence[str] = ()) -> None:
        self.folder = os.getcwd()
        self.named = [self.folder] if self.folder != "/" else []  # for `relocated`
        self.size = 0
        self._shared = [os.path.abspath(path) for path in shared]
        self._entries: dict[str, Entry] = {}
        if self._is_shared(self.folder):
            raise CtccError(
                "`shared` in the [cluster] table holds the working folder, which every worker needs "
                "a copy of. List only the folders of the inputs."
            )
        self.add_folder(self.folder)
        for path in self._shared:
            if not self._is_shared(os.path.dirname(path)):
                self._keep(Entry(path, "link", os.fsencode(path)))

    def __len__(self) -> int:
        return sum(entry.kind == "file" for entry in self._entries.values())

    def is_there(self, path: str) -> bool:
        """Whether a worker has its own, as with the system's headers and tools."""
        is_ours = self.folder != "/" and Path(path).is_relative_to(self.folder)
        return self._is_shared(path) or (bool(_SYSTEM.match(path)) and not is_ours)

    def add(self, path: str, leave_out: Callable[[Path], bool] = lambda _: False) -> None:
        """A file, or a folder with all that is in it."""
        if not self._is_shared(path):
            self.name(path)
            self._add(Path(os.path.abspath(path)), [Path(os.path.realpath(path))], leave_out)

    def add_folder(self, path: str) -> None:
        """Without what is in it."""
        if not self._is_shared(path):
            self._keep(Entry(os.path.abspath(path), "folder"))

    def name(self, path: str) -> None:
        """Have `relocated` replace it."""
        if os.path.isabs(path) and path.strip("/") and not self._is_shared(path):
            self.named.append(path.rstrip("/"))

    def parcels(self) -> Iterator[list[Entry]]:
        """A large file comes in pieces."""
        parcel: list[Entry] = []
        room = _PARCEL_BYTES
        links = {entry.path for entry in self._entries.values() if entry.kind == "link"}
        for entry in self._entries.values():
            if not links.isdisjoint(map(str, Path(entry.path).parents)):
                continue  # It is there through the link, and nothing may be written through one.
            for start in range(0, len(entry.content) or 1, _PARCEL_BYTES):
                parcel.append(replace(entry, content=entry.content[start : start + _PARCEL_BYTES]))
                room -= len(parcel[-1].content) + len(entry.path)
                if room <= 0:
                    yield parcel
                    parcel, room = [], _PARCEL_BYTES
        yield parcel

    def _is_shared(self, path: str) -> bool:
        return any(map(Path(os.path.abspath(path)).is_relative_to, self._shared))

    def _add(self, path: Path, tops: list[Path], leave_out: Callable[[Path], bool]) -> None:
        """`tops` are the real folders that are being sent whole, the innermost last."""
        if path.is_file() and str(path) not in self._entries:
            self._add_file(path)
        elif path.is_dir():
            self._keep(Entry(str(path), "folder"))
            for inner in sorted(path.iterdir()):
                if not leave_out(inner) and str(inner) not in self._shared:
                    (self._add_link if inner.is_symlink() else self._add)(inner, tops, leave_out)

    def _add_link(self, link: Path, tops: list[Path], leave_out: Callable[[Path], bool]) -> None:
        """It stays a link, unless what it leads to would be missing there."""
        final = Path(os.path.realpath(link))
        if final.is_relative_to(tops[-1]):
            target = os.path.relpath(final, os.path.realpath(link.parent))
            self._keep(Entry(str(link), "link", os.fsencode(target)))
        elif self.is_there(str(final)) or any(top.is_relative_to(final) for top in tops):
            self._keep(Entry(str(link), "link", os.fsencode(final)))
        else:
            self._add(link, [*tops, final], leave_out)

    def _add_file(self, path: Path) -> None:
        status = path.stat()
        self.size += status.st_size
        if self.size > MOST_BYTES:
            sizes = [(len(entry.content), entry.path) for entry in self._entries.values()]
            size, largest = max([*sizes, (status.st_size, str(path))])
            raise CtccError(
                f"More than {MOST_BYTES >> 20} MiB would have to go to each worker; "
                f"{largest} alone has {size / 2**20:.0f} MiB. {_REMEDY}"
            )
        mode = stat.S_IMODE(status.st_mode)
        self._keep(Entry(str(path), "file", path.read_bytes(), mode, status.st_mtime_ns))

    def _keep(self, entry: Entry) -> None:
        self._entries.setdefault(entry.path, entry)
        if len(self._entries) > MOST_FILES:
            raise CtccError(
                f"More than {MOST_FILES} files would have to go to each worker, "
                f"such as {entry.path}. {_REMEDY}"
            )


def unpack(entries: Sequence[Entry], mirror: str) -> None:
    for entry in entries:
        path = Path(mirror + entry.path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind == "folder":
            path.mkdir(exist_ok=True)
        elif entry.kind == "link":
            path.symlink_to(os.fsdecode(entry.content))
        else:
            with path.open("ab") as file:
                file.write(entry.content)
            path.chmod(entry.mode | stat.S_IRUSR | stat.S_IWUSR)
            os.utime(path, ns=(entry.modified, entry.modified))


def relocated(text: str, named: Sequence[str]) -> str:
    """In a station: with our copy wherever the text gives the full path of something that travelled."""
    return with_paths(text, named, lambda path: os.environ[MIRROR_VARIABLE] + path)


def with_paths(text: str, named: Sequence[str], other: Callable[[str], str]) -> str:
    paths = "|".join(map(re.escape, named))
    pattern = rf"(?:(?<![\w./-])|(?<=-[ILo]))(?:{paths})(?![\w.-])"
    return re.sub(pattern, lambda found: other(found[0]), text) if named else text

"""A bounded cache of plain values, each valid while the files it was derived from are unchanged.

Nothing here raises or locks: an entry that cannot be read or written is a miss.
"""

from __future__ import annotations

import marshal
import os
from _blake2 import blake2b  # hashlib would load OpenSSL, which costs more than a cache hit.

from ctcc import __version__
from ctcc.locations import cache_folder, write_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Stamp = tuple[int, int, int] | None

FORMAT_VERSION = 1
SHARDS = 256
SIZE_LIMIT = 256 * 2**20
DIGEST_BYTES = 16
_DISK_BLOCK = 512


class Evidence:
    """What this process's answers rest on, so that the launcher can tell whether they still hold."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.has_any_variable = False  # a wrapper has answered, and may have read any
        self.is_complete = True

    def add(self, found: dict[str, Stamp]) -> None:
        """The first stamp of a file stays, so that a change in between shows."""
        for path, each in found.items():
            self.stamps.setdefault(path, each)


evidence = Evidence()


def digest(*parts: object) -> str:
    """A stable name for plain values."""
    return blake2b(ascii(parts).encode(), digest_size=DIGEST_BYTES).hexdigest()


def checksum(payload: bytes) -> bytes:
    return blake2b(payload, digest_size=DIGEST_BYTES).digest()


def stamp(path: str) -> Stamp:
    """Changes whenever the file does; None while there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamps(paths: Iterable[str]) -> dict[str, Stamp]:
    return {path: stamp(path) for path in paths}


def consult(path: str) -> bool:
    """Whether a file exists, for an answer that depends on it and is not cached."""
    evidence.add({path: (found := stamp(path))})
    return found is not None


def recall(key: tuple[object, ...]) -> Any:
    """The value remembered under `key`, or None."""
    try:
        with open(_path(_name(key)), "rb", buffering=0) as file:
            content = file.read()
        payload = content[DIGEST_BYTES:]
        if content[:DIGEST_BYTES] != checksum(payload):
            return None
        watched, value = marshal.loads(payload)
    except (OSError, ValueError, EOFError):
        return None
    if stamps(watched) != watched:
        return None
    evidence.add(watched)
    return value


def remember(key: tuple[object, ...], value: Any, watched: dict[str, Stamp] | None = None) -> None:
    """Keep `value` for as long as the `watched` files keep these stamps."""
    evidence.add(watched or {})
    store(_name(key), marshal.dumps((watched or {}, value)))


def store(name: str, payload: bytes) -> None:
    """An entry under a digest. The launcher reads some."""
    path = _path(name)
    try:
        write_state(path, checksum(payload) + payload, mode=0o600)
        _trim(os.path.dirname(path))
    except OSError:
        pass


def size() -> int:
    """Bytes on disk."""
    total = 0
    for shard in range(SHARDS):
        try:
            total += sum(size for _, size, _ in _entries(f"{cache_folder()}/entries/{shard:02x}"))
        except OSError:
            continue
    return total


def _name(key: tuple[object, ...]) -> str:
    return digest(FORMAT_VERSION, __version__, key)


def _path(name: str) -> str:
    return f"{cache_folder()}/entries/{name[:2]}/{name[2:]}"


def _entries(shard: str) -> list[tuple[int, int, str]]:
    """The age, size and path of each file, oldest first."""
    with os.scandir(shard) as files:
        statuses = [(file.stat(), file.path) for file in files]
    # Some file systems count no blocks for a small or a new file.
    return sorted(
        (status.st_mtime_ns, max(status.st_size, status.st_blocks * _DISK_BLOCK), path)
        for status, path in statuses
    )


def _trim(shard: str) -> None:
    """Each shard keeps its share of the limit, so that no writer ever scans the whole cache."""
    entries = _entries(shard)
    excess = sum(size for _, size, _ in entries) - SIZE_LIMIT // SHARDS
    for _, size, path in entries:
        if excess <= 0:
            return
        os.unlink(path)
        excess -= size

"""Which of a build's links the workloads ran or loaded. Only those are checked."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from ctcc.driver.lock import program_name
from ctcc.errors import CtccError
from ctcc.searching.machine_code import fingerprint_and_size, is_linked
from ctcc.tuners.project.builder import Built

_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000
_EVENT = struct.Struct("iIII")


@contextlib.contextmanager
def watching_opens(paths: list[Path]) -> Iterator[set[Path]]:
    """At its end, the set has those that were opened. Unlike a preload, this sees static programs too."""
    libc, opened = ctypes.CDLL(None, use_errno=True), set[Path]()
    descriptor = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
    try:
        mask = ctypes.c_uint32(_IN_OPEN | _IN_ONESHOT)
        watches = {path: _checked(libc.inotify_add_watch(descriptor, bytes(path), mask)) for path in paths}
        yield opened
        with contextlib.suppress(BlockingIOError):
            while events := os.read(descriptor, 4096 * _EVENT.size):
                fired = {watch for watch, kind, _, _ in _EVENT.iter_unpack(events) if kind & _IN_OPEN}
                opened.update(path for path, watch in watches.items() if watch in fired)
    finally:
        os.close(descriptor)


def programs_among(built: Built, opened: set[Path]) -> list[str]:
    """By the names that their links gave them, since a build may copy or rename what it has linked."""
    outputs = [Path(link.output).resolve() for link in built.links]
    moved = (path for path in opened if path.is_file() and path.resolve() not in outputs)
    ran = {fingerprint_and_size(path)[0] for path in moved}
    codes = {path: fingerprint_and_size(path)[0] for path in outputs if path.is_file() and is_linked(path)}
    found = [path for path, code in codes.items() if code in ran]
    if ran - set(codes.values()):
        found += [path for path in outputs if not path.exists()]
    return sorted({program_name(str(path)) for path in (*found, *opened)})


def _checked(answer: int) -> int:
    if answer < 0:
        raise CtccError(
            f"Cannot watch which programs the workload runs: {os.strerror(ctypes.get_errno())}. "
            "Close programs that watch files, or raise fs.inotify.max_user_instances and max_user_watches."
        )
    return answer

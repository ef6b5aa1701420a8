"""A round's scratch folder and processes, recorded first so that whoever comes next can clear them."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

from ctcc.driver.background import OWN_VARIABLE, host_folder

_PREFIX = "ctcc-sampling-"
_DISK_BLOCK = 512


def make_scratch(parent: str) -> Path:
    sweep()
    scratch = Path(parent, _PREFIX + os.urandom(8).hex())
    _record().symlink_to(scratch)
    scratch.mkdir(mode=0o700)
    return scratch


def sweep() -> None:
    """End what is left of the last round, and delete its files. Call it only with the worker's lock."""
    if not _record().is_symlink():
        return
    scratch = _record().readlink()
    killed: set[int] = set()
    while fresh := _processes_of(scratch) - killed:
        for pid in fresh:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        killed |= fresh
    if scratch.name.startswith(_PREFIX) and scratch.exists():
        # A build may have left folders that cannot be written to.
        subprocess.run(["chmod", "-R", "u+rwX", scratch], stderr=subprocess.DEVNULL, check=False)
        shutil.rmtree(scratch, ignore_errors=True)
    _record().unlink()


def disk_use(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                status = os.lstat(f"{parent}/{name}")
                total += status.st_blocks * _DISK_BLOCK // max(1, status.st_nlink)
    return total


def _record() -> Path:
    return Path(host_folder(), "scratch")


def _processes_of(scratch: Path) -> set[int]:
    """Those that carry the round's mark, and any in their sessions that have dropped it."""
    mark = os.fsencode(f"{OWN_VARIABLE}={scratch}")
    sessions, marked = {}, set()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            sessions[pid] = os.getsid(pid)
            if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                marked.add(sessions[pid])
    return {pid for pid, session in sessions.items() if session in marked - {os.getsid(0)}}

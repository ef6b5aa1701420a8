"""Runs a round in a process of its own. If either of the two is killed, the other clears up.

Its scratch folder is recorded first, so that whoever comes next can clear that and its processes too.
"""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import traceback
from enum import Enum
from pathlib import Path
from typing import NamedTuple, NoReturn

import psutil

from ctcc.driver.background import OWN_VARIABLE, STATE_VARIABLES, host_folder
from ctcc.tuners.background import host
from ctcc.tuners.background.state import Approval, read_approval, read_findings, write_findings
from ctcc.tuning.processes import kill_sessions, session_of
from ctcc.tuning.results import Observer

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 5.0
_SHARE_FOR_MEASURING_DISK = 0.01
# Of the day's time. A round stops itself earlier, but only between its commands.
_LONGEST_OVERRUN = 1.5
_PREFIX = "ctcc-sampling-"
_DISK_BLOCK = 512


class RoundEnding(Enum):
    DONE = "done"
    STOPPED = "stopped"
    CRASHED = "crashed"


class _Overrun(NamedTuple):
    reason: str
    seconds_today: float


def run_round(approval: Approval, foreground: bool, observer: Observer) -> RoundEnding:
    scratch = make_scratch(approval.environment.get("TMPDIR") or "/tmp")
    # Each side learns of the other's end when a pipe closes.
    (child_ended, child_alive), (parent_ended, parent_alive) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        os.close(parent_alive)
        _enter(approval, scratch, parent_ended)
        _sample_and_exit(approval, foreground, observer)
    os.close(child_alive)
    os.close(parent_ended)
    try:
        ending = _watch(approval, foreground, scratch, child_ended)
    finally:
        os.close(parent_alive)
        if not select.select([child_ended], [], [], _GRACE_SECONDS)[0]:
            os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        os.close(child_ended)
        sweep()
    if isinstance(ending, _Overrun):
        note_failure(approval, *ending)
        return RoundEnding.DONE
    return ending or (RoundEnding.CRASHED if status else RoundEnding.DONE)


def note_failure(approval: Approval, reason: str, seconds_today: float = 0.0) -> None:
    findings = read_findings(approval.folder)
    findings.spend(max(0.0, seconds_today - findings.seconds_today))
    findings.outcome = f"failed: {reason}"
    write_findings(approval.folder, findings)


def _watch(
    approval: Approval, foreground: bool, scratch: Path, child_ended: int
) -> RoundEnding | _Overrun | None:
    """None once the round has ended by itself."""
    limit, measure_at = approval.limits.disk_bytes, 0.0
    spent = read_findings(approval.folder).seconds_today
    while not select.select([child_ended], [], [], _POLL_SECONDS)[0]:
        is_withdrawn = read_approval(approval.folder) != approval
        if is_withdrawn or (not foreground and host.is_wanted_in_foreground()):
            return RoundEnding.STOPPED
        if not foreground and host.doing().get(approval.folder.name) == host.SAMPLING:
            spent += _POLL_SECONDS
            if spent > _LONGEST_OVERRUN * approval.limits.daily_seconds:
                return _Overrun("it outlasted the day's time; give `ctcc background on` more --time", spent)
        if (started := time.monotonic()) >= measure_at:
            if disk_use(scratch) > limit:
                return _Overrun(
                    f"it needs over {limit / 2**20:g} MiB; give `ctcc background on` more --disk", spent
                )
            measure_at = started + (time.monotonic() - started) / _SHARE_FOR_MEASURING_DISK
    return None


def _enter(approval: Approval, scratch: Path, parent_ended: int) -> None:
    os.setsid()
    state = {name: os.environ[name] for name in STATE_VARIABLES if name in os.environ}
    os.environ.clear()
    os.environ.update(approval.environment | state | {OWN_VARIABLE: str(scratch), "TMPDIR": str(scratch)})
    tempfile.tempdir = None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_stop_with_parent, args=(parent_ended,), daemon=True).start()


def _stop_with_parent(parent_ended: int) -> None:
    os.read(parent_ended, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_GRACE_SECONDS / 2)
    _leave(1)


def _sample_and_exit(approval: Approval, foreground: bool, observer: Observer) -> NoReturn:
    status = 1
    try:
        os.chdir(approval.project.root)
        from ctcc.tuners.background.sampling import sample  # A waiting worker can do without numpy.

        sample(approval, foreground, observer)
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        _leave(status)


def _leave(status: int) -> NoReturn:
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        with contextlib.suppress(OSError):
            sweep()
    finally:
        os._exit(status)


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
    ended = {os.getsid(0)}
    while sessions := _sessions_of(scratch) - ended:
        kill_sessions(sessions)
        ended |= sessions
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


def _sessions_of(scratch: Path) -> set[int]:
    """Those with a process that carries the round's mark. The others in them may have dropped it."""
    marked = (
        each.pid
        for each in psutil.process_iter(["environ"])
        if (each.info["environ"] or {}).get(OWN_VARIABLE) == str(scratch)
    )
    return set(filter(None, map(session_of, marked)))

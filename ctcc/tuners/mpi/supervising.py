"""Running the user's job on ctcc's own terminal and streams, so that none of its processes outlives it."""

from __future__ import annotations

import _signal
import ctypes
import os
import time

from ctcc.driver.process import become
from ctcc.process_tree import children_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_STOPPING = {_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM}
# Batch systems warn a job with the last two, and launchers pass them to the ranks.
_FORWARDED = _STOPPING | {_signal.SIGUSR1, _signal.SIGUSR2}
_SENT_BY_TERMINAL = 0x80  # SI_KERNEL: the launcher has had it too
# For the launcher to end the ranks on other nodes and remove its shared memory.
_GRACE_SECONDS = 10.0
# For ranks that were asked once, and may write a checkpoint. Slurm's KillWait gives them as long.
_CHECKPOINT_SECONDS = 30.0


class JobEnding:
    status = 0  # negative for a signal
    timed_out = False
    stopped_by = 0  # a signal to ctcc
    seconds = 0.0

    @property
    def has_failed(self) -> bool:
        return self.timed_out or bool(self.status and not self.stopped_by)


def supervise(
    program: str, argv: list[str], environment: Mapping[str, str], time_limit: float | None
) -> JobEnding:
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # ranks that lose their launcher become ours
    # `exec ctcc ...` inherits the shell's background jobs.
    strangers = children_of(os.getpid())
    awaited = {_signal.SIGCHLD, *(each for each in _FORWARDED if _signal.getsignal(each) != _signal.SIG_IGN)}
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, awaited)
    try:
        if (launcher := os.fork()) == 0:
            try:
                prctl(_PR_SET_PDEATHSIG, _signal.SIGTERM, 0, 0, 0)
                _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
                become(program, argv, environment)
            finally:
                os._exit(1)
        ending = _wait(launcher, awaited, time_limit)
        # After a success, what still runs was meant to: a daemon, or a shared ssh connection.
        while (ending.has_failed or ending.stopped_by) and (orphans := children_of(os.getpid()) - strangers):
            for orphan in orphans:
                try:
                    os.kill(orphan, _signal.SIGKILL)
                    os.waitpid(orphan, 0)
                except PermissionError:
                    strangers.add(orphan)
        return ending
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def _wait(launcher: int, awaited: set[int], time_limit: float | None) -> JobEnding:
    """Every request to stop sets a deadline: mpirun can deadlock as it ends, with its ranks unreaped."""
    ending, started = JobEnding(), time.monotonic()
    deadline = started + (time_limit or 1e9)
    while not (ended := os.waitpid(launcher, os.WNOHANG))[0]:
        received = _signal.sigtimedwait(awaited, max(0, deadline - time.monotonic()))
        now, is_stopping = time.monotonic(), ending.timed_out or ending.stopped_by
        if now >= deadline:
            os.kill(launcher, _signal.SIGKILL if is_stopping else _signal.SIGTERM)
            ending.timed_out |= not is_stopping
            deadline = now + _GRACE_SECONDS
        elif received and received.si_signo != _signal.SIGCHLD:
            if received.si_code != _SENT_BY_TERMINAL:
                os.kill(launcher, received.si_signo)
            if received.si_signo in _STOPPING:
                ending.stopped_by = received.si_signo
                deadline = min(deadline, now + _GRACE_SECONDS) if is_stopping else now + _CHECKPOINT_SECONDS
    ending.status, ending.seconds = os.waitstatus_to_exitcode(ended[1]), time.monotonic() - started
    return ending

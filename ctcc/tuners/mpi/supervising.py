"""Running the user's job on ctcc's own terminal and streams, so that none of its processes outlives it."""

import contextlib
import ctypes
import os
import signal
import time
from typing import NamedTuple

from ctcc.driver.process import become
from ctcc.process_tree import children_of
from ctcc.tuning.processes import Launch

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_STOPPING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
# Batch systems warn a job with the last two, and launchers pass them to the ranks.
_FORWARDED = _STOPPING | {signal.SIGUSR1, signal.SIGUSR2}
_SENT_BY_TERMINAL = 0x80  # SI_KERNEL: the launcher has had it too
# For the launcher to end the ranks on other nodes and remove its shared memory.
_GRACE_SECONDS = 10.0


class Ending(NamedTuple):
    status: int  # negative for a signal
    timed_out: bool
    stopped_by: int  # a signal to ctcc, or 0


def supervise(program: str, launch: Launch, time_limit: float | None) -> Ending:
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # ranks that lose their launcher become ours
    # `exec ctcc ...` inherits the shell's background jobs.
    strangers = children_of(os.getpid())
    awaited = {number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN} | {
        signal.SIGCHLD
    }
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        if (launcher := os.fork()) == 0:
            try:
                prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                become(program, list(launch.argv), launch.env or os.environ)
            finally:
                os._exit(1)
        ending = _wait(launcher, awaited, time_limit)
        # After a success, what still runs was meant to: a daemon, or a shared ssh connection.
        while any(ending) and (orphans := children_of(os.getpid()) - strangers):
            for orphan in orphans:
                with contextlib.suppress(PermissionError):
                    os.kill(orphan, signal.SIGKILL)
                    os.waitpid(orphan, 0)
                    continue
                strangers.add(orphan)
        return ending
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _wait(launcher: int, awaited: set[signal.Signals], time_limit: float | None) -> Ending:
    deadline = time.monotonic() + (time_limit or 1e9)
    timed_out, stops = False, []
    while not (ended := os.waitpid(launcher, os.WNOHANG))[0]:
        received = signal.sigtimedwait(awaited, max(0, deadline - time.monotonic()))
        if received:
            if received.si_signo != signal.SIGCHLD and received.si_code != _SENT_BY_TERMINAL:
                os.kill(launcher, received.si_signo)
            if received.si_signo not in _STOPPING:
                continue
            stops.append(received.si_signo)
        elif not (timed_out or stops):
            timed_out = True
            os.kill(launcher, signal.SIGTERM)
        # Asked once, ranks may take their time over a checkpoint. But mpirun can hang after they are gone.
        elif timed_out or len(stops) > 1 or not children_of(launcher):
            os.kill(launcher, signal.SIGKILL)
        deadline = time.monotonic() + _GRACE_SECONDS
    return Ending(os.waitstatus_to_exitcode(ended[1]), timed_out, stops[-1] if stops else 0)

"""`ctcc mpi run`: the first run of a job is profiled, and later ones get settings.

Its start counts against the gain, so it imports the rest of the tuner only after a change.
"""

from __future__ import annotations

import _signal
import ctypes
import os
import time

from ctcc import cache
from ctcc.driver.process import Interrupted, become, say
from ctcc.errors import CtccError
from ctcc.locations import data_folder
from ctcc.process_tree import children_of
from ctcc.switches import is_set
from ctcc.tuners.mpi.job import History, MpiJob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import NoReturn

    # Variables, the launcher's options, the settings' digest if the user's runs judge them, and warnings.
    Start = tuple[dict[str, str], list[str], str, list[str]]

_TIMED_OUT_STATUS = 124
_AS_IT_IS, _UNAFFECTED = "Running the command as it is.", "The run itself was not affected."
_NO_DIGITS = str.maketrans("", "", "0123456789")

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_STOPPING = {_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM}
# Batch systems warn a job with the last two, and launchers pass them to the ranks.
_FORWARDED = _STOPPING | {_signal.SIGUSR1, _signal.SIGUSR2}
_SENT_BY_TERMINAL = 0x80  # SI_KERNEL: the launcher has had it too
# For the launcher to end the ranks on other nodes and remove its shared memory.
_GRACE_SECONDS = 10.0
# For ranks that were asked once, and may write a checkpoint. Slurm's KillWait gives them as long.
_CHECKPOINT_SECONDS = 30.0


def run_and_exit(job: MpiJob, tolerance: float, time_limit: float | None, profile: bool = False) -> NoReturn:
    if is_set("CTCC_DISABLE"):
        become(job.launcher, list(job.command))
    start: Start | None = {}, [], "", []
    with _NeverInTheWay(_AS_IT_IS):
        job.require_launcher()
        start = None if profile else stored_start(job, tolerance)
    ending = _run(job, start, time_limit) if start else _run_profiled(job, tolerance, time_limit)
    if ending.timed_out:
        os._exit(_TIMED_OUT_STATUS)
    if ending.stopped_by:
        Interrupted(ending.stopped_by).die()
    os._exit(ending.status if ending.status >= 0 else 128 - ending.status)


def stored_start(job: MpiJob, tolerance: float) -> Start | None:
    """None if the job has no profile yet."""
    circumstances = [*map(os.environ.get, ("CTCC_FROZEN", "HOME", "UCX_CONFIG_DIR"))]
    key = "mpi run", data_folder(), job.workload, float(tolerance), circumstances
    # The commands of a named job may differ in a seed. No number sets a knob, unless in a file's name.
    exact, numberless = (*key, job.command), (*key, [word.translate(_NO_DIGITS) for word in job.command])
    start: Start | None = cache.recall(numberless) or cache.recall(exact)
    if start:
        return start
    from ctcc.tuners.mpi.deciding import advise

    if not (advice := advise(job, tolerance)):
        return None
    controls, decision, watched = advice
    settings = decision.settings
    start = controls.variables(settings), controls.options(settings), decision.on_trial, decision.warnings
    cache.remember(exact if job.settings_files else numberless, start, watched)
    return start


def _run(job: MpiJob, start: Start, time_limit: float | None) -> JobEnding:
    variables, options, on_trial, warnings = start
    for warning in warnings:
        say(warning)
    is_tuned, is_judged = bool(variables or options) and not on_trial, False
    if on_trial:
        with _NeverInTheWay(_AS_IT_IS):
            history = History(job.workload, on_trial)
            is_tuned, is_judged = not history.wants_defaults, not history.has_lost
    if is_judged and not is_tuned:
        say("This run has the defaults, to check that the predicted settings gain.")
    argv = [job.command[0], *options * is_tuned, *job.command[1:]]
    ending = supervise(job.launcher, argv, os.environ | (variables if is_tuned else {}), time_limit)
    if ending.has_failed:
        _say_failure(job, ending, time_limit, "CTCC_DISABLE=1 runs it without ctcc's settings." * is_tuned)
    if is_judged and not ending.stopped_by:
        with _NeverInTheWay(_UNAFFECTED):
            history = History(job.workload, on_trial)  # another run may have ended meanwhile
            history.add(is_tuned, float("inf") if ending.has_failed else ending.seconds)
            if history.has_lost:
                say("The predicted settings lost to the defaults, which this job gets from now on.")
    return ending


def _run_profiled(job: MpiJob, tolerance: float, time_limit: float | None) -> JobEnding:
    from contextlib import ExitStack

    from ctcc.tuners.mpi.profile import save_profile
    from ctcc.tuners.mpi.profiling import profiling
    from ctcc.tuning.processes import Launch

    launch, profiled = Launch(job.command), None
    with ExitStack() as stack:
        with _NeverInTheWay(_AS_IT_IS):
            profiled = stack.enter_context(profiling(job, launch))
            launch = profiled.launch
        ending = supervise(job.launcher, list(launch.argv), launch.env or os.environ, time_limit)
        with _NeverInTheWay(_UNAFFECTED):
            if ending.has_failed:
                _say_failure(job, ending, time_limit, profiled.unfinished() if profiled else "")
            elif profiled and not ending.stopped_by:
                save_profile(job.key, profiled.profile())
                History(job.workload, "none").add(False, ending.seconds)
                start = stored_start(job, tolerance)
                gets = "gets other settings" if start and (start[0] or start[1]) else "keeps the defaults"
                say(f"Profiled this run. The next one {gets}, and --explain says why.")
    return ending


def _say_failure(job: MpiJob, ending: JobEnding, time_limit: float | None, hint: str) -> None:
    if ending.timed_out:
        what = f"was still running after {time_limit:g} s: a rank may be hung, or --timeout too short"
    elif ending.status < 0:
        what = f"was killed by signal {-ending.status} ({_signal.strsignal(-ending.status)})"
    else:
        what = f"exited with status {ending.status}: a rank failed, or could not start"
    say(f"{job.command[0]} {what}. None of its processes is left on this node. {hint}".strip())


class _NeverInTheWay:
    """Reports an error of ctcc's, and goes on."""

    def __init__(self, consequence: str) -> None:
        self._consequence = consequence

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, Exception):
            cause = error if isinstance(error, CtccError) else f"{type(error).__name__}: {error}."
            say(f"{cause} {self._consequence}")
        return isinstance(error, Exception)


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
    """Runs the job on ctcc's own terminal and streams, so that none of its processes outlives it."""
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

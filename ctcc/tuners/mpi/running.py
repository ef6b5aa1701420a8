"""`ctcc mpi run`: the first run of a job is profiled, and later ones get predicted settings."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.deciding import Decision, decide
from ctcc.tuners.mpi.job import Job
from ctcc.tuners.mpi.library import find_library
from ctcc.tuners.mpi.profile import load_profile, save_profile
from ctcc.tuners.mpi.profiling import Profiling, profiling
from ctcc.tuners.mpi.supervising import Ending, supervise
from ctcc.tuning.processes import Launch

_WITHOUT_CTCC = "CTCC_DISABLE=1 runs it without ctcc's settings."


@dataclass(frozen=True)
class Advice:
    controls: Controls
    decision: Decision


@dataclass(frozen=True)
class Request:
    job: Job
    tolerance: float | None = None
    time_limit: float | None = None
    profile_again: bool = False


def advise(job: Job, tolerance: float | None) -> Advice | None:
    """None if the job has no profile yet."""
    job.require_launcher()
    if not (profile := load_profile(job.key)):
        return None
    controls = Controls(job, find_library(job, profile), profile, any_order=bool(tolerance))
    return Advice(controls, decide(job, controls, tolerance))


def run_job(request: Request, say: Callable[[str], None]) -> Ending:
    job, launch = request.job, Launch(request.job.command)
    profiled: Profiling | None = None
    tuned = False
    with ExitStack() as stack:
        with _never_in_the_way(say, "Running the command as it is."):
            job.require_launcher()
            if advice := None if request.profile_again else advise(job, request.tolerance):
                for warning in advice.decision.warnings:
                    say(warning)
                launch, tuned = (
                    advice.controls.launch(advice.decision.settings, launch),
                    bool(advice.decision.settings),
                )
            else:
                profiled = stack.enter_context(profiling(job, launch))
                launch = profiled.launch
        ending = supervise(job.launcher, launch, request.time_limit)
        with _never_in_the_way(say, "The run itself was not affected."):
            if ending.timed_out or (ending.status and not ending.stopped_by):
                hints = [profiled.unfinished() if profiled else "", _WITHOUT_CTCC * tuned]
                say(" ".join(filter(None, [_describe(request, ending), *hints])))
            elif profiled and not ending.stopped_by:
                save_profile(job.key, profiled.profile())
                say("Profiled this run. The next one gets predicted settings, which --explain shows.")
    return ending


def _describe(request: Request, ending: Ending) -> str:
    if ending.timed_out:
        what = f"was still running after {request.time_limit:g} s: a rank may be hung, or --timeout too short"
    elif ending.status < 0:
        what = f"was killed by signal {-ending.status} ({signal.strsignal(-ending.status)})"
    else:
        what = f"exited with status {ending.status}: a rank failed, or could not start"
    return f"{request.job.command[0]} {what}. None of its processes is left on this node."


@contextmanager
def _never_in_the_way(say: Callable[[str], None], consequence: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        say(f"{error if isinstance(error, CtccError) else f'{type(error).__name__}: {error}.'} {consequence}")

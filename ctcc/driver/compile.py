"""The compile path, from the caller's words to the compiler's exit."""

from __future__ import annotations

import _signal
import os

from ctcc import cache
from ctcc.driver import ccache, journal
from ctcc.driver.classify import admit_precompiled, classify, parse
from ctcc.driver.command import NESTING_VARIABLE, OWN_NAMES, CompilerNotFound, resolve
from ctcc.driver.plan import AT_LINK, LOCK, PASS_THROUGH, TRIAL_VARIABLE, pass_through
from ctcc.driver.process import Interrupted, Interruptible, become, say
from ctcc.driver.replay import Recorder
from ctcc.errors import CtccError
from ctcc.locations import background_folder, find_lock, lock_pointer, places_of_locks
from ctcc.switches import is_set
from ctcc.toolchains.gnu_options import TAKES_OPERAND
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ctcc.driver.command import Command
    from ctcc.driver.plan import Plan
    from ctcc.toolchains.invocation import Invocation

_COMMAND_NOT_FOUND = 127
_NEVER_LOCKED = (Reason.NESTED, Reason.PROBE, Reason.NO_CODE, Reason.STREAM)


def compile_and_exit(called_as: str, arguments: list[str]) -> NoReturn:
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    if called_as in OWN_NAMES and _asks_to_explore(arguments):
        say("--explore is an option of ctcc's. Put it before the compiler and its arguments.")
        os._exit(1)
    recorder = Recorder(arguments)
    try:
        command = resolve(called_as, arguments)
    except CompilerNotFound as error:
        say(str(error))
        os._exit(_COMMAND_NOT_FOUND)
    as_given = command.program, [*command.prefix, *command.arguments]
    try:
        with Interruptible():
            done = _compile_tuned(command, recorder)
        if done:
            os._exit(0)
    except Interrupted as interruption:
        interruption.die()
    except CtccError as error:
        say(f"{error} Compiling without ctcc's flags.")
        journal.record(pass_through(Reason.BAD_SETTINGS), [])
    except Exception:  # Whatever goes wrong in ctcc, the build goes on.
        journal.record(pass_through(Reason.INTERNAL_ERROR), [])
    if command.stands_in:
        become(command.program, [*command.prefix, *command.arguments])
    become(*as_given)


def _asks_to_explore(arguments: list[str]) -> bool:
    return any(
        word.partition("=")[0] == "--explore" and previous not in TAKES_OPERAND
        for previous, word in zip(["", *arguments], arguments, strict=False)
    )


def plan_for(command: Command) -> tuple[Invocation, Plan]:
    return _plan_for(command, os.path.isdir(background_folder()), may_defer=False)


def _plan_for(command: Command, sampling: bool, may_defer: bool) -> tuple[Invocation, Plan]:
    nested = NESTING_VARIABLE in os.environ
    lock = (
        None if nested or is_set("CTCC_DISABLE") else os.environ.get("CTCC_LOCK") or _find_lock(os.getcwd())
    )
    under_ccache = ccache.is_the_caller()
    sampling = sampling and not (lock or nested or under_ccache or is_set("CTCC_DISABLE"))
    sampled = _sampled_lock(".") if sampling else None
    cache.evidence.is_complete &= not (lock or sampling or under_ccache)
    if not under_ccache and (nearest := lock or sampled):
        from ctcc.driver.lock_compiler import steer_mpi_wrapper, use_locked_compiler

        use_locked_compiler(command, nearest)
        command.mark_nesting()
        steer_mpi_wrapper(command, nearest)
    else:
        command.mark_nesting()
    invocation = parse(command, with_hidden=not (nested or is_set("CTCC_DISABLE")))
    if is_set("CTCC_DISABLE"):
        return invocation, pass_through(Reason.DISABLED)
    reason = Reason.NESTED if nested else classify(invocation)
    if sampling and not sampled and invocation.sources:
        sampled = _sampled_lock(os.path.dirname(invocation.sources[0].path))
    lock = None if reason in _NEVER_LOCKED else lock or _lock_elsewhere(invocation) or sampled
    if lock and not under_ccache:
        from ctcc.driver.lock_compile import locked_plan

        cache.evidence.is_complete = False
        if plan := locked_plan(lock, command, invocation, reason):
            return invocation, plan
    if reason and not (reason == Reason.PRECOMPILED and admit_precompiled(command, invocation)):
        return invocation, pass_through(reason)
    from ctcc.driver.decide import decide

    plan = decide(command, invocation, may_defer)
    if under_ccache:
        plan.notes += [notice for notice in ccache.notices(bool(lock)) if notice not in plan.notes]
    return invocation, plan


def _find_lock(folder: str) -> str | None:
    return find_lock(folder) if any([*map(cache.consult, places_of_locks(folder))]) else None


def _sampled_lock(folder: str) -> str | None:
    from ctcc.driver.background import find_winner

    return find_winner(folder)


def _lock_elsewhere(invocation: Invocation) -> str | None:
    """For a build folder outside its project."""
    if not invocation.sources:
        pointer = lock_pointer(os.getcwd())
        return pointer if cache.consult(pointer) and os.path.isfile(pointer) else None
    folder = os.path.dirname(invocation.sources[0].path)
    return _find_lock(os.path.realpath(folder)) if folder else None


def _has_nests_at_link(invocation: Invocation, plan: Plan) -> bool:
    """Of its own, or perhaps in the objects that it links."""
    is_plain_link = invocation.links and plan.reason_name in (Reason.NO_SOURCE, Reason.NOTHING_TO_ADD)
    return plan.settings.get("nests") == AT_LINK or (
        is_plain_link and set(invocation.cautions) == {Reason.LINK_TIME}
    )


def _run_plain(command: Command, invocation: Invocation, plan: Plan) -> tuple[bool, Plan]:
    """Whether it is done, and by which plan."""
    from ctcc.driver.tuned_compile import OtherNumbers, run_tuned

    try:
        return (True, plan) if run_tuned(command, invocation, plan) else (False, pass_through(Reason.REFUSED))
    except OtherNumbers:
        from ctcc.driver.decide import decide

        plan = decide(command, invocation, may_defer=False)
        return _run_plain(command, invocation, plan) if plan.added or plan.edits else (False, plan)


def _compile_tuned(command: Command, recorder: Recorder) -> bool:
    """False if it remains to run the user's own command."""
    sampling = cache.consult(background_folder()) and os.path.isdir(background_folder())
    invocation, plan = _plan_for(command, sampling, may_defer=True)
    if sampling and plan.reason_name not in (Reason.DISABLED, Reason.NESTED, Reason.NO_CODE):
        from ctcc.driver.background import note_build

        may_have_nests = plan.source != PASS_THROUGH or plan.reason_name == Reason.NOTHING_TO_ADD
        words = [command.compiler, *command.arguments] if may_have_nests and invocation.sources else []
        note_build([source.path for source in invocation.sources], words)
    in_a_trial = TRIAL_VARIABLE in os.environ
    if plan.notes and invocation.sources and not in_a_trial:
        from ctcc.driver.notices import announce

        announce(plan.notes, invocation.sources[0].path)
    done = False
    if _has_nests_at_link(invocation, plan) and not in_a_trial:
        from ctcc.driver.link_time import run_with_lto

        done = run_with_lto(command, invocation, plan)
    elif plan.source == PASS_THROUGH and not (sampling or in_a_trial):
        recorder.record(command, invocation, plan)
    elif plan.source == LOCK and (plan.added or plan.edits):
        from ctcc.driver.lock_compile import run_locked

        done = run_locked(command, invocation, plan)
        plan = plan if done else pass_through(Reason.REFUSED)
    elif plan.added or plan.edits:
        done, plan = _run_plain(command, invocation, plan)
    # A probe's failure is its answer, and a trial's says that the compiler will not do.
    if command.stands_in and not (done or in_a_trial or plan.reason_name in _NEVER_LOCKED):
        from ctcc.driver.lock_compile import run_with

        done = run_with(command, invocation, [])
        command.stand_down()
    if not in_a_trial:
        journal.record(plan, [source.path for source in invocation.sources])
    return done

"""The compile path, from the caller's words to the compiler's exit."""

from __future__ import annotations

import _signal
import os

from ctcc.driver import journal
from ctcc.driver.caller import is_set
from ctcc.driver.classify import classify, parse
from ctcc.driver.command import NESTING_VARIABLE, CompilerNotFound, resolve
from ctcc.driver.plan import pass_through
from ctcc.driver.process import Interrupted, Interruptible, become, say
from ctcc.errors import CtccError
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ctcc.driver.command import Command
    from ctcc.driver.plan import Plan
    from ctcc.toolchains.invocation import Invocation

_COMMAND_NOT_FOUND = 127


def compile_and_exit(called_as: str, arguments: list[str]) -> NoReturn:
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    try:
        command = resolve(called_as, arguments)
    except CompilerNotFound as error:
        say(str(error))
        os._exit(_COMMAND_NOT_FOUND)
    try:
        with Interruptible():
            done = _compile_tuned(command)
        if done:
            os._exit(0)
    except Interrupted as interruption:
        interruption.die()
    except CtccError as error:
        say(f"{error} Compiling without ctcc's flags.")
        journal.record(pass_through(Reason.BAD_SETTINGS), [])
    except Exception:  # Whatever goes wrong in ctcc, the build goes on.
        journal.record(pass_through(Reason.INTERNAL_ERROR), [])
    become(command.program, [*command.prefix, *command.arguments])


def plan_for(command: Command) -> tuple[Invocation, Plan]:
    nested = NESTING_VARIABLE in os.environ
    command.mark_nesting()
    invocation = parse(command)
    if is_set("CTCC_DISABLE"):
        return invocation, pass_through(Reason.DISABLED)
    if reason := Reason.NESTED if nested else classify(invocation):
        return invocation, pass_through(reason)
    from ctcc.driver.decide import decide

    return invocation, decide(command, invocation)


def _compile_tuned(command: Command) -> bool:
    """False if it remains to run the user's own command."""
    invocation, plan = plan_for(command)
    done = False
    if plan.added or plan.directives:
        from ctcc.driver.tuned_compile import run_tuned

        done = run_tuned(command, invocation, plan)
        plan = plan if done else pass_through(Reason.REFUSED)
    if plan.reason_name not in (Reason.DISABLED, Reason.NESTED):
        journal.record(plan, [source.path for source in invocation.sources])
    return done

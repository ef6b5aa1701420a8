"""Runs a command as a lock has planned it, with a way back if that fails."""

from __future__ import annotations

import os

from ctcc.driver.lock_plan import LockPlanner, point_at_lock
from ctcc.driver.plan import TRIAL_VARIABLE
from ctcc.driver.preferences import note_preferences
from ctcc.driver.process import capture, show
from ctcc.driver.tuned_compile import run_tuned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.driver.plan import Plan
    from ctcc.toolchains.invocation import Invocation


def locked_plan(path: str, command: Command, invocation: Invocation, reason: str | None) -> Plan | None:
    if TRIAL_VARIABLE in os.environ:
        from ctcc.driver.lock_trial import TrialPlanner

        return TrialPlanner(path, command, invocation, reason).plan()
    plan = LockPlanner(path, command, invocation, reason).plan()
    if plan and "lto" in plan.settings and invocation.sources:
        point_at_lock(path)
    if plan and invocation.sources:
        note_preferences(plan, invocation)
    return plan


def run_locked(command: Command, invocation: Invocation, plan: Plan) -> bool:
    """False if the user's own command must run after all."""
    if TRIAL_VARIABLE in os.environ:
        from ctcc.driver.lock_trial import run_remembering

        done = run_remembering(invocation, plan, lambda: _run(command, invocation, plan))
    else:
        done = _run(command, invocation, plan)
    return done or (bool(plan.fallback) and run_with(command, invocation, plan.fallback))


def _run(command: Command, invocation: Invocation, plan: Plan) -> bool:
    if invocation.sources and (plan.settings or plan.edits):
        return run_tuned(command, invocation, plan)
    return run_with(command, invocation, plan.added)


def run_with(command: Command, invocation: Invocation, added: list[str]) -> bool:
    result = capture(command.program, [*command.prefix, *invocation.with_added(added)])
    if not result.failed:
        show(1, result.stdout)
        show(2, result.stderr)
    return not result.failed

"""Runs a command as a lock has planned it, with a way back if that fails."""

import os

from ctcc import cache
from ctcc.driver.classify import classify
from ctcc.driver.command import Command
from ctcc.driver.lock_plan import LockPlanner, point_at_lock
from ctcc.driver.plan import TRIAL_VARIABLE, Plan
from ctcc.driver.preferences import note_preferences
from ctcc.driver.process import capture, show
from ctcc.driver.scratch_folder import ScratchFolder
from ctcc.driver.tuned_compile import run_tuned
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.invocation import Invocation
from ctcc.toolchains.knobs import split_memory
from ctcc.toolchains.link_options import lists_dependencies, with_copied_inputs
from ctcc.toolchains.project_flags import FAT_OBJECTS
from ctcc.toolchains.sealed_objects import unsealed_copy


def locked_plan(path: str, command: Command, invocation: Invocation, reason: str | None) -> Plan | None:
    if invocation.is_fortran:
        from ctcc.toolchains.gfortran import admit

        invocation = parse_gnu(invocation.arguments)  # To all else it remains another language.
        admit(command.compiler, invocation)
        reason = classify(invocation)
    if TRIAL_VARIABLE in os.environ:
        from ctcc.driver.lock_trial import TrialPlanner

        return TrialPlanner(path, command, invocation, reason).plan()
    planner = LockPlanner(path, command, invocation, reason)
    plan = planner.plan()
    if plan and plan.edits and all(bases := [unit.basis for unit in planner.job.units]):
        plan.basis = cache.digest(bases, invocation.options, plan.added)
    if plan and invocation.sources and not invocation.links:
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
    if "lto" not in plan.settings:
        return _run_as_planned(command, invocation, plan)
    if invocation.links:
        return _link_optimised(command, invocation, plan)
    from ctcc.toolchains.sealed_objects import seal

    if done := _run_as_planned(command, invocation, plan):
        for output in invocation.outputs() if FAT_OBJECTS in plan.added else ():
            seal(output)
    return done


def _link_optimised(command: Command, invocation: Invocation, plan: Plan) -> bool:

    if lists_dependencies(invocation):
        capture(command.program, [*command.prefix, *invocation.arguments])
    with ScratchFolder() as scratch:
        return _run_as_planned(command, with_unsealed_inputs(invocation, scratch), plan)


def _run_as_planned(command: Command, invocation: Invocation, plan: Plan) -> bool:
    if invocation.sources and (split_memory(plan.settings)[0] or plan.edits):
        return run_tuned(command, invocation, plan)
    return run_with(command, invocation, plan.added)


def run_with(command: Command, invocation: Invocation, added: list[str]) -> bool:
    result = capture(command.program, [*command.prefix, *invocation.with_added(added)])
    if not result.failed:
        show(1, result.stdout)
        show(2, result.stderr)
    return not result.failed


def with_unsealed_inputs(link: Invocation, folder: str) -> Invocation:
    """The same link, of copies in `folder`."""
    options = with_copied_inputs(link, lambda path: unsealed_copy(path, folder))
    changed = parse_gnu([word for _, words in options for word in words])
    for name in vars(link).keys() - {"arguments", "options", "insert_at"}:
        setattr(changed, name, getattr(link, name))
    return changed

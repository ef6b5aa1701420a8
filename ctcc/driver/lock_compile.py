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
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.knobs import split_memory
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
    """The same link, of copies in `folder`. It lists no dependencies, since those would name the copies."""
    options = [words for role, words in link.options if role == Role.LINK]
    search = ["".join(words)[2:] for words in options if words[0].startswith("-L")]
    arguments = []
    for role, words in link.options:
        if role == Role.LINK and _lists_dependencies(words):
            continue
        path = _input_file("".join(words), search) if role == Role.LINK else None
        copy = path and unsealed_copy(path, folder)
        arguments += [copy] if copy else words
    changed = parse_gnu(arguments)
    for name in vars(link).keys() - {"arguments", "options", "insert_at"}:
        setattr(changed, name, getattr(link, name))
    return changed


def lists_dependencies(link: Invocation) -> bool:
    return any(_lists_dependencies(words) for role, words in link.options if role == Role.LINK)


def _lists_dependencies(option: list[str]) -> bool:
    """As CMake spells it."""
    return option[-1].removeprefix("-Wl,").startswith("--dependency-file=")


def _input_file(option: str, search: list[str]) -> str | None:
    """A shared library may or may not be the linker's choice, so an archive beside one is left."""
    if not option.startswith("-l"):
        return None if option.startswith("-") or option.endswith(".so") or ".so." in option else option
    names = [option[3:]] if option.startswith("-l:") else [f"lib{option[2:]}.so", f"lib{option[2:]}.a"]
    found = next((path for each in search for name in names if os.path.isfile(path := f"{each}/{name}")), "")
    return found if found.endswith(".a") else None

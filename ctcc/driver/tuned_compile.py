"""Compiles with added flags, and shows only what the user's own command would have said."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.edited_sources import EditedSources, SourceChanged
from ctcc.driver.process import capture, show
from ctcc.driver.real_compile import RealCompile
from ctcc.driver.scratch_folder import ScratchFolder
from ctcc.toolchains.compiler import without_dependency_variables
from ctcc.toolchains.diagnostics import are_the_users_own
from ctcc.toolchains.dialects import DIALECTS
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.driver.plan import Edits, Plan
    from ctcc.driver.process import Captured
    from ctcc.toolchains.invocation import Invocation

_WRITE_NAMED_FILES = ("-Map", "-dependency-file", "-out-implib", "-dumpdir", "-dumpbase", "-Wa,-a")


class OtherNumbers(Exception):
    """The edits change a constant that the compiler works out, so the plan does not hold."""


def run_tuned(command: Command, invocation: Invocation, plan: Plan) -> bool:
    """False if the user's own command must run after all. Nothing has been shown by then."""
    if plan.edits:
        result = _compile_with_edits(command, invocation, plan, plan.edits)
    else:
        result = _compile_real(command, invocation, plan, [])
    if result:
        show(1, result.stdout)
        show(2, result.stderr)
    return result is not None


def _compile_with_edits(
    command: Command, invocation: Invocation, plan: Plan, edits: Edits, may_repeat: bool = True
) -> Captured | None:
    """The output is the edited source's. Warnings and dependency files are those of the real one."""
    real = RealCompile(invocation, plan)
    known = real.repeat() if may_repeat else None
    with ScratchFolder() as scratch:
        # What is remembered has passed the comparison.
        compares = plan.compares_numbers and not known
        dumps = [f"{scratch}/{name}.dump" for name in ("real", "edited") if compares]
        flags = [DIALECTS[plan.family].dump_option + path for path in dumps]
        if (result := known or _compile_real(command, invocation, plan, flags[:1])) is None:
            return None
        try:
            sources = EditedSources(edits, plan.family, scratch)
        except SourceChanged:
            return _compile_real(command, invocation, plan, []) if known else result
        if (edited := _compile_edited(command, invocation, [*plan.added, *flags[1:]], sources)).failed:
            return None
        if dumps:
            _require_the_same_numbers(invocation, *dumps)
    # A linker reads files that no plan watches. Under -w, only it still speaks.
    if invocation.links and (edited.stdout or edited.stderr):
        return _compile_with_edits(command, invocation, plan, edits, may_repeat=False) if known else result
    if not known:
        real.remember(result)
    return result


def _require_the_same_numbers(invocation: Invocation, real: str, edited: str) -> None:
    try:
        from ctcc.toolchains.worked_out import numbers_dumped

        if (numbers := numbers_dumped(real)) is None or numbers != numbers_dumped(edited):
            raise OtherNumbers
    except BaseException:
        # After an interruption too, or a build system would take it for done.
        for output in filter(os.path.isfile, invocation.outputs()):
            os.unlink(output)
        raise


def _compile_real(command: Command, invocation: Invocation, plan: Plan, dump: list[str]) -> Captured | None:
    result = capture(command.program, [*command.prefix, *invocation.with_added([*plan.added, *dump])])
    if result.failed:
        return None
    if plan.added and not are_the_users_own(result.stderr, plan.family, invocation):
        own = _own_diagnostics(command, invocation, plan, result.stderr)
        if own is None:
            return None
        result.stderr = own
    return result


def _own_diagnostics(command: Command, invocation: Invocation, plan: Plan, tuned: bytes) -> bytes | None:
    """None if only running the command itself can tell."""
    # The tuned messages stand for the locale and the terminal. A link reads files that no plan watches.
    key = ("own diagnostics", plan.basis, tuned) if plan.basis and not invocation.links else None
    known: bytes | None = cache.recall(key) if key else None
    if known is not None or not _can_compile_aside(invocation):
        return known
    aside = _compile_aside(command, invocation)
    if aside.failed:
        return None
    if key:
        cache.remember(key, aside.stderr)
    return aside.stderr


def _can_compile_aside(invocation: Invocation) -> bool:
    """Whether a run with another -o says all that the command would, and overwrites nothing."""
    line = " ".join(invocation.words(Role.LINK, Role.OTHER))
    if Trait.VERBOSE in invocation.traits or any(option in line for option in _WRITE_NAMED_FILES):
        return False
    return invocation.links or len(invocation.sources) == 1


def _compile_aside(command: Command, invocation: Invocation) -> Captured:
    """The user's own flags once more, only to hear what the compiler says of them."""
    with ScratchFolder() as scratch:
        words = invocation.rewritten([], f"{scratch}/{os.path.basename(invocation.output or 'a.out')}")
        return capture(command.program, [*command.prefix, *words], without_dependency_variables())


def _compile_edited(
    command: Command, invocation: Invocation, added: list[str], edited: EditedSources
) -> Captured:
    words = edited.command(invocation, invocation.rewritten([*added, "-w"], invocation.output))
    result = capture(command.compiler, [command.compiler, *words], without_dependency_variables())
    if Trait.DEBUG_INFO in invocation.traits and not result.failed:
        for output in invocation.outputs():
            edited.restore_checksums(output)
    return result

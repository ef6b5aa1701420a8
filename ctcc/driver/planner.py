"""Chooses a command's flags: a confirmed winner's, or else none, with the nests rewritten that can be."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver import ccache
from ctcc.driver.hazards import Hazard
from ctcc.driver.job import Job
from ctcc.driver.loop_scan import NOT_READ
from ctcc.driver.plan import Plan, pass_through, plain_nests
from ctcc.driver.preferences import Preferences
from ctcc.driver.unit import DoesNotPreprocess, ReadsAStream
from ctcc.driver.watched import Watched
from ctcc.driver.winners import Winner, family_folder, names_folder, profile_folder, read_winner
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import loop_knob, split_loop_knob, split_memory, without
from ctcc.toolchains.reasons import Reason
from ctcc.toolchains.retired import retired_in, successor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings


class Planner:
    def __init__(self, command: Command, invocation: Invocation, may_defer: bool = False) -> None:
        """With `may_defer`, the plan may leave a check to the compile."""
        self.command, self.invocation, self._may_defer = command, invocation, may_defer
        self.watched = Watched()

    def plan(self) -> Plan:
        invocation = self.invocation
        self.watched.add([self.command.compiler])
        each = [
            Preferences(os.path.dirname(source.path) or ".", self.watched) for source in invocation.sources
        ]
        if any(
            preferences.excludes(source.path)
            for preferences, source in zip(each, invocation.sources, strict=True)
        ):
            return pass_through(Reason.OPTED_OUT)
        self.preferences = each[0]
        compiler = identify([self.command.compiler, *invocation.words(Role.MACHINE)])
        if compiler is None:
            # It may only have failed to start, for want of a licence or a loaded module.
            self.watched.is_sound = False
            return pass_through(Reason.UNKNOWN_COMPILER)
        if compiler.architecture is None:
            return pass_through(Reason.UNKNOWN_PLATFORM)
        self.job = Job(compiler, invocation, self.preferences, self.watched)
        try:
            plan = self._measured() or self._unmeasured()
        except DoesNotPreprocess as error:
            # A missing header may be generated a moment later.
            self.watched.is_sound = False
            return pass_through(
                Reason.STREAM if isinstance(error, ReadsAStream) else Reason.PREPROCESSING_FAILED
            )
        if not (job := self.job).has_read_units:
            plan.has_read_no_source, plan.searched_names = True, sorted(job.searched_names)
            plan.rests_on_scan = bool(job.scans) and not any(job.scans.values())
        return plan

    def _measured(self) -> Plan | None:
        job = self.job
        if self.preferences.frozen or (job.is_cross and job.speller.hardware is None):
            return None
        if not self._may_have_a_winner():
            return None
        if self._has_precompiled_header():
            return None
        winner, path = self._program_winner() if job.is_whole_program else (None, "")
        winner = winner or _merged([self._usable_winner(job.unit_winner_path(unit)) for unit in job.units])
        if winner is None:
            return None
        settings, memory = split_memory(successor(winner.settings))
        plan = self._render(Plan("measured", _describe(winner)), settings)
        if memory:
            self._add_memory(plan, memory)
        if "pgo" in plan.settings:
            self._add_profile(plan, path)
        if retired := retired_in(winner.settings):
            plan.notes.append(f"left out {' '.join(retired)}, which ctcc no longer has; search again")
        if plan.settings != winner.settings:
            plan.reason = "a search's winner, but not as it was timed, so its speed-up is not known"
        return plan

    def _may_have_a_winner(self) -> bool:
        """Only the preprocessed code tells, which is too dear for every file of every build."""
        job, family = self.job, self.job.compiler.family
        if not os.path.isdir(folder := family_folder(family)):
            self.watched.add([folder])
            return False
        paths = (source.path for source in self.invocation.sources)
        has_list = os.path.isdir(names_folder(family))
        return not has_list or any(job.is_searched(family, path) or job.reads_loops(path) for path in paths)

    def _program_winner(self) -> tuple[Winner | None, str]:
        for full_target in (True, False) if self.job.speller.hardware else (False,):
            if winner := self._usable_winner(path := self.job.program_winner_path(full_target)):
                return winner, path
        return None, ""

    def _usable_winner(self, path: str) -> Winner | None:
        self.watched.add([path])
        winner, job = read_winner(path), self.job
        if winner is None or ("math" in winner.settings and not self.preferences.fast_math):
            return None
        has_target = "target" in successor(winner.settings)
        if has_target and job.speller.hardware is None:
            return None
        # What is left of it was never run, nor searched for fused instructions.
        if retired_in(winner.settings) and (has_target or job.results_depend_on_flags()):
            return None
        return winner

    def _add_memory(self, plan: Plan, memory: Settings) -> None:
        from ctcc.driver.memory_plan import add_memory
        from ctcc.toolchains.memory import obstacle_to_memory

        compiler = self.job.compiler
        add_memory(plan, compiler, memory, obstacle_to_memory(compiler, self.invocation))
        # It rests on the link's other inputs and on installed libraries, which nothing watches.
        self.watched.is_sound = False

    def _add_profile(self, plan: Plan, winner_path: str) -> None:
        folder = profile_folder(winner_path)
        self.watched.add([folder])
        # gcc's way of naming the profile would also move these files.
        has_side_files = Trait.SIDE_FILES in self.invocation.traits or self.invocation.words(Role.SIDE_OUTPUT)
        if winner_path and os.path.isdir(folder) and not has_side_files:
            plan.added += self.job.speller.profile_flags(folder, generate=False)
        else:
            del plan.settings["pgo"]
            plan.notes.append("left out pgo: the profile is gone, or the command writes files on the side")

    def _unmeasured(self) -> Plan:
        job, fast_math = self.job, self.preferences.fast_math
        # With no flag added, nothing need be taken back at the link.
        allowed = Reason.LOOSE_MATH if fast_math else Reason.LINK_TIME if self.invocation.level else None
        cautions = [reason for reason in self.invocation.cautions if reason != allowed]
        if cautions:
            return pass_through(cautions[0])
        if job.compiler.dialect.compiles_cuda:
            return pass_through(Reason.NOTHING_TO_ADD, "nvcc gets only the flags that a search has confirmed")
        if self.invocation.level and not fast_math and (plan := self._without_nests()):
            return plan
        if self._has_precompiled_header():
            return pass_through(Reason.PRECOMPILED) if fast_math else self._under_precompiled_header()
        if not fast_math and (obstacle := job.unchecked_obstacle()):
            return pass_through(obstacle)
        # ccache would not keep a compile that writes a dump.
        is_direct = self.command.program == self.command.compiler and not ccache.is_the_caller()
        is_plain = len(job.units) == 1 and Trait.VERBOSE not in self.invocation.traits
        job.defers_numbers = (
            self._may_defer and is_direct and is_plain and bool(job.compiler.dialect.dump_option)
        )
        settings = {"level": "2"} if self.invocation.level is None else {}
        return self._default(settings | ({"math": "fast"} if fast_math else {}))

    def _default(self, settings: Settings) -> Plan:
        plan = Plan(
            "default",
            "no search of the whole program has a winner, so only provable loop nests are rewritten",
        )
        self._render(plan, settings | plain_nests(self.invocation))
        if plan.added or plan.edits:
            return plan
        return pass_through(Reason.NOTHING_TO_ADD, "there is no loop nest to rewrite, and no flag to add")

    def _has_precompiled_header(self) -> bool:
        return self.invocation.reads_precompiled or self.job.has(Hazard.PRECOMPILED)

    def _under_precompiled_header(self) -> Plan:
        """It gets no flag. Its headers are many, so they are read only if it may have a nest."""
        from ctcc.loops.candidates import places

        job = self.job
        is_promising = any(each.is_promising for each in places(job.units[0].preprocessed()))
        if not (self.invocation.level and len(job.units) == 1 and is_promising):
            return pass_through(Reason.PRECOMPILED)
        from ctcc.driver.precompiled import agrees_with_its_text

        job.read_headers()
        plan = pass_through(obstacle) if (obstacle := job.unchecked_obstacle()) else self._default({})
        if plan.edits and not agrees_with_its_text(job):
            return pass_through(
                Reason.PRECOMPILED, "the precompiled header gives other code than its text does"
            )
        return plan

    def _without_nests(self) -> Plan | None:
        """If that is clear without a run of the preprocessor."""
        job = self.job
        if not any(job.reads_loops(source.path) for source in self.invocation.sources):
            return pass_through(Reason.NOTHING_TO_ADD, NOT_READ)
        why = self._why_no_nest_can_be_rewritten()
        return pass_through(Reason.NOTHING_TO_ADD, f"no loop nest can be rewritten: {why}") if why else None

    def _why_no_nest_can_be_rewritten(self) -> str | None:
        """From the options alone, which spares reading the source. Most allow nests, and that is cached."""
        invocation = self.invocation
        side = [option[:3] for option in invocation.side_options()]
        key = ("options allow nests", invocation.front_end, side)
        if not invocation.front_end or cache.recall(key):
            return None
        from ctcc.driver.nest_conditions import build_for_nests

        languages = sorted({source.language for source in invocation.sources})
        builds = [
            build_for_nests(self.job.compiler, invocation, each, plain_nests(self.invocation))
            for each in languages
        ]
        reasons = [each for each in builds if isinstance(each, str)]
        if len(reasons) == len(builds):
            return reasons[0]
        cache.remember(key, True)
        return None

    def _render(self, plan: Plan, settings: Settings) -> Plan:
        job = self.job
        if yours := sorted(settings.keys() & self.invocation.user_knobs):
            plan.notes.append(f"left as your command sets them: {', '.join(yours)}")
        settings = without(settings, self.invocation.user_knobs)
        if "target" in settings:
            plan.notes.append(f"target: {job.target_description}")
        plan.settings = without(settings, settings.keys() - job.speller.spellable(settings) - {"pgo"})
        plan.family = job.compiler.family
        plan.added = job.flags(plan.settings)
        plan.directives, plan.edits = job.directives(plan.settings), job.edits(plan.settings)
        plan.compares_numbers = bool(plan.edits) and job.has_deferred_numbers(plan.settings)
        return plan


def _merged(winners: list[Winner | None]) -> Winner | None:
    """One flag set must suit every source of a command. Each keeps its own loop directives."""
    found = [winner for winner in winners if winner]
    shared = [
        {name: value for name, value in each.settings.items() if not split_loop_knob(name)} for each in found
    ]
    if len(found) < len(winners) or any(settings != shared[0] for settings in shared):
        return None
    loops = {
        loop_knob(unit, *knob[1:]): value
        for unit, winner in enumerate(found)
        for name, value in winner.settings.items()
        if (knob := split_loop_knob(name))
    }
    return Winner(shared[0] | loops, found[0].speedup, found[0].interval, found[0].over)


def _describe(winner: Winner) -> str:
    if winner.speedup == 1:
        return f"a search on this code found nothing better than -O{winner.over}"
    low, high = winner.interval
    return (
        f"a search confirmed {winner.speedup:.2f}× over -O{winner.over} (95% interval {low:.2f}–{high:.2f})"
    )

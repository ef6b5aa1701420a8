"""Chooses a command's flags: a confirmed winner, else the model's choice, else the best fixed one."""

from __future__ import annotations

import os

from ctcc.driver.hazards import Hazard
from ctcc.driver.job import Job
from ctcc.driver.plan import Plan, pass_through
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.driver.winners import Winner, family_folder, profile_folder, read_winner
from ctcc.errors import CtccError
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import loop_knob, split_loop_knob, without
from ctcc.toolchains.reasons import MEANINGS, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings

_WITHOUT_A_MODEL: Settings = {"level": "3"}
_JAM = {"jam_lanes"}


class Planner:
    def __init__(self, command: Command, invocation: Invocation) -> None:
        self.command, self.invocation = command, invocation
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
        compiler = identify([self.command.compiler, *invocation.words(Role.MACHINE)], self.command.is_nvcc)
        if compiler is None:
            # It may only have failed to start, for want of a licence or a loaded module.
            self.watched.is_sound = False
            return pass_through(Reason.UNKNOWN_COMPILER)
        if compiler.architecture is None:
            return pass_through(Reason.UNKNOWN_PLATFORM)
        self.job = Job(compiler, invocation, self.preferences, self.watched)
        try:
            return self._measured() or self._unmeasured()
        except DoesNotPreprocess:
            # A missing header may be generated a moment later.
            self.watched.is_sound = False
            return pass_through(Reason.PREPROCESSING_FAILED)

    def _measured(self) -> Plan | None:
        job = self.job
        if self.preferences.frozen or (job.is_cross and job.speller.hardware is None):
            return None
        folder = family_folder(job.compiler.family)
        if not os.path.isdir(folder):
            self.watched.add([folder])
            return None
        if job.has(Hazard.PRECOMPILED):
            return None
        hardware_key = (job.speller.hardware or this_machine()).key()
        path = job.program_winner_path(hardware_key)
        winner = self._usable_winner(path) if job.is_whole_program else None
        held = set(self.invocation.user_knobs)
        if winner is None:
            winner = _merged(
                [self._usable_winner(job.unit_winner_path(unit, hardware_key)) for unit in job.units]
            )
            if winner and "target" in winner.settings and job.target_is_part_of_the_interface():
                held.add("target")
        if winner is None:
            return None
        plan = self._render(Plan("measured", _describe(winner)), winner.settings, held)
        self.watched.add([profile_folder(path)])
        # gcc's way of naming the profile would also move these files.
        has_side_files = Trait.SIDE_FILES in self.invocation.traits or self.invocation.words(Role.SIDE_OUTPUT)
        if "pgo" in plan.settings and os.path.isdir(profile_folder(path)) and not has_side_files:
            plan.added += job.speller.profile_flags(profile_folder(path), generate=False)
        elif plan.settings.pop("pgo", None):
            plan.notes.append("left out pgo: the profile is gone, or the command writes files on the side")
        return plan

    def _usable_winner(self, path: str) -> Winner | None:
        self.watched.add([path])
        winner = read_winner(path)
        return None if winner and "math" in winner.settings and not self.preferences.fast_math else winner

    def _unmeasured(self) -> Plan:
        job, fast_math = self.job, self.preferences.fast_math
        cautions = [
            reason for reason in self.invocation.cautions if not fast_math or reason != Reason.LOOSE_MATH
        ]
        if cautions:
            return pass_through(cautions[0])
        if job.compiler.family == "nvcc":
            return self._unmeasured_cuda()
        if job.has(Hazard.PRECOMPILED):
            return pass_through(Reason.PRECOMPILED)
        if not fast_math and (obstacle := job.unchecked_obstacle()):
            return pass_through(obstacle)
        plan, settings = self._predict()
        held = self.invocation.user_knobs | self._unsafe_knobs(settings, plan)
        if fast_math:
            settings = settings | {"math": "fast"}
        # gcc fuses nothing below -O2, so from there on it must be told not to.
        unfused = not fast_math and job.fuses_freely() and self.invocation.level in (None, "1")
        if unfused:
            if job.compiler.family != "gcc" or "contraction" in held:
                return pass_through(Reason.LOOSE_MATH)
            settings = settings | {"level": "2", "vectorize": "off", "slp": "off"}
            held -= {"level", "vectorize", "slp"} - self.invocation.user_knobs
        may_fold = not (fast_math or unfused) and job.may_fold_in_loops()
        if may_fold:
            held |= self._knobs_that_could_fold(without(settings, held), plan)
        self._render(plan, settings, held)
        plan.added += ["-ffp-contract=off"] if unfused else []
        job.guard_unchecked(plan)
        if plan.added or plan.directives:
            return plan
        return pass_through(Reason.FOLDING if may_fold else Reason.NOTHING_TO_ADD)

    def _unmeasured_cuda(self) -> Plan:
        """Device code is optimised already. Only the host's level is safe to raise on every machine."""
        if (
            self.job.is_cross
            or self.job.compiler.can_fuse
            or not {"level", "target"}.isdisjoint(self.invocation.user_knobs)
        ):
            return pass_through(Reason.NOTHING_TO_ADD)
        return self._render(
            Plan("default", "nvcc leaves host code unoptimised unless asked"), {"level": "3"}, set()
        )

    def _predict(self) -> tuple[Plan, Settings]:
        from ctcc.learning.model import load_model, model_paths

        job = self.job
        self.watched.add(model_paths(self.preferences.frozen))
        try:
            model = load_model(self.preferences.frozen)
        except CtccError:
            return Plan("default", "there is no usable model"), _WITHOUT_A_MODEL

        features = job.features()
        has_nests = bool(features and features["hot_jammable"])

        def allowed(settings: Settings) -> bool:
            # Other knobs can be left out, but an entry built around this one would be another entry.
            if "jam_lanes" not in settings or not has_nests:
                return True
            # Where the target fuses, lanes may be fused differently from the loop that they replace.
            return job.may_jam() and not job.can_fuse()

        hardware = job.speller.hardware.properties() if job.speller.hardware else {}
        prediction = features and model.choose(job.compiler.family, features, hardware, allowed)
        if not prediction:
            why = (
                "is unlike the model's training data"
                if features
                else "is too large or too deeply nested to analyse"
            )
            fixed = model.fixed_choice(job.compiler.family, allowed) or _WITHOUT_A_MODEL
            return Plan("default", f"the code {why}, so it gets the best fixed choice"), without(fixed, _JAM)
        verb = "has measurements of" if prediction.recalled else "predicts"
        plan = Plan(
            "model", f"the {model.description['source']} model {verb} {prediction.gain:.2f}× over -O2"
        )
        plan.drivers = prediction.drivers
        settings = prediction.settings if has_nests else without(prediction.settings, _JAM)
        loops = model.loops.get(job.compiler.family)
        if loops and loops.is_proven and not job.fuses_freely():
            from ctcc.driver.predicted_loops import predicted_loops

            settings = settings | predicted_loops(job, loops, settings)
        return plan, settings

    def _unsafe_knobs(self, settings: Settings, plan: Plan) -> set[str]:
        job = self.job
        unsafe = set() if self.preferences.fast_math else job.knobs_that_change_rounding()
        if unsafe:
            plan.notes.append(
                "the target fuses multiply-adds, so only knobs that cannot change rounding apply"
            )
        elif "target" in settings and job.target_is_part_of_the_interface():
            plan.notes.append("kept your target: the code uses wide vector types or the target's macros")
            unsafe.add("target")
        # Nothing has shown that this code is slower at the level that the user asked for.
        if self.invocation.level not in (None, "1", "2"):
            unsafe.add("level")
        return unsafe

    def _knobs_that_could_fold(self, settings: Settings, plan: Plan) -> set[str]:
        from ctcc.driver.folded_numbers import folds_the_same

        job = self.job
        unsafe = set(filter(split_loop_knob, settings))
        if "jam_lanes" in settings and job.jams_what_may_fold():
            unsafe |= _JAM
        if not folds_the_same(job, job.flags(settings)):
            unsafe |= settings.keys() - {"align", "schedule", *_JAM}
        if left_out := sorted(unsafe & settings.keys()):
            plan.notes.append(f"left out {', '.join(left_out)}, since {MEANINGS[Reason.FOLDING]}")
        return unsafe

    def _render(self, plan: Plan, settings: Settings, held: set[str]) -> Plan:
        job = self.job
        if yours := sorted(settings.keys() & self.invocation.user_knobs):
            plan.notes.append(f"left as your command sets them: {', '.join(yours)}")
        if "target" in settings.keys() - held:
            plan.notes.append(f"target: {job.target_description}")
        settings = without(settings, held)
        plan.settings = without(settings, settings.keys() - job.speller.spellable(settings) - {"pgo"})
        plan.family = job.compiler.family
        plan.added = job.flags(plan.settings)
        plan.directives = job.directives(plan.settings)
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

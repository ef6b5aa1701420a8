"""One command's sources with one compiler: what may be changed, and how settings become a command."""

from __future__ import annotations

import os

from ctcc.driver.hazards import Hazard
from ctcc.driver.unit import Unit
from ctcc.driver.winners import winner_path
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import KNOBS, loop_knob, split_loop_knob
from ctcc.toolchains.reasons import Reason
from ctcc.toolchains.spelling import Speller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Directives, Plan
    from ctcc.driver.preferences import Preferences
    from ctcc.driver.watched import Watched
    from ctcc.program.analysis import Loop
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings

# gcc decides what to fuse before the passes that these steer.
_KNOBS_AFTER_FUSION = {"unroll", "align", "schedule"}


class Job:
    def __init__(
        self, compiler: Compiler, invocation: Invocation, preferences: Preferences, watched: Watched
    ) -> None:
        self.compiler, self.invocation, self.watched = compiler, invocation, watched
        self.is_cross = Trait.CROSS in invocation.traits or compiler.architecture != os.uname().machine
        hardware, self.target_description = preferences.target(self.is_cross)
        self.speller = Speller(compiler, hardware)
        # The level whose results are to be matched.
        self.own_level = invocation.level or "0"
        self._units: list[Unit] | None = None

    @property
    def units(self) -> list[Unit]:
        """In the order of their digests, so that loop knobs mean the same however sources are listed."""
        if self._units is None:
            units = [
                Unit(self.compiler, self.invocation, path, self.watched) for path in self.invocation.sources
            ]
            self._units = sorted(units, key=lambda unit: unit.digest)
        return self._units

    def has(self, hazard: str) -> bool:
        return any(hazard in unit.hazards for unit in self.units)

    def loops(self, unit: int) -> list[Loop]:
        analysis = self.units[unit].analyse()
        return analysis.loops if analysis else []

    def may_jam(self) -> bool:
        """The test of independence rests on the aliasing rule, and may overflow in an index never used."""
        is_ruled_out = {"-fno-strict-aliasing", "-ftrapv"}.intersection(self.code_options())
        return not is_ruled_out and "unroll" not in self.invocation.user_knobs

    def _jams(self, lanes: int) -> Settings:
        """The loop knobs that `jam_lanes` stands for. A large body gets fewer lanes."""
        from ctcc.program.jam.candidates import useful_lanes

        jams: dict[str, int] = {}
        for number, unit in enumerate(self.units if self.may_jam() else ()):
            if analysis := unit.analyse():
                for inner, outer in analysis.jams.items():
                    knob = loop_knob(number, outer, "guarded_jam")
                    jams[knob] = min(jams.get(knob, lanes), useful_lanes(analysis.loops[inner])[-1])
        return {knob: str(count) for knob, count in jams.items()}

    def features(self) -> dict[str, float] | None:
        each = [features for unit in self.units if (features := unit.features()) is not None]
        if len(each) < len(self.units):
            return None
        if len(each) == 1:
            return each[0]
        from ctcc.program.analysis import merge_features

        return merge_features(each)

    @property
    def is_whole_program(self) -> bool:
        return self.invocation.links and Trait.SHARED not in self.invocation.traits

    def unchecked_obstacle(self) -> str | None:
        """Why no flag is safe here unless a run has checked it."""
        reorders = self.has(Hazard.OWN_MATH) or (
            self.has(Hazard.SIMD_REDUCTION) and Trait.OPENMP in self.invocation.traits
        )
        if reorders or (self.invocation.level is None and self.has(Hazard.TESTS_LEVEL)):
            return Reason.OWN_OPTIMISATION
        return None

    def fuses_freely(self) -> bool:
        """Whether the optimiser's other choices decide which operations are fused, and so the rounding."""
        across_statements = self.compiler.family == "gcc" or Trait.FREE_FUSION in self.invocation.traits
        return across_statements and self.can_fuse() and self.has(Hazard.FLOATS)

    def can_fuse(self) -> bool:
        return self.compiler.can_fuse or self.has(Hazard.OWN_FUSION)

    def folds_unlike_a_run(self) -> bool:
        """Whether a * b + c is rounded otherwise if the compiler works it out.

        clang then fuses it, even for a target that cannot. gcc does not, even for one that does.
        """
        contractions = [word for word in self.code_options() if word.startswith("-ffp-contract=")]
        if contractions[-1:] == ["-ffp-contract=off"] or not self.has(Hazard.FLOATS):
            return False
        return self.fuses_freely() or (self.compiler.family == "clang" and not self.compiler.can_fuse)

    def knobs_that_change_rounding(self) -> set[str]:
        return KNOBS.keys() - _KNOBS_AFTER_FUSION if self.fuses_freely() else set()

    def may_fold_in_loops(self) -> bool:
        """Whether unrolling could change a rounding. With no level to match, contraction is turned off."""
        if self.invocation.level is None or not self.folds_unlike_a_run():
            return False
        return any(unit.features() is None or unit.functions_that_may_fold() for unit in self.units)

    def jams_what_may_fold(self) -> bool:
        return any(
            analysis.loops[outer].function in unit.functions_that_may_fold()
            for unit in self.units
            if (analysis := unit.analyse())
            for outer in analysis.jams.values()
        )

    def guard_unchecked(self, plan: Plan) -> None:
        """Add what keeps the plan's flags from changing results in three known ways."""
        yours = self.invocation.user_knobs
        if not (plan.added or plan.directives):
            return
        # Where only the knobs after fusion were added, these are not needed, and could move what is fused.
        if self.fuses_freely() and self.invocation.level not in (None, "1"):
            return
        # Without optimisation nothing is worked out, and so nothing is fused.
        was_unfused = self.invocation.level is None and not self.can_fuse()
        if "contraction" not in yours and was_unfused and self.folds_unlike_a_run():
            plan.added.append("-ffp-contract=off")
        if (
            "slp" not in yours
            and self.has(Hazard.MIXED_PRECISION)
            and self.compiler.loses_rounding_to_float()
        ):
            plan.added += self.speller.flags({"slp": "off"})
            plan.notes.append("slp is off, since this gcc's block vectoriser can drop a rounding to float")
        if "overflow" not in yours and self.has(Hazard.OVERFLOW):
            plan.added.append("-fwrapv")
            plan.notes.append(f"-fwrapv, since the code {Hazard.OVERFLOW}")

    def target_is_part_of_the_interface(self) -> bool:
        """Whether a wider target would keep this code from working with objects built without it."""
        restored = {
            word[2:] for word in self.speller.spell("target", {"target": "wide"}) or () if word[1] == "U"
        }
        defines = " ".join(self.invocation.words(Role.OTHER))
        return self.has(Hazard.WIDE_VECTORS) or any(macro in defines for macro in restored)

    def flags(self, settings: Settings) -> list[str]:
        redundant = f"-O{self.invocation.level}"
        return [
            word
            for word in self.speller.flags(settings)
            if word != redundant or self.compiler.family == "nvcc"
        ]

    def directives(self, settings: Settings) -> Directives:
        by_source: Directives = {}
        if "jam_lanes" in settings:
            settings = self._jams(int(settings["jam_lanes"])) | settings
        for name, value in sorted(settings.items()):
            if knob := split_loop_knob(name):
                unit, index, kind = knob
                loop = self.loops(unit)[index]
                if directive := self.speller.directive(kind, value):
                    places = by_source.setdefault(self.units[unit].source.path, {})
                    places.setdefault((loop.file, loop.line, loop.ordinal), []).append(directive)
        return by_source

    def code_options(self) -> list[str]:
        return self.invocation.words(Role.MACHINE, Role.CODE)

    def program_winner_path(self, hardware_key: str) -> str:
        digests = [unit.digest for unit in self.units]
        # gcc finds a source's profile by its name.
        names = [os.path.basename(unit.source.path) for unit in self.units]
        return self._winner_path(hardware_key, "program", digests, names, self.invocation.words(Role.LINK))

    def unit_winner_path(self, unit: Unit, hardware_key: str) -> str:
        return self._winner_path(hardware_key, "unit", unit.digest)

    def _winner_path(self, *identity: object) -> str:
        # A winner names its own level. The user's matters only where it decides the results to match.
        level_decides = self.invocation.cautions or self.unchecked_obstacle() or self.fuses_freely()
        level = self.own_level if level_decides else None
        return winner_path(self.compiler.family, self.compiler.version, self.code_options(), level, *identity)

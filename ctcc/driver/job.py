"""One command's sources with one compiler: what may be changed, and how settings become a command."""

from __future__ import annotations

import os

from ctcc.driver.hazards import Hazard
from ctcc.driver.target import this_machine
from ctcc.driver.unit import Unit
from ctcc.driver.winners import winner_path
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import loop_knob, split_loop_knob
from ctcc.toolchains.reasons import Reason
from ctcc.toolchains.spelling import Speller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Directives
    from ctcc.driver.preferences import Preferences
    from ctcc.driver.watched import Watched
    from ctcc.machine.hardware import Hardware
    from ctcc.program.analysis import Loop
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings

_NEST_LANES = 8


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

    @property
    def machine(self) -> Hardware:
        """Whose measurements count: the target, or for a portable build the machine that searches run on."""
        return self.speller.hardware or this_machine()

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
        """Why nothing may change here unless a run has checked it."""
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

    def results_depend_on_flags(self) -> bool:
        """If so, only the very build that a search checked is known to be right."""
        return bool(self.invocation.cautions or self.unchecked_obstacle()) or self.fuses_freely()

    def can_fuse(self) -> bool:
        return self.compiler.can_fuse or self.has(Hazard.OWN_FUSION)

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
        elif "nests" in settings and self.compiler.family != "nvcc" and not self.can_fuse():
            # Where the target fuses, lanes may be fused differently from the loop that they replace.
            settings = self._jams(_NEST_LANES) | settings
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

    def program_winner_path(self, full_target: bool) -> str:
        """One with the full target lies apart, so that it and a portable one do not replace each other."""
        digests = [unit.digest for unit in self.units]
        # gcc finds a source's profile by its name.
        names = [os.path.basename(unit.source.path) for unit in self.units]
        kind = "program for its target" if full_target else "program"
        return self._winner_path(kind, digests, names, self.invocation.words(Role.LINK))

    def unit_winner_path(self, unit: Unit) -> str:
        return self._winner_path("unit", unit.digest)

    def _winner_path(self, *identity: object) -> str:
        # A winner names its own level. The user's matters only where it decides the results to match.
        level = self.own_level if self.results_depend_on_flags() else None
        compiler, options = self.compiler, self.code_options()
        return winner_path(compiler.family, compiler.version, options, level, self.machine.key(), *identity)

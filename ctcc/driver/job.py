"""One command's sources with one compiler: what may be changed, and how settings become a command."""

from __future__ import annotations

import os

from ctcc.driver.hazards import Hazard
from ctcc.driver.loop_scan import FEW_LOOPS, scan
from ctcc.driver.target import this_machine
from ctcc.driver.unit import Unit
from ctcc.driver.winners import NESTS, names_folder, winner_path
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import is_clone_knob, split_loop_knob
from ctcc.toolchains.reasons import Reason
from ctcc.toolchains.spelling import Speller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Directives, Edits, NestRow, Place, Rewrite
    from ctcc.driver.preferences import Preferences
    from ctcc.driver.watched import Watched
    from ctcc.machine.hardware import Hardware
    from ctcc.program.analysis import SourceLoop
    from ctcc.program.real_text import Insertion
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.invocation import Invocation, Source
    from ctcc.toolchains.knobs import Settings


class Job:
    def __init__(
        self, compiler: Compiler, invocation: Invocation, preferences: Preferences, watched: Watched
    ) -> None:
        self.compiler, self.invocation, self.watched = compiler, invocation, watched
        self.is_cross = Trait.CROSS in invocation.traits or compiler.architecture != os.uname().machine
        hardware, self.target_description = preferences.target(self.is_cross)
        self.speller, self.is_frozen = Speller(compiler, hardware), preferences.frozen
        # The level whose results are to be matched.
        self.own_level = invocation.level or "0"
        # Whether the two compiles that edits take anyway may do the comparison of constants too.
        self.defers_numbers = False
        self._reads_all_loops = preferences.reads_all_loops
        self.scans: dict[str, bool] = {}
        self.searched_names: set[str] = set()
        self._units: list[Unit] | None = None
        self._rewrites: dict[tuple[object, ...], Rewrite] = {}

    @property
    def units(self) -> list[Unit]:
        """In the order of their digests, so that loop knobs mean the same however sources are listed."""
        if self._units is None:
            self._units = sorted(map(self._read, self.invocation.sources), key=lambda unit: unit.digest)
        return self._units

    @property
    def has_read_units(self) -> bool:
        return self._units is not None

    def is_searched(self, family: str, source: str) -> bool:
        """Whether a source of that name has a winner of that kind."""
        self.watched.add([folder := names_folder(family)])
        names = os.listdir(folder) if os.path.isdir(folder) and not self.is_frozen else []
        self.searched_names.update(names)
        return os.path.basename(source) in names

    def reads_loops(self, source: str) -> bool:
        if source not in self.scans:
            is_wanted = self._reads_all_loops or self.is_searched(NESTS, source)
            self.scans[source] = is_wanted or scan(source, self.invocation) != FEW_LOOPS
        return self.scans[source]

    def _read(self, source: Source) -> Unit:
        if source.language != "fortran":
            return Unit(self.compiler, self.invocation, source, self.watched)
        from ctcc.driver.fortran import FortranUnit

        return FortranUnit(self.compiler, self.invocation, source, self.watched)

    def read_headers(self) -> None:
        """In place of gcc's precompiled one, for a sole unit."""
        (unit,) = self.units
        if found := unit.precompiled_header():
            self.watched.add([found])
            self._units = [
                Unit(self.compiler, self.invocation, unit.source, self.watched, reads_precompiled=False)
            ]

    @property
    def machine(self) -> Hardware:
        """Whose measurements count: the target, or for a portable build the machine that searches run on."""
        return self.speller.hardware or this_machine()

    def has(self, hazard: str) -> bool:
        return any(hazard in unit.hazards for unit in self.units)

    def loops(self, unit: int) -> list[SourceLoop]:
        analysis = self.units[unit].analyse()
        return analysis.loops if analysis else []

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
        # With any -O, gfortran expands powers and matrix products in an order of its own.
        follows_level = self.has(Hazard.TESTS_LEVEL) or self.invocation.is_fortran
        if reorders or (self.invocation.level is None and follows_level):
            return Reason.OWN_OPTIMISATION
        return None

    def fuses_freely(self) -> bool:
        """Whether the optimiser's other choices decide which operations are fused, and so the rounding."""
        across_statements = (
            self.compiler.dialect.fuses_across_statements or Trait.FREE_FUSION in self.invocation.traits
        )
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
            if word != redundant or self.compiler.dialect.compiles_cuda
        ]

    def directives(self, settings: Settings) -> Directives:
        """The pragmas that the settings put on loops."""
        # A header that is included twice has two knobs for one loop.
        found: dict[Place, dict[str, str]] = {}
        for name, value in sorted(settings.items()):
            if (knob := split_loop_knob(name)) and (directive := self.speller.directive(knob[2], value)):
                found.setdefault(self.loops(knob[0])[knob[1]].key, {})[knob[2]] = directive
        return {place: list(by_kind.values()) for place, by_kind in found.items()}

    def nests(self, settings: Settings) -> list[NestRow]:
        """What becomes of each nest that is looked at."""
        return [row for number in range(len(self.units)) for row in self._rewrite(number, settings)["rows"]]

    def changes(self, settings: Settings) -> Directives:
        """Each loop's schedule and pragmas, in words."""
        found = {row["key"]: [row["schedule"]] for row in self.nests(settings) if row["schedule"]}
        return found | {
            key: [*found.get(key, []), *lines] for key, lines in self.directives(settings).items()
        }

    def edits(self, settings: Settings) -> Edits | None:
        insertions: dict[str, list[Insertion]] = {}
        for number, unit in enumerate(self.units):
            path, nests = unit.source.path, self._rewrite(number, settings)["insertions"]
            insertions |= nests | {path: [*self.clones(number, settings), *nests.get(path, [])]}
        directives = self.directives(settings)
        if not (directives or any(insertions.values())):
            return None
        from ctcc.driver.gathered_edits import gathered_edits

        return gathered_edits(self, settings, insertions, directives)

    def has_deferred_numbers(self, settings: Settings) -> bool:
        return any(self._rewrite(number, settings)["defers_numbers"] for number in range(len(self.units)))

    def clones(self, number: int, settings: Settings) -> list[Insertion]:
        """What goes into a unit's main file for the functions that the settings name."""
        if not any(map(is_clone_knob, settings)):
            return []
        from ctcc.driver.clones import clone_insertions

        unit = self.units[number]
        calls = self._rewrite(number, settings)["insertions"].get(unit.source.path, [])
        return clone_insertions(self, unit, settings, calls)

    def _rewrite(self, number: int, settings: Settings) -> Rewrite:
        from ctcc.driver.nests import rewrite

        key = (number, *sorted(settings.items()))
        if key not in self._rewrites:
            self._rewrites[key] = rewrite(self, number, settings)
        return self._rewrites[key]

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

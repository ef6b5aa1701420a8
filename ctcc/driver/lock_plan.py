"""What a lock gives one command, and what is left of that when something has changed since the search."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.classify import is_probe
from ctcc.driver.hazards import Hazard
from ctcc.driver.job import Job
from ctcc.driver.lock import instructions_of, program_name, settings_in_force
from ctcc.driver.lock_file import PROFILES_FOLDER, read_lock
from ctcc.driver.plan import LOCK, Plan
from ctcc.driver.preferences import Preferences
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.locations import find_lock, lock_pointer, make_folder, project_of
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.gnu_options import DEPENDENCY_OPTIONS, Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import is_clone_knob, loop_knob, split_loop_knob, split_memory, without
from ctcc.toolchains.link_options import unusual_link_option
from ctcc.toolchains.project_flags import lto_flags, profile_flags, project_flags
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ctcc.driver.command import Command
    from ctcc.driver.lock import LockedBuild
    from ctcc.toolchains.invocation import Invocation
    from ctcc.toolchains.knobs import Settings

# A command that links is still a link with these.
_LINKS_DESPITE = {Reason.FREESTANDING, Reason.OTHER_LANGUAGE}


class LockPlanner:
    """`reason` is why the command would pass through, if it would."""

    def __init__(self, path: str, command: Command, invocation: Invocation, reason: str | None) -> None:
        self.path, self.folder = path, os.path.dirname(os.path.realpath(path))
        self.root = project_of(self.folder)
        self.command, self.invocation, self.reason = command, invocation, reason
        self.sources = [self.relative(source.path) for source in invocation.sources]
        self.notes: list[str] = []

    def relative(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.relpath(os.path.join(os.path.realpath(folder or "."), name), self.root)

    def plan(self) -> Plan | None:
        """None if the lock has nothing to say."""
        invocation = self.invocation
        if self.command.compiles_cuda or (self.reason and not self._is_link()):
            return None
        self.lock = read_lock(self.path)
        compiler = identify([self.command.compiler, *invocation.words(Role.MACHINE)])
        if not (compiler and compiler.architecture and compiler.family in self.lock.builds):
            return None
        self.build: LockedBuild = self.lock.builds[compiler.family]
        folders = [os.path.dirname(source.path) or "." for source in invocation.sources]
        each = [Preferences(folder) for folder in folders or [self.root]]
        # A link can come by background sampling's lock without having asked this.
        if each[0].frozen and self.root != self.folder:
            return None
        self.job = Job(compiler, invocation, each[0], Watched())
        settings, memory = split_memory(self._for_this_machine(each[0]))
        if any(ones.excludes(source.path) for ones, source in zip(each, invocation.sources, strict=False)):
            self.reason = self.reason or Reason.OPTED_OUT
        self.has_lto = "lto" in settings
        if invocation.links and (why := self._why_link_is_unchecked()):
            if left_out := [name for name in (*settings, *memory) if name == "lto" or name in memory]:
                self.notes.append(f"left out {', '.join(left_out)}: {why}")
            settings, memory = without(settings, {"lto"}), {}
        try:
            plan = None if self.reason else self._compile(settings)
        except DoesNotPreprocess:
            return None
        if not invocation.links:
            return plan
        if plan is None and self.reason:
            plan = self._link(settings) if self._is_link() else None
        return self._with_link_words(plan, memory)

    def facts(self) -> dict[str, Any]:
        """All that a plan needs to know of the sources."""
        job = self.job
        return {
            "code": code_digest(job),
            "precompiled": job.has(Hazard.PRECOMPILED),
            "floats": job.has(Hazard.FLOATS),
            "needs_a_check": job.results_depend_on_flags(),
            "names_symbols": job.has(Hazard.NAMES_SYMBOLS),
            **self._fortran_facts(),
        }

    def _fortran_facts(self) -> dict[str, Any]:
        if not self.invocation.is_fortran:
            return {"vector_maths": False, "modules": []}
        from ctcc.driver.fortran import FortranUnit, calls_vector_maths, module_files

        units = [unit for unit in self.job.units if isinstance(unit, FortranUnit)]
        return {
            "vector_maths": calls_vector_maths(self.job.compiler, self.invocation, units),
            "modules": module_files(self.invocation, units),
        }

    def is_checked(self, code: str) -> bool:
        """Whether the search ran this very code. A generated source is found wherever it now lies."""
        return self.job.compiler.version == self.build.compiler_version and any(
            code in codes for codes in self.build.checked.values()
        )

    def profile_words(self, code: str) -> list[str]:
        folder = f"{self.folder}/{PROFILES_FOLDER}/{self.build.profile}"
        if not (self.build.profile and os.path.isdir(folder)):
            self.notes.append(f"left out pgo: {PROFILES_FOLDER}/{self.build.profile} is missing")
            return []
        return profile_flags(self.job.speller, folder, code, generate=False)

    def link_words(self) -> list[str]:
        """What a link needs besides the flags of LTO."""
        return []

    def obstacle_to_memory(self) -> str | None:
        from ctcc.toolchains.memory import obstacle_to_memory

        return obstacle_to_memory(self.job.compiler, self.invocation)

    def _why_link_is_unchecked(self) -> str | None:
        name = program_name(self.invocation.outputs()[0])
        if self.build.programs is not None and name not in self.build.programs:
            return f"the search did not run {name}"
        option = unusual_link_option(self.invocation)
        return option and f"the link has {option}"

    def _is_link(self) -> bool:
        invocation = self.invocation
        return (
            invocation.links
            and _LINKS_DESPITE.issuperset(invocation.obstacles)
            and any(not word.startswith("-") for word in invocation.words(Role.LINK, Role.SOURCE))
            and not is_probe(invocation)
        )

    def _for_this_machine(self, preferences: Preferences) -> Settings:
        job, lock = self.job, self.lock
        settings, left_out = settings_in_force(lock, job.compiler.family, job.speller.hardware, preferences)
        self.notes += left_out
        follows_the_cpu = any(word.endswith("=native") for word in job.code_options())
        self.is_as_searched = (
            not left_out
            and instructions_of(job.speller.hardware) == lock.instructions
            and not (follows_the_cpu and job.machine.microarchitecture != lock.cpu)
        )
        if "lto" in settings and lto_flags(self.job.speller) is None:
            self.notes.append("left out lto: the compiler or the linker here cannot do it")
            del settings["lto"]
        return settings

    def _link(self, settings: Settings) -> Plan:
        """For a command whose sources, if it has any, keep the user's flags."""
        invocation, plan = self.invocation, self._new_plan()
        plan.added = self.link_words()
        is_debug = invocation.level in ("0", "g")
        if "lto" in settings and not (invocation.sources or is_debug or "lto" in invocation.user_knobs):
            plan.settings = self._spellable(without(settings, {"pgo", *invocation.user_knobs}))
            plan.added += project_flags(self.job.speller, plan.settings)
            plan.added += [*self._directive_link_words(), "-w"]
        return plan

    def _with_link_words(self, plan: Plan | None, memory: Settings) -> Plan | None:
        invocation, is_tuned = self.invocation, bool(plan and not self.reason)
        if plan is None:
            if not self._is_link():
                return None
            self.reason = Reason.NOTHING_TO_ADD
            plan = self._link({})
        words = []
        is_debug = invocation.level in ("0", "g") or self.reason in (Reason.DEBUG_BUILD, Reason.OPTED_OUT)
        if memory and not (is_debug or invocation.obstacles or Trait.SHARED in invocation.traits):
            from ctcc.driver.memory_plan import add_memory

            words = add_memory(plan, self.job.compiler, memory, self.obstacle_to_memory())
        has_objects = any(not word.startswith("-") for word in invocation.words(Role.LINK))
        # An object may not be sealed, as in a trial.
        is_eager = self.job.compiler.dialect.optimises_links_unasked and "lto" not in invocation.user_knobs
        ordinary = ["-fno-lto"] * (self.has_lto and has_objects and is_eager)
        if "lto" in plan.settings:
            plan.fallback += [*self.link_words(), *words, *ordinary]
        else:
            plan.added += ordinary
        # Sources that the lock has nothing for may still get what a plain compile gives.
        return plan if plan.added or is_tuned or (plan.notes and not invocation.sources) else None

    def _compile(self, settings: Settings) -> Plan | None:
        invocation, facts = self.invocation, self.facts()
        if facts["precompiled"] or facts["vector_maths"]:
            return None
        if not settings and not self.build.files and self.is_checked(facts["code"]):
            return self._new_plan()
        shared = {"target": "full"} if "target" in settings else {}
        # Nothing has looked for fused instructions in what is left of a build with the full target.
        is_delicate = facts["needs_a_check"] or bool(shared)
        checked = self.is_checked(facts["code"]) and (self.is_as_searched or not is_delicate)
        if checked:
            settings = self._with_own_nests(settings) | self._of_these_files()
        elif invocation.is_fortran or (facts["needs_a_check"] and not shared):
            return None
        else:
            self.notes.append("the search did not run this build of this code, so it keeps your flags")
            settings = self._unchecked(shared, facts)
        if invocation.level is None and (checked or not facts["needs_a_check"]):
            settings = {"level": "2"} | settings
        plan = self._render(self._suited(without(settings, invocation.user_knobs), facts), facts["code"])
        if invocation.is_fortran:
            from ctcc.toolchains.gfortran import scalar_maths_flags

            plan.added += scalar_maths_flags(self.job.compiler, invocation) if plan.added else []
        else:
            plan.fallback = self.job.flags(without(shared, invocation.user_knobs))
        return plan

    def _suited(self, settings: Settings, facts: dict[str, Any]) -> Settings:
        """Without what these sources cannot have, or what would cost them more than it gives."""
        if facts["names_symbols"] or "-S" in self.invocation.words(Role.STAGE):
            settings = without(settings, {"lto"})
        if self.invocation.is_fortran and settings.get("level") in ("s", "z"):
            # At these levels a whole-number power is worked out in another order.
            settings = without(settings, {"level"})
        # gcc's profile describes the source as it is, and under LTO only a plain compile's link checks nests.
        job, profile = self.job, set() if self.job.compiler.dialect.profiles_edited_sources else {"pgo"}
        ordinary = without(settings, {"lto", *profile})
        if ordinary != settings and any(row["schedule"] for row in job.nests(ordinary)):
            return ordinary
        if profile & settings.keys() and any(job.clones(each, ordinary) for each in range(len(job.units))):
            return without(settings, profile)
        return settings

    def _unchecked(self, shared: Settings, facts: dict[str, Any]) -> Settings:
        """`shared` is what the project's objects must agree on."""
        settings = shared | ({} if facts["needs_a_check"] else {"nests": "on"})
        if facts["floats"] and shared and self.job.compiler.dialect.fuses_complex_products:
            settings |= {"vectorize": "off", "slp": "off"}
        return settings

    def _with_own_nests(self, settings: Settings) -> Settings:
        if settings.get("nests") != "unreached":
            return settings
        is_reached = any(source in self.build.reached for source in self.sources)
        return without(settings, {"nests"}) if is_reached else settings | {"nests": "on"}

    def _of_these_files(self) -> Settings:
        """One flag set must suit every source of a command. Each keeps its own loop directives."""
        settings = {}
        for source, relative in zip(self.invocation.sources, self.sources, strict=True):
            for name, value in self.build.files.get(relative, {}).items():
                if loop := split_loop_knob(name):
                    unit = [each.source for each in self.job.units].index(source)
                    loops = self.job.loops(unit)
                    if loop[1] < len(loops) and (
                        loop[2] == "guarded_jam" or loops[loop[1]].accepts_directive
                    ):
                        settings[loop_knob(unit, *loop[1:])] = value
                elif len(self.sources) == 1 or is_clone_knob(name):
                    settings[name] = value
        return settings

    def _render(self, settings: Settings, code: str) -> Plan:
        profile = self.profile_words(code) if "pgo" in settings and self._can_name_a_profile() else []
        plan = self._new_plan()
        plan.settings = self._spellable(settings)
        plan.added = project_flags(self.job.speller, plan.settings)
        if profile:
            plan.added += profile
        else:
            plan.settings.pop("pgo", None)
            plan.added += self.link_words() if self.invocation.links else []
        if self.invocation.links and "lto" in plan.settings:
            plan.added += self._directive_link_words()
        plan.directives, plan.edits = self.job.directives(plan.settings), self.job.edits(plan.settings)
        return plan

    def _can_name_a_profile(self) -> bool:
        invocation = self.invocation
        side = invocation.side_options()
        stems = {os.path.splitext(os.path.basename(path))[0] for path in self.sources}
        return not self.job.compiler.dialect.finds_profiles_by_dump_folder or (
            Trait.SIDE_FILES not in invocation.traits
            and len(stems) == len(self.sources)
            and all(option.startswith(DEPENDENCY_OPTIONS) for option in side)
            and (not side or bool(invocation.output) or any(o.startswith(("-MF", "-Wp")) for o in side))
        )

    def _directive_link_words(self) -> list[str]:
        directed = any(split_loop_knob(name) for settings in self.build.files.values() for name in settings)
        return self.job.speller.table.DIRECTIVE_LTO_FLAGS.split() if directed else []

    def _spellable(self, settings: Settings) -> Settings:
        return without(settings, settings.keys() - self.job.speller.spellable(settings) - {"pgo"})

    def _new_plan(self) -> Plan:
        build = self.build
        low, high = build.interval
        found = f"{build.speedup:.2f}× (95% interval {low:.2f}–{high:.2f})"
        # Each note names something that this build lacks.
        if self.notes or not self.is_as_searched:
            found = "a winner, but this build is not the one that was timed"
        plan = Plan(LOCK, f"{self.path} holds {'your own flags' if build.speedup == 1 else found}")
        plan.family, plan.notes = self.job.compiler.family, self.notes
        return plan


def code_digest(job: Job) -> str:
    """What a lock knows a command's code by."""
    units = [(os.path.basename(unit.source.path), unit.digest) for unit in job.units]
    return cache.digest(units, sorted(job.code_options()))[:16]


def point_at_lock(lock_path: str) -> None:
    """For the links that will follow in this folder, if they cannot find the lock themselves."""
    pointer = lock_pointer(os.getcwd())
    if find_lock(os.getcwd()) is None and os.path.realpath(pointer) != os.path.realpath(lock_path):
        try:
            make_folder(os.path.dirname(pointer))
            os.symlink(lock_path, partial := f"{pointer}.{os.getpid()}")
            os.replace(partial, pointer)
        except OSError:
            pass

"""The subject of a project's search. A trial is a build under the lock that its settings would make."""

import hashlib
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ctcc.driver.command import resolve
from ctcc.driver.job import Job
from ctcc.driver.lock import Lock, LockedBuild, instructions_of, program_name
from ctcc.driver.lock_compiler import find_compiler
from ctcc.driver.lock_file import Profile, profile_name
from ctcc.driver.lock_trial import Purpose
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.searching.installed import installed_compilers
from ctcc.searching.knob_space import HOT_CLONES, clones_of
from ctcc.searching.machine_code import FusionCheck, fingerprint_and_size, is_linked
from ctcc.searching.peak_memory import PeakMemory
from ctcc.toolchains.compiler import Compiler, identify
from ctcc.toolchains.knobs import (
    KNOBS,
    MEMORY_KNOBS,
    Settings,
    loop_knob,
    split_file_knob,
    split_loop_knob,
    without,
)
from ctcc.toolchains.profile_tools import PROFILE_SUFFIXES, PROFILING, merge_command
from ctcc.tuners.hot_loops import HotLoop
from ctcc.tuners.project.builder import BuiltTree, Compile, TreeBuilder
from ctcc.tuners.project.observation import describe_time, programs_among, watching_opens
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.shims import RECIPE, named_compilers
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Confirmed
from ctcc.tuning.space import SettingsKey, key_of
from ctcc.tuning.subject import BuildFailed, BuildFailure, TrialBuild, Workshop

_SHAPING_KNOBS: set[str] = {"compiler", "level", "math", "pgo"}
_FORTRAN_DRIVER = re.compile(r"fort|f(77|9[05])")
_TARGET_MACROS = re.compile(rb"__(AVX|SSE[34]|SSSE3|FMA|BMI|POPCNT|LZCNT|ARM_)|FAST_FMA|intrin\.h|Eigen")


@dataclass(frozen=True)
class BuiltProject:
    build: TrialBuild
    built: BuiltTree
    profile: str


@dataclass(frozen=True)
class HotFile:
    path: str
    share: float  # of all the lines that were executed
    compile: Compile
    jobs: dict[str, Job]  # for this source alone, by compiler, with its loops already read
    loops: list[HotLoop]
    features: dict[str, float] | None


class ProjectBuilds:
    """It builds one trial at a time, and the first must be the baseline."""

    def __init__(self, project: Project, scratch: Path, moved: Callable[[str], str] = str) -> None:
        """On a cluster's worker, `moved` turns the user's paths in a text into those of its own files."""
        self.project = project
        self.preferences = Preferences(str(project.root))
        self.hardware, self.target_description = self.preferences.target()
        self.own = _default_compiler()
        self.baseline: Settings = {"compiler": self.own.name}
        self.compilers = {self.own.name: self.own}
        self.builder = TreeBuilder(project, scratch, moved)
        self.hot: list[HotFile] = []
        self.hot_functions: dict[str, list[str]] = {}  # to clone, by source
        self.reached: list[str] = []  # the sources with nests that the workloads run
        self.share_of_nests = 0.0  # the hot files' rewritten ones, of the lines that are executed
        self.programs: list[str] | None = None
        self.peaks: PeakMemory
        self.profiles: dict[str, Profile] = {}
        self.notes: list[str] = []
        self._artefacts: dict[SettingsKey, BuiltProject] = {}
        self._trained: dict[SettingsKey, str | BuildFailed] = {}
        self._need_fat_objects: set[str] = set()
        self._fusion: FusionCheck
        self._tests_the_target = True

    @property
    def compiles(self) -> list[Compile]:
        """Those of the baseline."""
        return self.artefact(self.baseline).built.compiles

    @property
    def sources_with_nests(self) -> set[str]:
        with_nests = (each for each in self.compiles if each.facts and each.facts["has_nests"])
        return {source for each in with_nests for source in each.sources if not source.startswith("../")}

    @property
    def has_nests(self) -> bool:
        return any(each.facts["has_nests"] for each in self.compiles if each.facts)

    @property
    def has_fortran(self) -> bool:
        built = self.artefact(self.baseline).built
        drivers = [each.compiler for each in built.compiles] + [each.compiler for each in built.links]
        return any(_FORTRAN_DRIVER.search(Path(driver).name) for driver in drivers)

    def artefact(self, settings: Settings) -> BuiltProject:
        return self._artefacts[key_of(settings)]

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild | BuildFailure:
        if key_of(settings) not in self._artefacts:
            try:
                self._artefacts[key_of(settings)] = self._build(settings, workshop)
            except BuildFailed as failure:
                return BuildFailure(*failure.args)
            if len(self._artefacts) == 1:
                self._learn_from_baseline()
        build = self.artefact(settings).build
        has_memory_knobs = settings.keys() & MEMORY_KNOBS.keys()
        return (self.peaks.objection(build, workshop) if has_memory_knobs else None) or build

    def watch_workloads(self, workshop: Workshop) -> None:
        """Learns which programs they run, and where their time goes."""
        baseline = self.artefact(self.baseline)
        self.builder.trees.bring(baseline.built.tree)
        linked = [path for path in baseline.built.files if path.is_file() and is_linked(path)]
        with watching_opens(linked) as opened:
            time_shares = describe_time(baseline.build.launches, linked, workshop)
        self.programs = programs_among(baseline.built, opened)
        self.notes += [time_shares] if time_shares else []

    def aim_at_this_cpu(self) -> None:
        """For later builds. It comes after the lock is made, which stays portable."""
        self.hardware = this_machine()
        self.builder.aim_at_this_cpu()

    def launch(self, settings: Settings, run: str) -> Launch:
        return self._launch(self.artefact(settings).built, run)

    def require_success(self, launch: Launch, workshop: Workshop) -> None:
        if not (run := workshop.train(launch)).succeeded:
            raise CtccError(f"The held-out workload {run.ending}. Correct it.\n{run.error_tail()}".strip())

    def trained(self, settings: Settings, purpose: str, workshop: Workshop) -> BuiltTree:
        """An instrumented tree in which the workloads have run. The caller discards it."""
        built = self.builder.build(self._trial_lock(settings), {}, purpose, workshop.processes)
        # The build may have run tools of its own.
        shutil.rmtree(self.builder.counts, ignore_errors=True)
        for counts in (path for path in built.files if path.suffix == ".gcda"):
            counts.unlink()
        for command in self.project.runs:
            launch = replace(self._launch(built, command), env=self.builder.training_environment(purpose))
            if not (run := workshop.train(launch)).succeeded:
                self.builder.trees.discard(built.tree)
                raise BuildFailed(f"the instrumented program {run.ending}", run.error_tail())
        return built

    def lock(self, best: Settings, winners: list[Confirmed], plain: Settings) -> Lock:
        """`plain` is for the project's own compiler, if that has no winner."""
        lock = self._trial_lock(self.baseline | plain)
        lock.builds[self.own.family].checked = _code_by_source(self.compiles)
        # `best` has no proof if it is an incumbent that nothing beat.
        for settings, proof in [(best, None), *((each.settings, each.comparison) for each in winners)]:
            artefact, build = self.artefact(settings), self.locked_build(settings)
            build.profile = artefact.profile
            if proof:
                build.speedup = round(proof.speedup, 2)
                build.interval = [round(end, 2) for end in proof.interval]
            build.checked = _code_by_source(artefact.built.compiles)
            lock.builds[self.compilers[settings["compiler"]].family] = build
        lock.family = self.compilers[best["compiler"]].family
        lock.builds = dict(sorted(lock.builds.items()))
        read = (each.facts["inputs"].items() for each in self.compiles if each.facts)
        lock.inputs = dict(sorted(chain.from_iterable(read), key=lambda entry: entry[0]))
        # Those that the build made or changed are not the user's to edit.
        lock.inputs = without(lock.inputs, set(lock.edited_inputs(self.project.root)))
        return lock

    def locked_build(self, settings: Settings) -> LockedBuild:
        whole = {name: settings[name] for name in (*KNOBS, *MEMORY_KNOBS) if name in settings}
        build = LockedBuild(self.compilers[settings["compiler"]].version, whole)
        build.programs = self.programs
        build.reached = self.reached if settings.get("nests") == "unreached" else []
        if HOT_CLONES in settings:
            build.files = {source: clones_of(names) for source, names in self.hot_functions.items()}
        for name, value in sorted(settings.items()):
            if loop := split_loop_knob(name):
                build.files.setdefault(self.hot[loop[0]].path, {})[loop_knob(0, *loop[1:])] = value
            elif file := split_file_knob(name):
                build.files.setdefault(self.hot[file[0]].path, {})[file[1]] = value
        return build

    def _trial_lock(self, settings: Settings, profile: str = "") -> Lock:
        family, build = self.compilers[settings["compiler"]].family, self.locked_build(settings)
        build.profile = profile
        cpu = (self.hardware or this_machine()).microarchitecture
        return Lock(family, {family: build}, cpu, instructions_of(self.hardware))

    def _launch(self, built: BuiltTree, run: str) -> Launch:
        builder = self.builder
        return Launch(
            builder.shell(run),
            str(builder.trees.place),
            builder.run_environment,
            outputs=tuple(map(builder.trees.relocated, self.project.outputs)),
            prepare=lambda: builder.trees.bring(built.tree),
        )

    def _build(self, settings: Settings, workshop: Workshop) -> BuiltProject:
        profile = self._profile(settings, workshop) if "pgo" in settings else ""
        built = self._measurable(self._trial_lock(settings, profile), "lto" in settings, workshop)
        linked = [path for path in built.files if is_linked(path)]
        if not linked or not any(each.facts for each in built.compiles):
            raise BuildFailed(*_why_nothing_was_built(built.compiles))
        compiler = self.compilers[settings["compiler"]]
        may_fuse = (
            settings.get("target") == "full"
            and "math" not in settings
            and compiler.dialect.fuses_complex_products
        )
        if not self._artefacts:
            self._fusion = FusionCheck(linked, workshop.processes)
        elif may_fuse and not compiler.can_fuse and not self._fusion.passes(linked, workshop.processes):
            self.builder.trees.discard(built.tree)
            raise BuildFailed(*FusionCheck.FAILURE)
        digests, sizes = zip(*map(fingerprint_and_size, linked), strict=True)
        fingerprint = hashlib.sha256("".join(digests).encode()).hexdigest()[:32]
        launches = tuple(self._launch(built, run) for run in self.project.runs)
        return BuiltProject(TrialBuild(fingerprint, sum(sizes), launches), built, profile)

    def _measurable(self, lock: Lock, lto: bool, workshop: Workshop) -> BuiltTree:
        """Objects for LTO alone are quicker to make, if the project's archiver and linker take them."""
        tries_slim = lto and lock.family not in self._need_fat_objects and self._checks_every_link()
        if tries_slim:
            try:
                return self.builder.build(lock, self.profiles, Purpose.MEASURE_SLIM, workshop.processes)
            except BuildFailed:
                pass
        built = self.builder.build(lock, self.profiles, Purpose.MEASURE, workshop.processes)
        if tries_slim:
            self._need_fat_objects.add(lock.family)
        return built

    def _checks_every_link(self) -> bool:
        """Any other needs ordinary code."""
        links = self.artefact(self.baseline).built.links
        return self.programs is None or all(program_name(each.output) in self.programs for each in links)

    def _profile(self, settings: Settings, workshop: Workshop) -> str:
        shaping = self._shaping(settings)
        if key_of(shaping) not in self._trained:
            try:
                self._trained[key_of(shaping)] = self._train(shaping, workshop)
            except BuildFailed as failure:
                self._trained[key_of(shaping)] = BuildFailed(*failure.args[:2], PROFILING)
        if isinstance(found := self._trained[key_of(shaping)], BuildFailed):
            raise found
        return found

    def _shaping(self, settings: Settings) -> Settings:
        """Those that change the code before it is instrumented. One profile serves all that agree on them."""
        shaping = {name: value for name, value in settings.items() if name in _SHAPING_KNOBS}
        dialect = self.compilers[settings["compiler"]].dialect
        if dialect.profiles_before_optimising and shaping.get("level", "2") in "23":
            shaping["level"] = "2"
        # A function's counts fit only its own text. gcc's units with nests or clones get no profile.
        if dialect.profiles_edited_sources:
            shaping |= {name: settings[name] for name in (HOT_CLONES, "nests") if name in settings}
        if settings.get("inline") == "less":
            shaping["inline"] = "less"
        if settings.get("target") == "full" and self._tests_the_target:
            shaping["target"] = "full"
        return shaping

    def _train(self, shaping: Settings, workshop: Workshop) -> str:
        compiler, counts = self.compilers[shaping["compiler"]], self.builder.counts
        self.builder.trees.discard(self.trained(shaping, Purpose.PROFILE, workshop).tree)
        if not counts.is_dir():
            raise BuildFailed(
                "the workload wrote no profile", "it has to run what the build makes, and let it exit"
            )
        merge = merge_command(compiler, str(counts))
        if merge and not (merged := workshop.train(Launch(tuple(merge)))).succeeded:
            raise BuildFailed(f"llvm-profdata {merged.ending}", merged.error_tail())
        files = [path for path in counts.rglob("*") if path.suffix in PROFILE_SUFFIXES]
        profile = {str(path.relative_to(counts)): path.read_bytes() for path in files}
        name = profile_name(compiler.family, profile)
        self.profiles[name] = profile
        return name

    def _learn_from_baseline(self) -> None:
        self.peaks = PeakMemory(self.artefact(self.baseline).build, self.project.rules.memory_growth)
        tuned = [each for each in self.compiles if each.facts]
        inputs = {
            self.builder.trees.place / path for each in tuned if each.facts for path in each.facts["inputs"]
        }
        self._tests_the_target = any(
            _TARGET_MACROS.search(path.read_bytes()) for path in inputs if path.is_file()
        )
        if self.hardware is None:
            self.notes.append(
                f"The target is {self.target_description}. Set CTCC_TARGET=native to use this CPU."
            )
        if self.has_fortran:
            self.notes.append(
                "The build has Fortran, which shares LTO and profiles only with gcc, so no other is tried."
            )
        elif not any(each.named for each in tuned):
            needs_cxx = any("++" in Path(each.compiler).name for each in tuned)
            for other in installed_compilers():
                is_new = all(other.family != known.family for known in self.compilers.values())
                if is_new and (not needs_cxx or find_compiler(other.name, cxx=True)):
                    self.compilers[other.name] = other
        elif place := self.builder.name_test:
            self.notes.append(
                f"{place} looks at the compiler's name, so no other is tried, and CC=ctcc could lose flags. "
                f"To build with the lock, put ctcc in its way: {RECIPE} {self.project.build}"
            )
        elif not named_compilers():
            self.notes.append(
                "The build names its own compiler, so no other is tried, and CC=ctcc will not reach it. "
                f"To build with the lock, put ctcc in its way: {RECIPE} {self.project.build}"
            )


def _code_by_source(compiles: list[Compile]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for each in compiles:
        for source in each.sources:
            if each.facts and not source.startswith("../"):
                codes[source] = sorted({*codes.get(source, ()), each.facts["code"]})
    return codes


def _default_compiler() -> Compiler:
    command = resolve("ctcc", [*named_compilers().get("CTCC_CC", "").split(), "-c"])
    compiler = identify([command.compiler])
    if compiler is None or compiler.architecture is None or compiler.dialect.compiles_cuda:
        raise CtccError(
            f"{command.compiler} is not gcc or clang for x86-64 or ARM64. Name one that is in CC."
        )
    return compiler


def _why_nothing_was_built(compiles: list[Compile]) -> tuple[str, str]:
    if not compiles:
        return (
            "the build compiled nothing through ctcc",
            "If it found everything up to date, give --clean CMD. If it calls a compiler by its full path "
            "or a versioned name, have it use $CC, as in --build 'make CC=\"$CC\"'.",
        )
    if not any(each.facts for each in compiles):
        return (
            "ctcc had to leave every compile as it was",
            "Tune an optimised build, not one for debugging or size, and name its compiler in CC. "
            "`ctcc --explain` on one of its commands gives the reason.",
        )
    return "the build linked no program or shared library", "Give a --build command that makes one."

"""Builds the user's sources with given settings, in a scratch folder."""

import itertools
import os
import re
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ctcc import cache
from ctcc.driver.edited_sources import EditedSources, SourceChanged
from ctcc.driver.job import Job
from ctcc.driver.preferences import Preferences
from ctcc.driver.target import this_machine
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.searching.knob_space import HOT_CLONES, clones_of, hot_functions
from ctcc.searching.machine_code import FusionCheck, fingerprint_and_size
from ctcc.searching.openmp.host import started_with, this_host
from ctcc.searching.peak_memory import PeakMemory
from ctcc.toolchains.compiler import without_dependency_variables
from ctcc.toolchains.invocation import Source
from ctcc.toolchains.knobs import MEMORY_KNOBS, Settings, split_openmp, without
from ctcc.toolchains.memory import memory_words
from ctcc.toolchains.profile_tools import PROFILING, gcov_command, merge_command
from ctcc.toolchains.spelling import Speller
from ctcc.tuners.file.request import Sources, Workloads
from ctcc.tuners.hot_loops import Line, read_counts
from ctcc.tuning.processes import Finished, Launch
from ctcc.tuning.space import SettingsKey, key_of
from ctcc.tuning.subject import BuildFailed, BuildFailure, TrialBuild, Workshop

_NO_MAIN = re.compile(rb"undefined (reference to|symbol:) \W*main\b")
_BASELINE_SECONDS = 3600.0
# These shape the code before it is instrumented, so a profile serves all settings that agree on them.
_PROFILE_KNOBS = ("compiler", "level", "inline", "math", "nests", HOT_CLONES)
# gcc otherwise inlines small functions before it adds the counters, and their calls go uncounted.
_COUNTS_CALLS = "-fno-early-inlining"


@dataclass(frozen=True)
class BuiltProgram:
    build: TrialBuild
    program: Path
    profile: Path | None


class FileBuilds:
    """The subject of a search. The first build that it is asked for must be the baseline."""

    def __init__(self, sources: Sources, workloads: Workloads, scratch: Path) -> None:
        self.sources, self._workloads, self._scratch = sources, workloads, scratch
        self._artefacts: dict[SettingsKey, BuiltProgram] = {}
        self._profiles: dict[SettingsKey, Path] = {}
        self._profile_locks: dict[SettingsKey, threading.Lock] = defaultdict(threading.Lock)
        self._editing = threading.Lock()  # isl has one context for all threads.
        self._numbers = itertools.count()
        self._environment = without_dependency_variables() | {"TMPDIR": str(scratch)}
        self._compile_seconds = _BASELINE_SECONDS
        self._fusion: FusionCheck
        self._jobs = sources.jobs
        self._counts: Counter[Line] | None = None
        self._counting = threading.Lock()
        self.hot_functions: list[str] = []  # known once the lines are counted
        self.peaks: PeakMemory

    def artefact(self, settings: Settings) -> BuiltProgram:
        return self._artefacts[key_of(split_openmp(settings)[0])]

    def job(self, settings: Settings) -> Job:
        return (self._jobs if "target" in settings else self.sources.jobs)[settings["compiler"]]

    def aim_at_this_cpu(self) -> None:
        """From now on the full target is this machine's, though the user named none."""
        self._jobs = {}
        for name, job in self.sources.jobs.items():
            self._jobs[name] = Job(job.compiler, job.invocation, Preferences("."), Watched())
            self._jobs[name].speller = Speller(job.compiler, this_machine())

    def line_counts(self, workshop: Workshop) -> Counter[Line]:
        with self._counting:
            if self._counts is None:
                self._counts = counts = _count_lines(self, workshop)
                self.hot_functions = hot_functions(self.sources.own, counts, counts.total()) if counts else []
            return self._counts

    def with_named_clones(self, settings: Settings) -> Settings:
        clones = clones_of(self.hot_functions) if HOT_CLONES in settings else {}
        return without(settings, {HOT_CLONES}) | clones

    def flags(self, settings: Settings) -> list[str]:
        """All but those for a profile and for memory. A command with no level counts as -O2."""
        return self.job(settings).flags(
            settings if self.sources.invocation.level else {"level": "2"} | settings
        )

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild | BuildFailure:
        compiled, starting = split_openmp(settings)
        if key_of(compiled) not in self._artefacts:
            try:
                self._artefacts.setdefault(key_of(compiled), self._build(compiled, workshop))
            except BuildFailed as failure:
                return BuildFailure(*failure.args)
        build = self.artefact(compiled).build
        has_memory_knobs = settings.keys() & MEMORY_KNOBS.keys()
        if has_memory_knobs and (objection := self.peaks.objection(build, workshop)):
            return objection
        if not starting:
            return build
        return replace(
            build,
            fingerprint=cache.digest(build.fingerprint, sorted(starting.items())),
            launches=tuple(started_with(starting, launch, this_host()) for launch in build.launches),
        )

    def new_folder(self) -> Path:
        """All have names of one length, since the length of a program's path moves its stack."""
        folder = self._scratch / f"{next(self._numbers):05d}"
        folder.mkdir()
        return folder

    def launches(self, program: Path) -> tuple[Launch, ...]:
        return self._workloads.launches(program)

    def run_tool(self, argv: list[str], workshop: Workshop) -> Finished:
        return workshop.processes.run(Launch(tuple(argv), env=self._environment), self._compile_seconds)

    def _build(self, settings: Settings, workshop: Workshop) -> BuiltProgram:
        job, flags = self.job(settings), self.flags(settings)
        if (memory := memory_words(job.compiler, settings)) is None:
            raise BuildFailed("its memory knobs cannot be built here", "", tuple(MEMORY_KNOBS))
        if HOT_CLONES in settings:  # A cluster's worker may not have counted yet.
            self.line_counts(workshop)
        try:
            profile = self._profile(settings, workshop) if "pgo" in settings else None
        except BuildFailed as failure:
            raise BuildFailed(*[*failure.args, ""][:2], PROFILING) from failure
        folder = self.new_folder()
        edited = self._edited(settings, folder)
        flags += job.speller.profile_flags(str(profile), generate=False) if profile else []
        flags += memory
        program = folder / self.sources.output.name
        seconds = self._compile(job, [*flags, "-w"] if edited else flags, program, workshop, edited)
        may_fuse = settings.get("target") == "full" and "math" not in settings and not job.compiler.can_fuse
        build = TrialBuild(*fingerprint_and_size(program), self.launches(program))
        if not self._artefacts:
            self.peaks = PeakMemory(build, self._workloads.rules.memory_growth)
            self._compile_seconds = 4 + 15 * seconds
            self._fusion = FusionCheck([program], workshop.processes)
        elif may_fuse and not self._fusion.passes([program], workshop.processes):
            raise BuildFailed(*FusionCheck.FAILURE)
        return BuiltProgram(build, program, profile)

    def _edited(self, settings: Settings, folder: Path) -> EditedSources | None:
        job = self.job(settings)
        try:
            with self._editing:
                edits = job.edits(self.with_named_clones(settings))
            return EditedSources(edits, job.compiler.family, str(folder)) if edits else None
        except (SourceChanged, DoesNotPreprocess) as error:
            raise BuildFailed("the source changed during the search") from error

    def _compile(
        self,
        job: Job,
        flags: list[str],
        program: Path,
        workshop: Workshop,
        edited: EditedSources | None = None,
    ) -> float:
        words = job.invocation.rewritten(flags, str(program))
        words = edited.command(job.invocation, words) if edited else words
        done = self.run_tool([job.compiler.command[0], *words], workshop)
        if not done.succeeded:
            lacks_main = _NO_MAIN.search(done.stderr)
            reason = (
                "there is no main(); list the source that has it too"
                if lacks_main
                else f"the compiler {done.ending}"
            )
            raise BuildFailed(reason, done.build_errors())
        return done.seconds

    def _profile(self, settings: Settings, workshop: Workshop) -> Path:
        shaping = profile_settings(settings)
        key, job = key_of(shaping), self.job(settings)
        with self._profile_locks[key]:
            if key not in self._profiles:
                folder, program = self.new_folder(), self.new_folder() / self.sources.output.name
                instrument = job.speller.profile_flags(str(folder), generate=True)
                # A function's counts fit only the text that they were taken from, with its rewritten nests.
                edited = self._edited(shaping | {"pgo": "on"}, program.parent)
                self._compile(job, [*self.flags(shaping), *instrument, "-w"], program, workshop, edited)
                for launch in self.launches(program):
                    if not (run := workshop.train(launch)).succeeded:
                        raise BuildFailed(f"the instrumented program {run.ending}", run.error_tail())
                if not os.listdir(folder):
                    raise BuildFailed("the instrumented program wrote no profile")
                merge = merge_command(job.compiler, str(folder))
                if merge and not (merged := self.run_tool(merge, workshop)).succeeded:
                    raise BuildFailed(f"llvm-profdata {merged.ending}", merged.error_tail())
                self._profiles[key] = folder
            return self._profiles[key]


def profile_settings(settings: Settings) -> Settings:
    """Those of the instrumented build. The full target changes macros, and so the code."""
    return {name: value for name, value in settings.items() if name in _PROFILE_KNOBS or value == "full"}


def _count_lines(builds: FileBuilds, workshop: Workshop) -> Counter[Line]:
    """How often each line runs, from a build with coverage counts."""
    job = builds.sources.own
    if job.compiler.dialect.compiles_cuda:
        return Counter()
    folder, compiler = builds.new_folder(), job.compiler.command[0]
    program, flags = folder / builds.sources.output.name, ["-O2", "--coverage"]
    flags += [_COUNTS_CALLS] if job.compiler.accepts([_COUNTS_CALLS]) else []
    # One at a time, or clang would write its notes to the user's folder.
    objects = {source.path: f"{folder}/{index}.o" for index, source in enumerate(job.invocation.sources)}
    commands = [_compiling(job, source, flags, objects[source.path]) for source in job.invocation.sources]
    link = job.invocation.rewritten([*flags, "-w"], str(program))
    # A language named with -x would hold for the objects too.
    inputs = (("-x", "none", objects[word]) if word in objects else (word,) for word in link)
    commands.append([compiler, *itertools.chain.from_iterable(inputs)])
    if not all(builds.run_tool(command, workshop).succeeded for command in commands):
        return Counter()
    for launch in builds.launches(program):
        workshop.train(launch)
    data = sorted(map(str, folder.glob("*.gcda")))
    return read_counts(
        os.fsdecode(builds.run_tool([*gcov_command(job.compiler), "--stdout", *data], workshop).stdout)
    )


def _compiling(job: Job, source: Source, flags: list[str], output: str) -> list[str]:
    words = ["-c" if word == "-E" else word for word in job.invocation.preprocessing(source, flags)]
    return [job.compiler.command[0], *words, "-o", output]

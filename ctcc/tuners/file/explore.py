"""`ctcc --explore`: searches for the best way to build one program."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from ctcc.errors import CtccError
from ctcc.learning.model import load_model
from ctcc.machine.detect import detect_hardware
from ctcc.saving import save
from ctcc.searching.knob_space import memory_sets
from ctcc.searching.native_gain import has_room_for_native, native_gain
from ctcc.searching.openmp.rejections import with_rejections_explained
from ctcc.searching.recording import SearchSetup, search_and_record
from ctcc.searching.scratch import scratch_folder
from ctcc.searching.summary import ProgramSummary
from ctcc.toolchains.knobs import Settings, without
from ctcc.tuners.file import joint
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.file.request import FileRecords, Sources, Workloads, require_destinations
from ctcc.tuners.file.space import build_space, newest_of_each_family, seeds, with_memory_and_clones
from ctcc.tuners.file.summary import summarise
from ctcc.tuners.file.winners import earlier_winner, keep_winners
from ctcc.tuners.hot_loops import HotLoop, hottest_loops, read_remarks
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer, Result
from ctcc.tuning.subject import BuildFailure, Workshop

_MOST_REMARKS = 6


@contextlib.contextmanager
def workbench(sources: Sources, workloads: Workloads) -> Iterator[tuple[FileBuilds, LocalRunner]]:
    """Builds and runs in a scratch folder. The baseline is built, and its behaviour known."""
    with scratch_folder() as scratch:
        builds = FileBuilds(sources, workloads, scratch)
        # A program that prints its own path has a different one in each build.
        rules = replace(workloads.rules, own_paths=re.escape(str(scratch)) + r"/\d+")
        with LocalRunner(builds, rules, workers=detect_hardware(with_gpus=False).cores) as runner:
            [baseline] = runner.build([sources.baseline])
            if isinstance(baseline, BuildFailure):
                raise CtccError(f"Your command does not build: {baseline.reason}.\n{baseline.detail}".strip())
            runner.calibrate(baseline)
            yield builds, runner


def explore(sources: Sources, workloads: Workloads, budget: Budget, observer: Observer) -> ProgramSummary:
    """Leaves the best program at the command's output, and all that was measured in the store."""
    require_destinations(sources.output, [], sources.inputs, workloads)
    for note in sources.notes:
        observer.note(note)
    with workbench(sources, workloads) as (builds, runner):
        hot = hot_loops_of(builds, workloads, runner)
        setup = survey_program(builds, workloads, hot, runner.workers)
        result = search_and_record(runner, setup, budget, observer)
        summary = with_rejections_explained(conclude(builds, workloads, hot, result, runner), observer)
        if (
            has_room_for_native(budget, result)
            and not summary["interrupted"]
            and _could_be_native(builds, workloads)
        ):
            builds.aim_at_this_cpu()
            if gain := native_gain(runner, result.best, observer):
                summary["native"] = gain
        return summary


def _could_be_native(builds: FileBuilds, workloads: Workloads) -> bool:
    job = builds.sources.own
    is_open = job.speller.hardware is None and "target" not in job.invocation.user_knobs
    is_for_this_cpu = job.is_whole_program and not job.is_cross and not job.compiler.dialect.compiles_cuda
    return is_open and is_for_this_cpu and workloads.rules.objective == "time"


def hot_loops_of(builds: FileBuilds, workloads: Workloads, runner: LocalRunner) -> list[HotLoop]:
    with runner.building():
        return examine_hot_loops(builds, runner) if workloads.rules.objective == "time" else []


def survey_program(builds: FileBuilds, workloads: Workloads, hot: list[HotLoop], workers: int) -> SearchSetup:
    sources, records = builds.sources, FileRecords(builds.sources, workloads)
    flags = build_space(builds, workloads.rules, hot, workers)
    starting = joint.space_for(builds.artefact(sources.baseline).program, workloads)
    is_for_speed = workloads.rules.objective == "time"
    plain = {"nests": "on"} if is_for_speed and "nests" in flags.knobs else {}
    first, memory = seeds(sources, workloads.rules, load_model(frozen=False)), memory_sets(flags)
    first = joint.with_openmp_seeds(with_memory_and_clones(first, flags, memory), starting)
    knobs = [*flags.knobs.values(), *starting.knobs.values()]
    setup = SearchSetup(knobs, first, records.experiment, records.compilers, _compilers_to_keep(sources))
    earlier = earlier_winner(sources) if is_for_speed else None
    return replace(setup, earlier_winner=earlier, plain=plain, additions=memory)


def conclude(
    builds: FileBuilds, workloads: Workloads, hot: list[HotLoop], result: Result, runner: LocalRunner
) -> ProgramSummary:
    """Leaves the winner at the command's output, and for later compiles."""
    sources = builds.sources
    save(sources.output, builds.artefact(result.best).program.read_bytes(), is_code=True)
    if joint.space_for(builds.artefact(sources.baseline).program, workloads).knobs:
        joint.keep_for_omp_run(sources.output, workloads, result)
    try:
        if workloads.rules.objective == "time":
            keep_winners(builds, result, runner)
        with runner.building():
            hot = hot if result.interrupted else with_remarks(hot, builds, result.best, runner)
    except KeyboardInterrupt:
        result = replace(result, interrupted=True)
    return summarise(builds, workloads, replace(result, time=runner.account()), hot)


def _compilers_to_keep(sources: Sources) -> tuple[str, ...]:
    jobs = [sources.own, *newest_of_each_family(sources)]
    return tuple(dict.fromkeys(job.compiler.name for job in jobs))


def examine_hot_loops(builds: FileBuilds, runner: LocalRunner) -> list[HotLoop]:
    """With clang's reasons for not vectorising them, which tell where a hint is futile."""
    hot = find_hot_loops(builds, runner)
    for job in newest_of_each_family(builds.sources):
        if job.speller.directive("vector_width", "1"):
            return with_remarks(
                hot, builds, {"compiler": job.compiler.name, "level": "3", "target": "full"}, runner
            )
    return hot


def find_hot_loops(builds: FileBuilds, workshop: Workshop) -> list[HotLoop]:
    """Innermost loops, hottest first. Empty if the program cannot be built or run with coverage."""
    return hottest_loops(builds.sources.own, builds.line_counts(workshop))


def with_remarks(
    hot: list[HotLoop], builds: FileBuilds, settings: Settings, workshop: Workshop
) -> list[HotLoop]:
    """With what the compiler says of each under these settings, before any directive."""
    job, remarks = builds.job(settings), {}
    if hot:
        # With LTO, loops are optimised at the link, which gives no remarks.
        flags = [*builds.flags(without(settings, {"lto"})), *job.speller.table.REMARKS.split()]
        words = job.invocation.rewritten([*flags, "-Wno-error"], str(builds.new_folder() / "program"))
        remarks = read_remarks(
            os.fsdecode(builds.run_tool([job.compiler.command[0], *words], workshop).stderr)
        )
    found = (remarks.get((os.path.realpath(each.loop.file), each.loop.line), []) for each in hot)
    return [
        replace(each, remarks=tuple(texts[:_MOST_REMARKS])) for each, texts in zip(hot, found, strict=True)
    ]

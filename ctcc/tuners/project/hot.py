"""Finds a project's hot files, loops and functions from coverage counts."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ctcc.driver.job import Job
from ctcc.driver.lock_compiler import find_compiler
from ctcc.driver.lock_trial import Purpose
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.searching.knob_space import LEAST_SHARE, hot_functions
from ctcc.toolchains.compiler import Compiler, identify
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.profile_tools import gcov_command
from ctcc.tuners.hot_loops import Line, hottest_loops, read_counts
from ctcc.tuners.project.builder import Compile
from ctcc.tuners.project.builds import HotFile, ProjectBuilds
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import BuildFailed, Workshop

_MOST_FILES = 3
_LEAST_SHARE = 0.1


@contextlib.contextmanager
def working_in(folder: str | Path) -> Iterator[None]:
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


@contextlib.contextmanager
def where_compiled(hot: HotFile, builds: ProjectBuilds) -> Iterator[None]:
    """Its jobs read files by the paths of its command."""
    builds.builder.trees.bring(builds.artefact(builds.baseline).built.tree)
    with working_in(hot.compile.folder):
        yield


def find_hot_code(builds: ProjectBuilds, workshop: Workshop) -> None:
    """Tells `builds`, unless a run with coverage fails."""
    try:
        built = builds.trained(builds.baseline, Purpose.COVERAGE, workshop)
    except BuildFailed:
        return
    counted = [
        (_count_lines(each, index, builds.own, workshop), each, index)
        for each in built.compiles
        if each.facts and os.path.isdir(each.folder)
        for index in range(len(each.sources))
    ]
    total = sum(counts.total() for counts, _, _ in counted)
    hot: dict[str, HotFile] = {}
    for counts, each, index in sorted(counted, key=lambda entry: -entry[0].total())[:_MOST_FILES]:
        path = each.sources[index]
        if counts.total() > _LEAST_SHARE * total and path not in hot and not path.startswith("../"):
            with working_in(each.folder):
                jobs = _jobs(builds, each, index)
                own = jobs.get(builds.own.name)
                loops = hottest_loops(own, counts) if own else []
                builds.share_of_nests += _in_rewritten_nests(own, counts) / total if own else 0
                hot[path] = HotFile(
                    path, counts.total() / total, each, jobs, loops, own.features() if own else None
                )
    functions: dict[str, list[str]] = {}
    for counts, each, index in counted:
        path = each.sources[index]
        if counts.total() > LEAST_SHARE * total and not path.startswith("../"):
            with working_in(each.folder), contextlib.suppress(DoesNotPreprocess):
                job = _job(builds, each, index, builds.own.name)
                if job and (names := hot_functions(job, counts, total)):
                    functions[path] = sorted({*functions.get(path, ()), *names})
    builds.builder.trees.discard(built.tree)
    builds.hot, builds.hot_functions = list(hot.values()), functions
    ran = {each.sources[index] for counts, each, index in counted if counts.total()}
    builds.reached = sorted(ran & builds.sources_with_nests)


def _in_rewritten_nests(job: Job, counts: Counter[Line]) -> int:
    nests = [row for row in job.nests({"nests": "on"}) if row["schedule"]]
    return sum(
        count
        for (file, line), count in counts.items()
        if any(
            row["line"] <= line <= row["last_line"] and Path(row["file"]).name == Path(file).name
            for row in nests
        )
    )


def _count_lines(command: Compile, index: int, compiler: Compiler, workshop: Workshop) -> Counter[Line]:
    invocation = parse_gnu(command.arguments)
    stem, output = Path(command.sources[index]).stem, invocation.output or "a"
    # Where gcc and clang put the counts of an object, and of a source that was linked at once.
    names = [f"{output}-{stem}.gcda", f"{stem}.gcda"]
    if invocation.output and (not invocation.links or Path(output).stem == stem):
        names.insert(0, f"{os.path.splitext(output)[0]}.gcda")
    with working_in(command.folder):
        for name in filter(os.path.exists, names):
            listing = workshop.train(Launch((*gcov_command(compiler), "--stdout", name))).stdout
            return read_counts(os.fsdecode(listing))
    return Counter()


def _jobs(builds: ProjectBuilds, command: Compile, index: int) -> dict[str, Job]:
    jobs = {}
    for name in builds.compilers:
        if job := _job(builds, command, index, name):
            with contextlib.suppress(DoesNotPreprocess):
                job.loops(0)
                jobs[name] = job
    return jobs


def _job(builds: ProjectBuilds, command: Compile, index: int, name: str) -> Job | None:
    """None for Fortran, whose text is never edited."""
    invocation = parse_gnu(command.arguments)
    if invocation.is_fortran:
        return None
    invocation.sources = [invocation.sources[index]]
    cxx = invocation.sources[0].language == "c++"
    other = None if name == builds.own.name else find_compiler(name, cxx)
    path = command.compiler if name == builds.own.name else other and other.command[0]
    compiler = identify([path, *invocation.words(Role.MACHINE)]) if path else None
    return Job(compiler, invocation, builds.preferences, Watched()) if compiler else None

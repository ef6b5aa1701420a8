"""What a programmer could change in the source, found without running anything."""

from __future__ import annotations

import os
import re
import resource
import tempfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctcc.driver.classify import classify
from ctcc.driver.command import Command
from ctcc.driver.job import Job
from ctcc.driver.nests import rewrite, study
from ctcc.driver.plan import PASS_THROUGH, Plan, plain_nests
from ctcc.driver.preferences import Preferences
from ctcc.driver.process import Interruptible
from ctcc.driver.unit import DoesNotPreprocess, Unit
from ctcc.driver.watched import Watched
from ctcc.process_tree import run_tree
from ctcc.program.limits import TooLarge
from ctcc.program.loops import SourceLoop
from ctcc.toolchains.compiler import identify, without_dependency_variables
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.reasons import Reason
from ctcc.tuners.hot_loops import why_not_vectorised

if TYPE_CHECKING:
    from ctcc.driver.plan import NestRow
    from ctcc.program.source import LoopKey

_COMPILE_SECONDS = 20
_MOST_LOOPS = 3
_LEAST_SHARE = 0.25  # of the heaviest loop's weight
_WRITE_ELSEWHERE = ("-dumpdir", "-dumpbase", "-save-temps", "-fopt-info", "-fdump-", "-foptimization-record")
# With LTO, loops would be optimised only at the link.
_LINK_TIME = re.compile(r"-flto(=.*)?")


@dataclass(frozen=True)
class Advice:
    kind: str  # first-touch or not-vectorised
    file: str
    line: int
    text: str


def job_to_explain(command: Command, invocation: Invocation, plan: Plan) -> Job | None:
    """None for a command that does not optimise C or C++ for speed, or that ctcc must leave alone."""
    if (
        command.compiles_cuda
        or classify(invocation)
        or plan.reason_name in (Reason.DISABLED, Reason.OPTED_OUT)
    ):
        return None
    compiler = identify([command.compiler, *invocation.words(Role.MACHINE)])
    preferences = Preferences(os.path.dirname(invocation.sources[0].path) or ".")
    return Job(compiler, invocation, preferences, Watched()) if compiler else None


def nests_of(job: Job, plan: Plan) -> list[NestRow]:
    """The schedule of each nest that the plan rewrites, and for the others why not."""
    is_planned = plan.source != PASS_THROUGH or plan.reason_name == Reason.NOTHING_TO_ADD
    settings = plan.settings if plan.source != PASS_THROUGH else plain_nests(job.invocation)
    found = []
    try:
        if is_planned and len(job.units) == 1:
            job.read_headers()
        for number in range(len(job.units) if is_planned else 0):
            rows = rewrite(job, number, settings)["rows"]
            found += sorted(
                [*rows, *study(job, number, settings).other_reasons(rows)], key=lambda row: row["key"]
            )
    except DoesNotPreprocess:
        return []
    distinct = {(row["key"][:2], row["instance"], row["schedule"], row["reason"]): row for row in found}
    return list(distinct.values())


def advise(job: Job, plan: Plan) -> list[Advice]:
    try:
        with Interruptible():
            found = [*_first_touches(job), *_unvectorised_loops(job, plan)]
    except DoesNotPreprocess:
        return []
    return list(dict.fromkeys(found))


def _first_touches(job: Job) -> Iterator[Advice]:
    if Trait.OPENMP not in job.invocation.traits:
        return
    from ctcc.program.first_touch import find_serial_first_touches

    for unit in job.units:
        try:
            touches = find_serial_first_touches(unit.preprocessed(), unit.source.language)
        except TooLarge:
            continue
        for each in touches:
            (file, line), used = each.initialised, f"{os.path.normpath(each.used[0])}:{each.used[1]}"
            yield Advice(
                "first-touch",
                os.path.normpath(file),
                line,
                f"`{each.array}` is initialised by one thread, then used in parallel at {used}. On a NUMA "
                "machine it all lands on one node: initialise it in a parallel loop with the same schedule.",
            )


def _unvectorised_loops(job: Job, plan: Plan) -> Iterator[Advice]:
    innermost = [(unit, loop) for unit in range(len(job.units)) for loop in job.loops(unit) if loop.innermost]
    heaviest = sorted(innermost, key=lambda entry: -entry[1].weight)[:_MOST_LOOPS]
    hot = [entry for entry in heaviest if entry[1].weight >= _LEAST_SHARE * heaviest[0][1].weight]
    changed = job.changes(plan.settings).keys()
    hot = [(unit, loop) for unit, loop in hot if not _is_changed(loop, job.loops(unit), changed)]
    messages = {unit: _remarks(job, job.units[unit], plan) for unit in dict(hot)}
    for unit, loop in hot:
        if reason := why_not_vectorised(loop, job.units[unit].preprocessed(), messages[unit]):
            text = f"{job.compiler.name} did not vectorise this heavy loop of {loop.function}(): {reason}"
            yield Advice("not-vectorised", os.path.normpath(loop.file), loop.line, text)


def _is_changed(loop: SourceLoop, loops: list[SourceLoop], changed: Container[LoopKey]) -> bool:
    """ctcc changes such a nest itself, so remarks on the source would not hold for the build."""
    return loop.key in changed or (
        loop.parent is not None and _is_changed(loops[loop.parent], loops, changed)
    )


def _remarks(job: Job, unit: Unit, plan: Plan) -> str:
    """From a compile into a scratch folder, where any files on the side go too."""
    words = job.invocation.preprocessing(unit.source, plan.added, stage="-S")
    words = [word for word in words if not _LINK_TIME.fullmatch(word)]
    if any(word.startswith(_WRITE_ELSEWHERE) for word in words):
        return ""
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        argv = [job.compiler.command[0], *words, *job.speller.table.REMARKS.split()]
        argv += ["-fdiagnostics-color=never", "-o", f"{scratch}/unit.s"]
        environment = without_dependency_variables()
        done = run_tree(argv, environment, before_exec=_limit_cpu_time)
    return "" if done.returncode else os.fsdecode(done.stderr)


def _limit_cpu_time() -> None:
    """Of this process and each that it starts. Unlike a timer, a busy machine does not use it up."""
    if not 0 <= resource.getrlimit(resource.RLIMIT_CPU)[0] <= _COMPILE_SECONDS:
        resource.setrlimit(resource.RLIMIT_CPU, (_COMPILE_SECONDS, _COMPILE_SECONDS))

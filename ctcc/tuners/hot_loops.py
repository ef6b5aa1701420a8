"""Finds the loops that run most, from coverage counts, and what the compiler says of them."""

import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass, replace

from ctcc.driver.job import Job
from ctcc.program.loops import Loop
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.invocation import Source
from ctcc.toolchains.knobs import Settings, without
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.vector_remarks import remarks_in
from ctcc.tuning.subject import Workshop

MOST_LOOPS = 3
LEAST_SHARE = 0.08
_MOST_REMARKS = 6
_COUNT_LINE = re.compile(r"^ *(-|\d+)\*?: *(\d+):(.*)", re.MULTILINE)

Line = tuple[str, int]


@dataclass(frozen=True)
class HotLoop:
    loop: Loop
    share: float  # of all innermost loops' iterations, weighted by the size of their bodies
    remarks: tuple[str, ...] = ()

    @property
    def cannot_be_vectorised(self) -> bool:
        """A hint overrules clang's view of the cost, but none of its other reasons."""
        return any("not vectorized:" in remark for remark in self.remarks)


def find_hot_loops(builds: FileBuilds, workshop: Workshop) -> list[HotLoop]:
    """Innermost loops, hottest first. Empty if the program cannot be built or run with coverage."""
    job = builds.sources.own
    return hottest_loops(job, _count_lines(builds, job, workshop))


def hottest_loops(job: Job, counts: Counter[Line]) -> list[HotLoop]:
    loops = {loop.key: loop for unit in range(len(job.units)) for loop in job.loops(unit) if loop.innermost}
    heat = {
        key: counts[os.path.realpath(loop.file), loop.line] * _body_size(loop) for key, loop in loops.items()
    }
    total = sum(heat.values())
    hottest = sorted(heat, key=lambda key: -heat[key])[:MOST_LOOPS]
    return [HotLoop(loops[key], heat[key] / total) for key in hottest if heat[key] > LEAST_SHARE * total]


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
    return [
        replace(
            each,
            remarks=tuple(remarks.get((os.path.realpath(each.loop.file), each.loop.line), ()))[
                :_MOST_REMARKS
            ],
        )
        for each in hot
    ]


def read_counts(listing: str) -> Counter[Line]:
    """From gcov's annotated sources. A template's total comes before the counts of its instances."""
    counts: Counter[Line] = Counter()
    file = ""
    for count, line, text in _COUNT_LINE.findall(listing):
        if line == "0" and text.startswith("Source:"):
            file = os.path.realpath(text.removeprefix("Source:"))
        elif count != "-":
            counts[file, int(line)] = max(counts[file, int(line)], int(count))
    return counts


def read_remarks(messages: str) -> dict[Line, list[str]]:
    remarks: dict[Line, list[str]] = {}
    for file, line, text in dict.fromkeys(remarks_in(messages)):
        remarks.setdefault((file, line), []).append(text)
    return remarks


def _body_size(loop: Loop) -> float:
    return 1 + loop.features["operations"]


def _count_lines(builds: FileBuilds, job: Job, workshop: Workshop) -> Counter[Line]:
    if job.compiler.family == "nvcc":
        return Counter()
    folder, compiler = builds.new_folder(), job.compiler.command[0]
    program, flags = folder / builds.sources.output.name, ["-O2", "--coverage"]
    # One at a time, or clang would write its notes to the user's folder.
    objects = {source.path: f"{folder}/{index}.o" for index, source in enumerate(job.invocation.sources)}
    commands = [_compiling(job, source, flags, objects[source.path]) for source in job.invocation.sources]
    link = job.invocation.rewritten([*flags, "-w"], str(program))
    # A language named with -x would hold for the objects too.
    commands.append(
        [
            compiler,
            *(
                each
                for word in link
                for each in (("-x", "none", objects[word]) if word in objects else (word,))
            ),
        ]
    )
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


def gcov_command(compiler: Compiler) -> list[str]:
    """Counts can be read only by the tool of the same release."""
    if compiler.family == "clang":
        return [compiler.companion("llvm-cov"), "gcov"]
    return [shutil.which(compiler.name.replace("gcc", "gcov")) or compiler.companion("gcov")]

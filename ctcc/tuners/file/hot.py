"""Finds one program's hot loops, and what the compiler says of them."""

import os
from collections import Counter
from dataclasses import replace

from ctcc.driver.job import Job
from ctcc.toolchains.invocation import Source
from ctcc.toolchains.knobs import Settings, without
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.hot_loops import HotLoop, Line, gcov_command, hottest_loops, read_counts, read_remarks
from ctcc.tuning.subject import Workshop

_MOST_REMARKS = 6


def find_hot_loops(builds: FileBuilds, workshop: Workshop) -> list[HotLoop]:
    """Innermost loops, hottest first. Empty if the program cannot be built or run with coverage."""
    job = builds.sources.own
    return hottest_loops(job, _count_lines(builds, job, workshop))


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

"""How often each line of one program runs, from a build with coverage counts."""

import os
from collections import Counter
from typing import TYPE_CHECKING

from ctcc.driver.job import Job
from ctcc.toolchains.invocation import Source
from ctcc.tuners.hot_loops import Line, gcov_command, read_counts
from ctcc.tuning.subject import Workshop

if TYPE_CHECKING:
    from ctcc.tuners.file.builds import FileBuilds

# gcc otherwise inlines small functions before it adds the counters, and their calls go uncounted.
_COUNTS_CALLS = "-fno-early-inlining"


def count_lines(builds: "FileBuilds", workshop: Workshop) -> Counter[Line]:
    job = builds.sources.own
    if job.compiler.family == "nvcc":
        return Counter()
    folder, compiler = builds.new_folder(), job.compiler.command[0]
    program, flags = folder / builds.sources.output.name, ["-O2", "--coverage"]
    flags += [_COUNTS_CALLS] if job.compiler.accepts([_COUNTS_CALLS]) else []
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

"""Finds one program's hot loops, and what the compiler says of them."""

import os
from dataclasses import replace

from ctcc.toolchains.knobs import Settings, without
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.hot_loops import HotLoop, hottest_loops, read_remarks
from ctcc.tuning.subject import Workshop

_MOST_REMARKS = 6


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
    return [
        replace(
            each,
            remarks=tuple(remarks.get((os.path.realpath(each.loop.file), each.loop.line), ()))[
                :_MOST_REMARKS
            ],
        )
        for each in hot
    ]

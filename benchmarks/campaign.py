"""Measures the shipped training data: `python -m benchmarks.campaign`.

Every training kernel is timed on every portfolio entry, with the newest gcc and clang. With `--search N`
each also gets a search, whose trials later searches can borrow from. Held-out kernels are never touched.
A second run goes on where the first stopped.
"""

import argparse
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ctcc.locations import shipped_folder
from ctcc.report.terminal import describe_settings
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.explore import Budget, explore, workbench
from ctcc.tuners.file.records import FileRecords
from ctcc.tuners.file.request import Sources, Workloads, read_sources
from ctcc.tuners.file.space import build_space, newest_of_each_family
from ctcc.tuners.kernel_runs import kernel_command, wrapper_for
from ctcc.tuners.kernels import all_kernels, find_kernel
from ctcc.tuning.measure import measure_settings
from ctcc.tuning.results import Observer


def measure_portfolio(sources: Sources, pairs: int) -> None:
    records, store = FileRecords(sources, Workloads()), Store()
    campaign = [each for each in store.records_of(records.experiment) if each.stage == "campaign"]
    done = [{"compiler": each.compiler.knob} | each.knobs for each in campaign]
    wanted = [
        {"compiler": job.compiler.name} | entry
        for job in newest_of_each_family(sources)
        for entry in ({}, *PORTFOLIO[job.compiler.family])
    ]
    missing = [settings for settings in wanted if settings not in (*done, sources.baseline)]
    if not missing:
        return
    with workbench(sources, Workloads()) as (builds, runner):
        space = build_space(builds, Workloads().rules, [], runner.workers)
        possible = [settings for settings in missing if space.canonical(settings) == settings]
        trials = measure_settings(runner, sources.baseline, possible, pairs=pairs)
    store.add(records.of_trial(trial, "campaign") for trial in trials)
    print(" ".join(f"{trial.speedup or 0:.2f}" for trial in trials), flush=True)


def search_once(sources: Sources, trials: int) -> None:
    earlier = Store().records_of(FileRecords(sources, Workloads()).experiment)
    if not any(record.stage == "trial" for record in earlier):
        summary = explore(sources, Workloads(), Budget(trials), Observer())
        print(f"{summary['speedup']:.2f}× {describe_settings(summary['best'])}", flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default, all that are not held out")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/ctcc-campaign")
    parser.add_argument(
        "--pairs", type=int, default=4, help="paired runs of each entry; 0 skips the portfolio"
    )
    parser.add_argument("--search", type=int, default=0, metavar="N")
    parser.add_argument(
        "--output", type=Path, default=Path(shipped_folder("models"), "measurements.jsonl.gz")
    )
    options = parser.parse_args(arguments)
    os.environ.update(CTCC_HOME=str(options.work), CTCC_TARGET="native")
    for kernel in [find_kernel(name) for name in options.kernels] or all_kernels():
        if kernel.held_out:
            continue
        print(kernel.name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            command = kernel_command(kernel, "double", Path(scratch, kernel.name))
            sources = read_sources(wrapper_for(kernel), command)
            if options.pairs:
                measure_portfolio(sources, options.pairs)
            if options.search:
                search_once(sources, options.search)
    print(f"{write_records(options.output, Store().records())} records in {options.output}")


if __name__ == "__main__":
    main()

"""Times directives on a kernel's hottest loop, one at a time, over a fixed set of flags."""

from msgspec.structs import replace

from ctcc import cache
from ctcc.driver.job import Job
from ctcc.learning.loop_model import LOOP_FEATURE
from ctcc.searching.records import stored_compiler
from ctcc.store.database import Store
from ctcc.store.record import UserSettings
from ctcc.toolchains.knobs import loop_knob, without
from ctcc.toolchains.portfolio import LOOP_BASE, LOOP_PORTFOLIO
from ctcc.tuners.file.explore import workbench
from ctcc.tuners.file.hot import find_hot_loops
from ctcc.tuners.file.records import FileRecords
from ctcc.tuners.file.request import Sources, Workloads
from ctcc.tuners.file.space import newest_of_each_family
from ctcc.tuning.measure import measure_settings

# Below this share of the work, the whole program's time says too little about the loop.
_LEAST_SHARE = 0.4


def measure_hottest_loop(sources: Sources, pairs: int) -> None:
    store, jobs = Store(), newest_of_each_family(sources)
    if all(store.records_of(_records(sources, job, {}).experiment) for job in jobs):
        return
    with workbench(sources, Workloads()) as (builds, runner):
        with runner.building():
            hot = find_hot_loops(builds, runner)
        if not hot or hot[0].share < _LEAST_SHARE or not hot[0].loop.accepts_directive:
            return
        for job in jobs:
            index = [loop.key for loop in job.loops(0)].index(hot[0].loop.key)
            family, records = job.compiler.family, _records(sources, job, hot[0].loop.features)
            base = {"compiler": job.compiler.name} | LOOP_BASE[family]
            directed = [base | {loop_knob(0, index, kind): value} for kind, value in LOOP_PORTFOLIO[family]]
            trials = measure_settings(runner, base, directed, pairs=pairs)
            for trial in trials:
                record = records.of_trial(trial, "campaign")
                timings = replace(record.timings, reference_knobs={})
                store.add([replace(record, knobs=without(record.knobs, set(base)), timings=timings)])
            print(f"  {job.compiler.name:9}", *(f"{trial.speedup or 0:.2f}" for trial in trials), flush=True)


def _records(sources: Sources, job: Job, features: dict[str, float]) -> FileRecords:
    """An experiment of its own: its features are the loop's, and its baseline has the flags already."""
    records = FileRecords(sources, Workloads())
    records.experiment = replace(
        records.experiment,
        features={LOOP_FEATURE + name: value for name, value in features.items()},
        user=UserSettings("3", cache.digest(LOOP_BASE[job.compiler.family])),
        baseline=stored_compiler(job.compiler),
    )
    return records

"""Times one program on a list of settings for each compiler, leaving out what the store has already."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchmarks.campaign.listed import measure_settings
from ctcc.driver.job import Job
from ctcc.errors import CtccError
from ctcc.searching.records import Records
from ctcc.store.database import Store
from ctcc.toolchains.knobs import NEST_KNOBS, Settings, without
from ctcc.tuners.file.explore import workbench
from ctcc.tuners.file.request import FileRecords, Sources, Workloads
from ctcc.tuners.file.space import newest_of_each_family
from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.runner import Runner
from ctcc.tuning.space import key_of

Entries = Mapping[str, Sequence[Settings]]  # by compiler family


def measure_entries(
    sources: Sources, workloads: Workloads, entries: Entries, pairs: int, records: Records | None = None
) -> None:
    records, store = records or FileRecords(sources, workloads), Store()
    campaign = [each for each in store.records_of(records.experiment) if each.stage == "campaign"]
    done = {key_of(trial.settings): trial for trial in records.trials(campaign)}
    tried = [{"compiler": each.compiler.knob} | each.knobs for each in campaign]
    missing = {
        job: wanted
        for job in newest_of_each_family(sources)
        if (wanted := [each for each in _possible(job, entries) if each not in tried])
    }
    if not missing:
        return
    with workbench(sources, workloads) as (_, runner):
        for job, wanted in missing.items():
            plain, trials = {"compiler": job.compiler.name}, []
            reference = done.get(key_of(plain), Trial(plain, TrialOutcome.MEASURED, 1.0))
            if plain != sources.baseline and plain not in tried:
                trials = [reference] = measure_settings(runner, sources.baseline, [plain], pairs=pairs)
            try:
                trials += _against(runner, job, reference, wanted, pairs) if reference.speedup else []
            except CtccError as error:  # its -O2 is too fast to time
                print(f"  left out: {error}")
            store.add(records.of_trial(trial, "campaign") for trial in trials)
            print(f"  {job.compiler.name:9}", *(f"{trial.speedup or 0:.2f}" for trial in trials), flush=True)


def _possible(job: Job, entries: Entries) -> list[Settings]:
    spellable = [
        each for each in entries[job.compiler.family] if job.speller.spellable(each) >= set(each) - {"pgo"}
    ]
    return [{"compiler": job.compiler.name} | each for each in spellable]


def _against(runner: Runner, job: Job, plain: Trial, wanted: list[Settings], pairs: int) -> list[Trial]:
    """Paired with the same compiler's -O2, since that is what the model's gains are over."""
    # With no nest to rewrite, these knobs change nothing, and one build serves for both.
    builds = [each if job.edits(each) else without(each, NEST_KNOBS) for each in wanted]
    distinct = list({key_of(each): each for each in builds}.values())
    measured = measure_settings(runner, plain.settings, distinct, pairs=pairs)
    trials = []
    for settings, built in zip(wanted, builds, strict=True):
        trial = measured[distinct.index(built)]
        if settings != built and built in wanted and trial.speedup:
            trial = replace(trial, outcome=TrialOutcome.DUPLICATE, timings=None)
        trials.append(
            replace(trial, settings=settings, speedup=trial.speedup and trial.speedup * plain.merit)
        )
    return trials

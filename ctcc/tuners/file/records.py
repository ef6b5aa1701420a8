"""Between a search's trials and the store's records."""

from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean
from typing import cast, get_args

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.program.source import FEATURE_VERSION
from ctcc.store import record
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import retired_in
from ctcc.tuners.file.request import Sources, Workloads
from ctcc.tuners.openmp.space import users_variables
from ctcc.tuning.results import Outcome, Timings, Trial
from ctcc.tuning.space import key_of

STORED_AS: dict[Outcome, record.Outcome] = {
    Outcome.MEASURED: "ok",
    Outcome.DUPLICATE: "duplicate",
    Outcome.BUILD_FAILED: "build-failed",
    Outcome.WRONG_OUTPUT: "wrong-output",
    Outcome.CRASHED: "crashed",
    Outcome.TIMED_OUT: "timed-out",
}
READ_AS = {stored: outcome for outcome, stored in STORED_AS.items()}
_LEVELS: dict[str | None, record.Level] = {None: "2", **{level: level for level in get_args(record.Level)}}


class Records:
    """`compilers` are by name, the baseline's among them."""

    def __init__(
        self, experiment: record.Experiment, compilers: Mapping[str, Compiler | record.Compiler]
    ) -> None:
        self.experiment = experiment
        self.compilers = {name: stored_compiler(compiler) for name, compiler in compilers.items()}

    def of_trial(self, trial: Trial, stage: record.Stage) -> record.Record:
        return record.Record(
            experiment=self.experiment,
            compiler=self.compilers[trial.settings["compiler"]],
            knobs=self._knobs(trial.settings),
            stage=stage,
            outcome=STORED_AS[trial.outcome],
            timings=self._timings(trial.timings) if trial.timings else record.Timings(),
            speedup=trial.speedup,
        )

    def trials(self, records: list[record.Record]) -> list[Trial]:
        """The last word on each of the settings. A build that failed or ran late may do better now."""
        latest = {}
        for each in records:
            compiler = self.compilers.get(each.compiler.knob)
            if (
                compiler
                and compiler.version == each.compiler.version
                and each.outcome not in ("build-failed", "timed-out")
                and not retired_in(each.knobs)
            ):
                settings = {"compiler": each.compiler.knob} | each.knobs
                latest[key_of(settings)] = Trial(settings, READ_AS[each.outcome], each.speedup)
        return list(latest.values())

    def _knobs(self, settings: Settings) -> Settings:
        own = ("compiler", self.experiment.baseline.knob)
        return dict(setting for setting in settings.items() if setting != own)

    def _timings(self, timings: Timings) -> record.Timings:
        """With several workloads, a run's figure is their geometric mean."""
        return record.Timings(
            tuple(round(geometric_mean(costs), 7) for costs in timings.costs),
            tuple(round(geometric_mean(costs), 7) for costs in timings.reference_costs),
            self._knobs(timings.reference),
        )


class FileRecords(Records):
    def __init__(self, sources: Sources, workloads: Workloads) -> None:
        job, rules, hardware = sources.own, workloads.rules, this_machine()
        target = job.speller.hardware.key() if job.speller.hardware else None
        # They decide how an OpenMP program runs, as its arguments do.
        variables = users_variables().items() if Trait.OPENMP in job.invocation.traits else ()
        experiment = record.Experiment(
            program=program_id([Path(source.path) for source in sources.invocation.sources]),
            code=cache.digest(*(unit.digest for unit in job.units)),
            workload=cache.digest(
                workloads.runs, workloads.outputs, rules.judging, job.invocation.words(Role.LINK), *variables
            ),
            feature_version=FEATURE_VERSION,
            features=job.features() or {},
            hardware=record.Machine(hardware.key(), hardware.properties()),
            user=record.UserSettings(
                stored_level(job.invocation.level), cache.digest(job.code_options(), target)
            ),
            objective=rules.objective,
            baseline=stored_compiler(job.compiler),
        )
        super().__init__(experiment, {name: each.compiler for name, each in sources.jobs.items()})


def stored_level(level: str | None) -> record.Level:
    return _LEVELS.get(level, "3")


def program_id(sources: list[Path]) -> str:
    """From the text before preprocessing, so that sizes and types given by -D stay one program."""
    return cache.digest(*sorted(source.read_bytes() for source in sources))


def stored_compiler(compiler: Compiler | record.Compiler) -> record.Compiler:
    return record.Compiler(cast(record.Family, compiler.family), compiler.version)

"""Between a search's trials and the store's records, of builds and of run-time settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import geometric_mean
from typing import cast, get_args

from ctcc.driver.target import this_machine
from ctcc.machine.hardware import Hardware
from ctcc.store import record
from ctcc.store.database import Store
from ctcc.store.record import Machine, RunRecord, Stage, Tuner
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import retired_in
from ctcc.tuning.results import Result, Timings, Trial, TrialOutcome
from ctcc.tuning.space import key_of

STORED_AS: dict[TrialOutcome, record.Outcome] = {
    TrialOutcome.MEASURED: "ok",
    TrialOutcome.DUPLICATE: "duplicate",
    TrialOutcome.BUILD_FAILED: "build-failed",
    TrialOutcome.WRONG_OUTPUT: "wrong-output",
    TrialOutcome.CRASHED: "crashed",
    TrialOutcome.TIMED_OUT: "timed-out",
}
READ_AS = {stored: outcome for outcome, stored in STORED_AS.items()}
_LEVELS: dict[str | None, record.Level] = {None: "2", **{level: level for level in get_args(record.Level)}}


class Records:
    """`compilers` are by name, the baseline's among them."""

    def __init__(
        self, experiment: record.Experiment, compilers: Mapping[str, Compiler | record.CompilerVersion]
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
            timings=self._timings(trial.timings) if trial.timings else record.PairedSeconds(),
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

    def _timings(self, timings: Timings) -> record.PairedSeconds:
        """With several workloads, a run's figure is their geometric mean."""
        return record.PairedSeconds(
            tuple(round(geometric_mean(costs), 7) for costs in timings.costs),
            tuple(round(geometric_mean(costs), 7) for costs in timings.reference_costs),
            self._knobs(timings.reference),
        )


def stored_level(level: str | None) -> record.Level:
    return _LEVELS.get(level, "3")


def stored_compiler(compiler: Compiler | record.CompilerVersion) -> record.CompilerVersion:
    return record.CompilerVersion(cast(record.Family, compiler.family), compiler.version)


@dataclass(frozen=True)
class RunRecords:
    """What the stored records of one search have in common."""

    tuner: Tuner
    subject: str
    workload: str
    library: str
    features: dict[str, float] = field(default_factory=dict)
    hardware: Hardware = field(default_factory=this_machine)  # that ran them

    def of_trial(self, trial: Trial, stage: Stage) -> RunRecord:
        timings = trial.timings or Timings({}, (), ())
        return RunRecord(
            tuner=self.tuner,
            subject=self.subject,
            workload=self.workload,
            library=self.library,
            hardware=stored_machine(self.hardware),
            features=self.features,
            settings=trial.settings,
            stage=stage,
            outcome=STORED_AS[trial.outcome],
            seconds=tuple(float(f"{costs[0]:.7g}") for costs in timings.costs),
            reference_seconds=tuple(float(f"{costs[0]:.7g}") for costs in timings.reference_costs),
            reference_settings=timings.reference,
            speedup=trial.speedup,
        )

    def keep(self, trial: Trial, stage: Stage = "trial") -> None:
        Store().add([self.of_trial(trial, stage)])

    def earlier_trials(self) -> list[Trial]:
        """To resume from, the oldest first. A run that was late may do better now."""
        here = self.library, self.hardware.key(), self.workload
        return [
            Trial(run.settings, READ_AS[run.outcome], run.speedup)
            for run in sorted(Store().runs(self.tuner, self.subject), key=lambda run: run.measured_at)
            if (run.library, run.hardware.key, run.workload) == here and run.outcome != "timed-out"
        ]

    def keep_verdict(self, result: Result) -> None:
        """A confirmation: of the winner, or of the defaults if a finished search found nothing better."""
        if result.confirmed or not result.interrupted:
            timings = result.confirmation.timings if result.confirmed and result.confirmation else None
            verdict = Trial(result.best, TrialOutcome.MEASURED, result.speedup, timings=timings)
            self.keep(verdict, "confirmation")


def stored_machine(hardware: Hardware) -> Machine:
    return Machine(hardware.key(), hardware.properties())

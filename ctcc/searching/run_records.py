"""Between the trials of a search over run-time settings and the store's run records."""

from dataclasses import dataclass, field

from ctcc.driver.target import this_machine
from ctcc.searching.records import READ_AS, STORED_AS
from ctcc.store.database import Store
from ctcc.store.record import Machine, Stage
from ctcc.store.runs import RunRecord, Tuner
from ctcc.tuning.results import Outcome, Result, Timings, Trial


@dataclass(frozen=True)
class RunRecords:
    """What the stored records of one search have in common."""

    tuner: Tuner
    subject: str
    workload: str
    library: str
    features: dict[str, float] = field(default_factory=dict)

    def of_trial(self, trial: Trial, stage: Stage) -> RunRecord:
        hardware, timings = this_machine(), trial.timings or Timings({}, (), ())
        return RunRecord(
            tuner=self.tuner,
            subject=self.subject,
            workload=self.workload,
            library=self.library,
            hardware=Machine(hardware.key(), hardware.properties()),
            features=self.features,
            settings=trial.settings,
            stage=stage,
            outcome=STORED_AS[trial.outcome],
            seconds=tuple(round(costs[0], 7) for costs in timings.costs),
            reference_seconds=tuple(round(costs[0], 7) for costs in timings.reference_costs),
            reference_settings=timings.reference,
            speedup=trial.speedup,
        )

    def stored(self) -> list[RunRecord]:
        """Those of this subject and library on this kind of machine, for any workload; the oldest first."""
        here = self.library, this_machine().key()
        runs = Store().runs(self.tuner, self.subject)
        return sorted(
            (run for run in runs if (run.library, run.hardware.key) == here), key=lambda run: run.measured_at
        )

    def earlier_trials(self) -> list[Trial]:
        """To resume from. A run that was late may do better now."""
        return [
            Trial(run.settings, READ_AS[run.outcome], run.speedup)
            for run in self.stored()
            if run.workload == self.workload and run.outcome != "timed-out"
        ]

    def keep_verdict(self, result: Result) -> None:
        """A confirmation: of the winner, or of the defaults if a finished search found nothing better."""
        if result.confirmed or not result.interrupted:
            timings = result.confirmation.timings if result.confirmed and result.confirmation else None
            verdict = Trial(result.best, Outcome.MEASURED, result.speedup, timings=timings)
            Store().add_runs([self.of_trial(verdict, "confirmation")])

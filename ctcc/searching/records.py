"""Between a search's trials and the store's records."""

from collections.abc import Mapping
from statistics import geometric_mean
from typing import cast, get_args

from ctcc.store import record
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import retired_in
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


def stored_level(level: str | None) -> record.Level:
    return _LEVELS.get(level, "3")


def stored_compiler(compiler: Compiler | record.Compiler) -> record.Compiler:
    return record.Compiler(cast(record.Family, compiler.family), compiler.version)

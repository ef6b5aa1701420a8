"""A series: the records of one experiment, reduced to one result for each build."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

from ctcc.store.record import Experiment, Outcome, Record
from ctcc.toolchains.knobs import Settings

Knobs = frozenset[tuple[str, str]]  # settings as a key, without `compiler`


def knobs_key(settings: Settings) -> Knobs:
    return frozenset(item for item in settings.items() if item[0] != "compiler")


@dataclass
class Result:
    trials: list[float] = field(default_factory=list)
    careful: list[float] = field(default_factory=list)  # confirmations and campaigns
    outcomes: set[Outcome] = field(default_factory=set)

    def add(self, record: Record) -> None:
        self.outcomes.add(record.outcome)
        if record.outcome in ("ok", "duplicate") and record.speedup is not None:
            (self.trials if record.stage == "trial" else self.careful).append(record.speedup)

    @property
    def speedup(self) -> float | None:
        """None if the build was never timed, or ever misbehaved."""
        speedups = self.careful or self.trials
        return (
            median(speedups) if speedups and self.outcomes.isdisjoint(("wrong-output", "crashed")) else None
        )


@dataclass
class Series:
    experiment: Experiment
    measured_at: int = 0
    records: int = 0
    # By the value of the `compiler` knob, then by the other knobs.
    results: dict[str, dict[Knobs, Result]] = field(default_factory=lambda: defaultdict(dict))

    def speedup(self, compiler: str, settings: Settings) -> float | None:
        """Over the baseline."""
        if compiler == self.experiment.baseline.knob and not settings:
            return 1.0
        result = self.results.get(compiler, {}).get(knobs_key(settings))
        return result.speedup if result else None


def gather(records: Iterable[Record]) -> list[Series]:
    """The series, in an order that does not depend on that of the records."""
    found: dict[tuple[str, int, str], Series] = {}
    for record in records:
        experiment = record.experiment
        key = (experiment.program, experiment.feature_version, experiment.key())
        series = found.setdefault(key, Series(experiment))
        if record.measured_at > series.measured_at:
            series.experiment, series.measured_at = experiment, record.measured_at
        series.records += 1
        series.results[record.compiler.knob].setdefault(knobs_key(record.knobs), Result()).add(record)
    return [found[key] for key in sorted(found)]

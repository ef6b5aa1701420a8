"""A series: the records of one experiment, reduced to one result for each build."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median

from ctcc.store.record import Experiment, Outcome, PairedSeconds, Record, canonical_json
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import stand_in

Knobs = frozenset[tuple[str, str]]  # settings as a key, without `compiler`


def knobs_key(settings: Settings) -> Knobs:
    return _shared_key(tuple(settings.items()))


@lru_cache(1 << 14)
def _shared_key(items: tuple[tuple[str, str], ...]) -> Knobs:
    return frozenset(item for item in items if item[0] != "compiler")


class BuildResult:
    """Confirmations and campaigns override trials. Training holds a million of these, so they are small."""

    __slots__ = ("_careful", "_figures", "outcomes")

    def __init__(self) -> None:
        self.outcomes: tuple[Outcome, ...] = ()
        self._careful = False
        self._figures = array("d")  # for each record, its speed-up and those of its two halves

    def add(self, record: Record) -> None:
        if record.outcome not in self.outcomes:
            self.outcomes += (record.outcome,)
        careful = record.stage != "trial"
        if record.outcome not in ("ok", "duplicate") or record.speedup is None or careful < self._careful:
            return
        if careful > self._careful:
            self._careful, self._figures = True, array("d")
        first, second = _halves(record.timings)
        self._figures.extend((record.speedup, record.speedup * first, record.speedup * second))

    @property
    def speedup(self) -> float | None:
        """None if the build was never timed, or ever misbehaved."""
        if not self._figures or "wrong-output" in self.outcomes or "crashed" in self.outcomes:
            return None
        return self._median(0)

    @property
    def halves(self) -> tuple[float, float] | None:
        """The speed-up by the earlier pairs of runs alone, and by the later ones. None without two pairs."""
        first = self._median(1)
        return (first, self._median(2)) if first else None

    def _median(self, which: int) -> float:
        """0 if there is none."""
        if len(self._figures) == 3:
            return self._figures[which]
        return median([figure for figure in self._figures[which::3] if figure] or [0.0])


def _halves(timings: PairedSeconds) -> tuple[float, float]:
    """Each half's median ratio, over that of all the pairs; 0 without two pairs."""
    pairs = zip(timings.candidate, timings.reference, strict=True)
    ratios = [reference / candidate for candidate, reference in pairs if min(candidate, reference) > 1e-12]
    if not (middle := len(ratios) // 2):
        return 0.0, 0.0
    whole = median(ratios)
    return median(ratios[:middle]) / whole, median(ratios[middle:]) / whole


@dataclass
class Series:
    experiment: Experiment
    measured_at: int = 0
    records: int = 0
    # By the value of the `compiler` knob, then by the other knobs.
    results: dict[str, dict[Knobs, BuildResult]] = field(default_factory=lambda: defaultdict(dict))

    def speedup(self, compiler: str, settings: Settings) -> float | None:
        """Over the baseline."""
        if compiler == self.experiment.baseline.knob and not settings:
            return 1.0
        result = self.results.get(compiler, {}).get(knobs_key(settings))
        return result.speedup if result else None


def gather(records: Iterable[Record]) -> list[Series]:
    """The series, in an order that does not depend on that of the records."""
    found: dict[tuple[str, int, str], Series] = {}
    experiment = None
    for record in records:
        if record.experiment is not experiment:
            experiment = record.experiment
            key = (experiment.program, experiment.feature_version, experiment.key())
            series = found.setdefault(key, Series(experiment))
        if _describes_better(record, series):
            series.experiment, series.measured_at = record.experiment, record.measured_at
        series.records += 1
        knobs = knobs_key(stand_in(record.knobs))
        series.results[record.compiler.knob].setdefault(knobs, BuildResult()).add(record)
    return [found[key] for key in sorted(found)]


def _describes_better(record: Record, series: Series) -> bool:
    """Comparable experiments may differ, as in their count of cores. The latest stands for them all."""
    if record.measured_at != series.measured_at or record.experiment is series.experiment:
        return record.measured_at > series.measured_at
    return canonical_json(record.experiment) >= canonical_json(series.experiment)

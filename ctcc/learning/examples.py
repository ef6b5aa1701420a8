"""From records to training examples: a program on a machine, and what each portfolio entry gained there."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.learning.model import PLAIN
from ctcc.program.source import FEATURE_VERSION
from ctcc.store.record import Experiment, Record, content_id
from ctcc.store.series import Result, Series, gather, knobs_key
from ctcc.toolchains.portfolio import PORTFOLIO

LOSS = math.log(0.5)  # what wrong output, a crash or a time-out counts as
MAX_GAIN = math.log(50)


@dataclass(frozen=True)
class Example:
    experiment: Experiment
    compiler: str  # such as gcc-12
    local: bool  # measured here or imported, rather than shipped
    measured_at: int
    gains: dict[int, float]  # ln(speed-up over the compiler's own -O2), by place in the family's portfolio

    @property
    def family(self) -> str:
        return self.compiler.partition("-")[0]


@dataclass(frozen=True)
class TrainingData:
    examples: list[Example]
    counts: dict[str, int]  # model.COUNTS, for the experiments that gave an example
    unused_records: int

    def by_family(self) -> dict[str, list[Example]]:
        families = {name: [each for each in self.examples if each.family == name] for name in PORTFOLIO}
        return {name: examples for name, examples in families.items() if examples}


def collect(shipped: Iterable[Record], local: Iterable[Record]) -> TrainingData:
    """A record counts once, however many files hold it."""
    seen: set[str] = set()
    sources = {"shipped": gather(_unseen(shipped, seen)), "local": gather(_unseen(local, seen))}

    examples: list[Example] = []
    counts: dict[str, int] = {}
    for source, every_series in sources.items():
        used = []
        for series in every_series:
            if found := _examples(series, local=source == "local"):
                examples += found
                used.append(series)
        counts[f"{source}_records"] = sum(series.records for series in used)
        counts[f"{source}_programs"] = len({series.experiment.program for series in used})
    if not examples:
        raise CtccError(
            "there are no timings of portfolio entries to learn from. "
            "Run `ctcc --explore N` on a program, or name a file from `ctcc data export`."
        )
    counts["machines"] = len({example.experiment.hardware.key for example in examples})
    unused = len(seen) - counts["shipped_records"] - counts["local_records"]
    return TrainingData(examples, counts, unused)


def _unseen(records: Iterable[Record], seen: set[str]) -> Iterator[Record]:
    for record in records:
        if (identity := content_id(record)) not in seen:
            seen.add(identity)
            yield record


def _examples(series: Series, local: bool) -> list[Example]:
    experiment = series.experiment
    if experiment.objective != "time" or experiment.feature_version != FEATURE_VERSION:
        return []
    examples = []
    for compiler, results in sorted(series.results.items()):
        if (plain := _plain_speedup(series, compiler)) is None:
            continue
        entries = enumerate(PORTFOLIO[compiler.partition("-")[0]])
        gains = {
            place: gain
            for place, entry in entries
            if (gain := _gain(results.get(knobs_key(entry), Result()), plain)) is not None
        }
        if gains and experiment.features:
            examples.append(Example(experiment, compiler, local, series.measured_at, gains))
    return examples


def _plain_speedup(series: Series, compiler: str) -> float | None:
    """That of the compiler's own -O2, or of the closest thing to it that was measured."""
    if measured := series.speedup(compiler, PLAIN):
        return measured
    if series.experiment.user.level in ("2", "3", "fast"):
        return series.speedup(compiler, {}) or 1.0
    return None  # gains over -O0 or -Os would flatter every entry


def _gain(result: Result, plain: float) -> float | None:
    if result.speedup is not None:
        return max(-MAX_GAIN, min(MAX_GAIN, math.log(result.speedup / plain)))
    if not result.outcomes.isdisjoint(("wrong-output", "crashed", "timed-out")):
        return LOSS
    # When the compiler refuses added flags, the user's own command runs instead.
    return 0.0 if "build-failed" in result.outcomes else None

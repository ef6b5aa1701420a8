"""From records to training examples: a program on a machine, and what each portfolio entry gained there."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ctcc.errors import CtccError
from ctcc.learning.credibility import credit, judge
from ctcc.learning.cross_validation import Floats
from ctcc.learning.model import PLAIN
from ctcc.program.source import FEATURE_VERSION
from ctcc.store.encoding import RecordEncoder
from ctcc.store.record import Experiment, Record, content_id
from ctcc.store.series import BuildResult, Knobs, Series, gather, knobs_key
from ctcc.toolchains.knobs import NEST_KNOBS, without
from ctcc.toolchains.portfolio import PORTFOLIO

LOSS = math.log(0.5)  # what wrong output, a crash or a time-out counts as
MAX_GAIN = math.log(50)


@dataclass(frozen=True, slots=True)
class Example:
    experiment: Experiment
    compiler: str  # such as gcc-12
    local: bool  # measured here or imported, rather than shipped
    measured_at: int
    gains: dict[int, float]  # ln(speed-up over the compiler's own -O2), by place in the family's portfolio
    halves: dict[int, tuple[float, float]]  # the same from each half of the timing pairs, if it has two
    credit: float = 1.0  # from 0 to 1: how far its timings are believed

    @property
    def family(self) -> str:
        return self.compiler.partition("-")[0]

    @property
    def identity(self) -> str:
        return content_id((self.experiment.key(), self.compiler))[:10]


@dataclass(frozen=True)
class TrainingData:
    examples: list[Example]
    counts: dict[str, int]  # model.COUNTS, for the experiments that gave an example
    unused_records: int
    set_aside: dict[str, int]  # how many examples were not believed, by kind of machine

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
    judged = _with_credit(TrainingData(examples, counts, unused, {}).by_family())
    wild = Counter(example.experiment.hardware.key for example in judged if not example.credit)
    believed = [each for each in judged if each.credit]
    return TrainingData(believed, counts, unused, dict(sorted(wild.items())))


def measured_gains(examples: list[Example]) -> Floats:
    """A row for each example of one family, and a column for each entry of its portfolio. NaN is a gap."""
    places = range(len(PORTFOLIO[examples[0].family]))
    return np.array([[example.gains.get(place, math.nan) for place in places] for example in examples])


def _unseen(records: Iterable[Record], seen: set[str]) -> Iterator[Record]:
    encoder = RecordEncoder()
    for record in records:
        if (identity := encoder.id_and_body(record)[0]) not in seen:
            seen.add(identity)
            yield record


def _with_credit(families: dict[str, list[Example]]) -> list[Example]:
    """A machine that is wild with one compiler is not believed with another."""
    judged: list[tuple[Example, str, float]] = []
    wild: set[str] = set()
    for examples in families.values():
        programs = [example.experiment.program for example in examples]
        machines = [example.experiment.hardware.key if example.local else "" for example in examples]
        strangeness, found = judge(measured_gains(examples), np.array(programs), np.array(machines))
        judged += zip(examples, machines, strangeness.tolist(), strict=True)
        wild |= found
    return [replace(each, credit=credit(value, machine in wild)) for each, machine, value in judged]


def _examples(series: Series, local: bool) -> list[Example]:
    experiment = series.experiment
    if experiment.objective != "time" or experiment.feature_version != FEATURE_VERSION:
        return []
    examples = []
    for compiler, results in sorted(series.results.items()):
        if (plain := _plain_speedup(series, compiler)) is None:
            continue
        tried = _tried(compiler.partition("-")[0], results, experiment)
        gains = {place: gain for place, result in tried.items() if (gain := _gain(result, plain)) is not None}
        if gains and experiment.features:
            halves = _halves(tried, results, plain)
            examples.append(Example(experiment, compiler, local, series.measured_at, gains, halves))
    return examples


def _tried(family: str, results: dict[Knobs, BuildResult], experiment: Experiment) -> dict[int, BuildResult]:
    """By place in the portfolio."""
    found = (
        next((results[key] for key in keys if key in results), None)
        for keys in _timed_as(family, has_nests=experiment.features.get("hot_jammable") != 0)
    )
    return {place: result for place, result in enumerate(found) if result}


@cache
def _timed_as(family: str, has_nests: bool) -> list[list[Knobs]]:
    """For each entry, the settings whose timing can stand for it, best first."""
    entries = []
    for entry in PORTFOLIO[family]:
        # Where there is no nest, a search times an entry without these knobs.
        idle = [] if has_nests else [{"jam_lanes"}, NEST_KNOBS]
        # The full target already gives every loop the wider CPU.
        idle += [{"nests"}] if "target" in entry else []
        entries.append([knobs_key(without(entry, names)) for names in (set(), *idle)])
    return entries


def _halves(
    tried: dict[int, BuildResult], results: dict[Knobs, BuildResult], plain: float
) -> dict[int, tuple[float, float]]:
    # A duplicate has no timings of its own, but exactly the speed-up of the build that it repeats.
    by_speedup = {each.speedup: halves for each in results.values() if (halves := each.halves)}
    plain_first, plain_second = (plain != 1 and by_speedup.get(plain)) or (plain, plain)
    return {
        place: (_log_gain(both[0], plain_first), _log_gain(both[1], plain_second))
        for place, result in tried.items()
        if result.speedup and (both := result.halves or by_speedup.get(result.speedup))
    }


def _plain_speedup(series: Series, compiler: str) -> float | None:
    """That of the compiler's own -O2, or of the closest thing to it that was measured."""
    if measured := series.speedup(compiler, PLAIN):
        return measured
    if series.experiment.user.level in ("2", "3", "fast"):
        return series.speedup(compiler, {}) or 1.0
    return None  # gains over -O0 or -Os would flatter every entry


def _gain(result: BuildResult, plain: float) -> float | None:
    if speedup := result.speedup:
        return _log_gain(speedup, plain)
    if not {"wrong-output", "crashed", "timed-out"}.isdisjoint(result.outcomes):
        return LOSS
    # When the compiler refuses added flags, the user's own command runs instead.
    return 0.0 if "build-failed" in result.outcomes else None


def _log_gain(speedup: float, plain: float) -> float:
    return max(-MAX_GAIN, min(MAX_GAIN, math.log(speedup / plain)))

"""Searches one nest: guided trials, a longer timing of the best, and a fresh one of the result."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import exp, log
from pathlib import Path
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from ctcc.driver.nest_adviser import NestWinner
from ctcc.learning.nest_model import NestModel, leaders
from ctcc.loops.choose import Forecast
from ctcc.loops.emit.function import Rewritten
from ctcc.loops.ir import Const, For, Refusal
from ctcc.loops.optimise import Optimised, optimise
from ctcc.loops.problem import Problem, problem_of
from ctcc.loops.sizes import OWN
from ctcc.loops.space import Candidate
from ctcc.store.record import NestRecord
from ctcc.toolchains.compiler import Compiler
from ctcc.tuners.nests.bench import USERS_LOOP, Builder, Timings, described
from ctcc.tuners.nests.trials import Guide, Trials, candidates_here
from ctcc.tuning.pairing import median_interval

_BATCHES, _LATER_BATCH = (4, 3, 3), 10
_TRIAL_ROUNDS, _FINAL_ROUNDS = 5, 11
_LEAST_SAFE = 0.98  # of an interval's lower end
_MOST_OPERATIONS, _MOST_BYTES, _LEAST_OUTER_TRIPS = 4e8, 64 << 20, 48
_CHOSEN = "chosen"
Measured = dict[Candidate, list[float | None]]  # log speeds over the user's loop, by size


class Speedup(Struct):
    """Of the nest alone. With no interval, the user's loop runs at this size."""

    size: str
    length: int | None  # of its loops, unless the source fixes them
    speedup: float = 1.0
    interval: tuple[float, float] | None = None


class Searched(Struct):
    trials: int
    wrong: list[str]
    winner: NestWinner
    schedule: str | None
    speedups: list[Speedup]
    records: list[NestRecord]


@dataclass
class Workplace:
    """`quietly` runs a timing, again if need be, until nothing has disturbed it."""

    compiler: Compiler
    options: list[str]
    folder: Path
    workers: int = 1
    quietly: Callable[[Callable[[], Timings]], Timings] = field(default=lambda timing: timing())


class NestSearch:
    """Raises Refusal if the nest cannot be timed alone."""

    def __init__(self, problem: Problem, place: Workplace) -> None:
        if problem.build.is_loose:
            raise Refusal("with fast maths, its results cannot be compared bit for bit")
        self._whole, self.problem, self._place = problem, _shortened(problem), place
        self.candidates = candidates_here(self.problem)
        if not self.candidates:
            raise Refusal(next(iter(self.problem.space.reasons), "it has no schedule"))
        self.builder = Builder(self.problem, place.compiler, place.options, place.folder)
        self.trials, self.wrong = Trials(self.problem), set[str]()
        self.measured: Measured = {}

    def run(self, model: NestModel, hardware: Mapping[str, float], trials: int, ends: float | None) -> None:
        """`ends` is a time of the monotonic clock. The first batch always runs."""
        guide, batches = Guide(model.scores(self.problem, self.candidates, hardware)), list(_BATCHES)
        self.start_from(Fixed(partial(model.forecasts, hardware=hardware), False), trials)
        while (left := trials - len(self.trials.tried)) > 0:
            if self.measured and ends and time.monotonic() > ends:
                break
            count = min(batches.pop(0) if batches else _LATER_BATCH, left)
            if not self.measure(guide.next_trials(self.measured), count):
                break
        if not self.trials.tried:
            raise Refusal("it does too little work to pay for a call")

    def start_from(self, adviser: Fixed, most: int) -> None:
        """What compiles get now is tried first, so that the search cannot end below it."""
        with suppress(Refusal):
            self.measure(
                [each for each in optimise(self.problem, adviser).candidates if each in self.candidates], most
            )

    def measure(self, candidates: Iterable[Candidate], count: int) -> bool:
        """The first so many that are new and legal. False if there is none."""
        if versions := self.trials.take(candidates, count):
            self.builder.add(versions, self._place.workers)
            sizes = self._time(list(versions), _TRIAL_ROUNDS, prunes=True).sizes
            for name in (each for each in versions if each not in self.wrong):
                gains = [log(min(x[USERS_LOOP]) / min(x[name])) if name in x else None for x in sizes]
                self.measured[self.trials.tried[name]] = gains
        return bool(versions)

    def finalists(self) -> list[str]:
        scores = {x: [-1.0 if y is None else y for y in gains] for x, gains in self.measured.items()}
        return [self.problem.space.schedule(each).name for each in leaders(self.problem, scores)]

    def conclude(self, program: str) -> Searched:
        winner = self._confirmed()
        adviser = Fixed(lambda problem: winner.forecasts(problem) or [], True)
        try:
            chosen, whole = (optimise(each, adviser) for each in (self.problem, self._whole))
        except Refusal:
            speedups = []
        else:
            speedups = self._afresh(chosen)
        tried, wrong, records = len(self.trials.tried), sorted(self.wrong), self._records(program)
        if any(each.interval and each.interval[0] > 1 for each in speedups):
            return Searched(tried, wrong, winner, str(whole), speedups, records)
        return Searched(tried, wrong, NestWinner(speedups={}), None, [], records)

    def _confirmed(self) -> NestWinner:
        names = self.finalists()
        sizes = self._time(names, _FINAL_ROUNDS).sizes
        found = {name: [speedup_in(each, name) for each in sizes] for name in names if name not in self.wrong}
        return NestWinner(
            speedups={
                name: [round(x[0], 3) if x and x[1][0] > _LEAST_SAFE else None for x in own]
                for name, own in found.items()
            }
        )

    def _afresh(self, chosen: Optimised) -> list[Speedup]:
        """Of the code that a compile will get, in runs that took no part in choosing it."""
        self.builder.add({_CHOSEN: (as_deployed(chosen), chosen.needs_vectoriser)})
        if _CHOSEN not in self.builder.bench.entries:
            raise Refusal("the compiler refuses the generated code")
        return [
            Speedup(
                size.name, None if size.name == OWN else round(size.length), *speedup_in(times, _CHOSEN) or ()
            )
            for size, times in zip(
                self.problem.sizes, self._time([_CHOSEN], _FINAL_ROUNDS).sizes, strict=True
            )
            if times
        ]

    def _records(self, program: str) -> list[NestRecord]:
        tried = {name: each for name, each in self.trials.tried.items() if each in self.measured}
        sizes = [
            {USERS_LOOP: [1.0]}
            | {
                name: [exp(-gain)]
                for name, each in tried.items()
                if (gain := self.measured[each][size]) is not None
            }
            for size in range(len(self.problem.sizes))
        ]
        return described(self.problem, tried, program, self._place.compiler).records(Timings(sizes))

    def _time(self, names: list[str], rounds: int, prunes: bool = False) -> Timings:
        timings = self._place.quietly(lambda: self.builder.bench.time(names, rounds, prunes))
        self.wrong |= timings.wrong
        for name in timings.wrong & self.trials.tried.keys():
            self.measured.pop(self.trials.tried[name], None)
        return timings


class Fixed:
    """An adviser with one source."""

    def __init__(self, source: Callable[[Problem], list[Forecast]], is_measured: bool) -> None:
        self._source, self._is_measured = source, is_measured

    def forecasts(self, problem: Problem) -> tuple[list[Forecast], bool]:
        return self._source(problem), self._is_measured


def as_deployed(optimised: Optimised) -> Rewritten:
    """With all its versions and tests, but taking the slots that the user's loop does."""
    return replace(optimised.rewritten, nest=optimised.problem.nest, is_shared=False)


def speedup_in(
    times: dict[str, list[float]], name: str, over: str = USERS_LOOP
) -> tuple[float, tuple[float, float]] | None:
    """The median of the rounds' ratios, with its interval."""
    ratios = [theirs / ours for theirs, ours in zip(times.get(over, ()), times.get(name, ()), strict=False)]
    return (median(ratios), interval) if (interval := median_interval(ratios)) else None


def _shortened(problem: Problem) -> Problem:
    """With fewer iterations of its outermost loop, if the source fixes a size that would take too long."""
    size, read = problem.sizes[0], problem.read
    share = min(_MOST_OPERATIONS / size.operations, _MOST_BYTES / max(size.footprint, 1))
    place, root = next((place, each) for place, each in enumerate(read.body) if isinstance(each, For))
    counter, limit = root.condition.operands
    if (
        size.name != OWN
        or share >= 1
        or root.step != 1
        or not (isinstance(limit, Const) and isinstance(root.start, Const))
    ):
        return problem
    trips = max(_LEAST_OUTER_TRIPS, round(share * (limit.value - root.start.value)))
    test = replace(
        root.condition, operands=(counter, Const(limit.type, min(limit.value, root.start.value + trips)))
    )
    body = (*read.body[:place], replace(root, condition=test), *read.body[place + 1 :])
    return problem_of(replace(read, body=body), problem.build, problem.wish, problem.is_shared)

"""Scores the shipped model on nests that training never saw, with timings of its own.

Up to 100 schedules of each nest are timed. Then the best at each size, the rivals' choices and the model's
code, with all its guards and versions, are timed afresh.
"""

import random
import time
from contextlib import suppress
from functools import partial
from math import exp, log
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.real_programs.workspace import print_table
from benchmarks.schedules.corpus import Found, Source, nests_in
from benchmarks.schedules.measuring import Built, build_nest, build_once, in_parallel
from ctcc.atomic import write_atomically
from ctcc.driver.nest_code import compiled
from ctcc.learning.cross_validation import mean_and_margin
from ctcc.learning.nest_evaluation import by_count, by_fixed_rule, by_nearest_neighbour
from ctcc.learning.nest_model import load_nest_model
from ctcc.learning.nest_table import nest_table
from ctcc.loops.candidates import Place
from ctcc.loops.ir import Refusal
from ctcc.loops.optimise import optimise
from ctcc.loops.outcome import Outcome
from ctcc.loops.problem import Problem, problem_of
from ctcc.loops.walk import loops
from ctcc.store.exchange import shipped_nests
from ctcc.tuners.nests.bench import USERS_LOOP, Builder
from ctcc.tuners.nests.search import Fixed, as_deployed, speedup_in
from ctcc.tuners.nests.trials import candidates_here

SCHEDULES, _ROUNDS = 100, 11
_RIVALS = {
    "fewest counted cycles": by_count,
    "best fixed rule": by_fixed_rule,
    "nearest neighbour": by_nearest_neighbour,
}
_MODEL, _BEST, _CONTROL = "model", "best", "control"
_LOSS = 1 / 1.05


class Prepared(msgspec.Struct):
    built: Built
    depth: int
    unentered: list[int]  # the sizes at which the test before the call keeps the user's loop
    predicting_ms: float  # without the proofs of legality
    choosing_ms: float


class Scored(msgspec.Struct):
    program: str
    kind: str
    depth: int
    size: str
    gains: dict[str, float]  # logs
    surely_loses: bool
    nest: str


def unseen_nests(source: Source, most: int, known: set[str]) -> list[Found]:
    found = [each for each in nests_in(source) if each.problem.digest not in known]
    return random.Random(source.program + Path(source.words[-1]).name).sample(found, min(most, len(found)))


def prepare(source: Source, folder: Path, most: int, known: set[str]) -> None:
    nests = partial(unseen_nests, most=most, known=known)
    build_once(source, folder, nests, lambda found, own: _prepared(found, source, own))


def _prepared(found: Found, source: Source, folder: Path) -> Prepared | None:
    problem, model = found.problem, load_nest_model(frozen=True)
    fresh, started = _afresh(problem), time.process_time()
    chosen, adviser = None, Fixed(model.forecasts, False)
    with suppress(Refusal):
        chosen = optimise(fresh, adviser)
    choosing = time.process_time() - started
    if chosen and chosen.needs_vectoriser:  # A compile falls back if the compiler's vectoriser declines.
        outcome = Outcome(Place(0, ("", 0, 0), True), "", optimised=chosen, problem=fresh)
        chosen = compiled([outcome], found.compiler, problem.build, adviser).outcomes[0].optimised
    fresh, started = _afresh(problem), time.process_time()
    model.forecasts(fresh)
    predicting = time.process_time() - started
    every = candidates_here(problem)
    random.Random(problem.digest).shuffle(every)
    if not (built := build_nest(found, source, folder, every, SCHEDULES)):
        return None
    unentered = list(range(len(problem.sizes)))
    if chosen:
        (folder / _MODEL).mkdir()
        builder = Builder(problem, found.compiler, found.options, folder / _MODEL)
        builder.add({_MODEL: (as_deployed(chosen), chosen.needs_vectoriser)})
        built.bench.entries[_MODEL] = builder.bench.entries[_MODEL]
        built.bench.entries[_CONTROL] = builder.bench.entries[USERS_LOOP]
        root = loops(problem.nest.body)[0].counter
        unentered = [x for x in unentered if 1.15 * problem.sizes[x].trips[root] < chosen.least_trips - 2]
    depth = max(len(path) for path in problem.space.estimator().paths.values())
    return Prepared(built, depth, unentered, 1000 * predicting, 1000 * choosing)


def _afresh(problem: Problem) -> Problem:
    return problem_of(problem.read, problem.build, problem.wish, problem.is_shared)


def score_all(sources: list[Source], folder: Path, most: int) -> None:
    shipped = list(shipped_nests())
    in_parallel(partial(prepare, folder=folder, most=most, known={each.nest for each in shipped}), sources)
    paths = sorted(folder.glob("nests/*/built.json"))
    prepared = [msgspec.json.decode(path.read_bytes(), type=Prepared) for path in paths]
    timed = []
    for each in prepared:
        with suppress(Refusal):
            built = each.built
            timings = built.bench.time(list(built.described.rows), 5, prunes=True)
            for name in timings.wrong:
                print(f"Other results: {name} of {built.described.nest} in {built.source.words[-1]}")
            timed += [(each, record) for record in built.described.records(timings)]
    seen, unseen = nest_table(shipped), nest_table(record for _, record in timed)
    names = [name for _, record in timed for name in record.schedules]
    choices: list[dict[str, str | None]] = [{} for _ in timed]
    for label, preferences in {
        _BEST: unseen.gains,
        **{x: by(seen, unseen) for x, by in _RIVALS.items()},
    }.items():
        for own, row in zip(choices, unseen.best_rows(preferences), strict=True):
            own[label] = (
                names[row]
                if np.isfinite(preferences[row]) and (label != _BEST or unseen.gains[row] > 0)
                else None
            )
    scored = []
    for each in prepared:
        by_size: dict[str, dict[str, str | None]] = {
            record.size: choice for (x, record), choice in zip(timed, choices, strict=True) if x is each
        }
        scored += _retimed(each, by_size) if by_size else []
    write_atomically(folder / "scores.json", msgspec.json.encode(scored))
    _report(scored, [each for each in prepared if any(x is each for x, _ in timed)])


def _retimed(prepared: Prepared, choices: dict[str, dict[str, str | None]]) -> list[Scored]:
    built = prepared.built
    names = sorted({name for each in choices.values() for name in each.values() if name})
    timings = built.bench.time([*names, _MODEL, _CONTROL], _ROUNDS, counts_declined=True)
    assert not timings.wrong, (built.source.words, built.described.nest, timings.wrong)
    found = []
    for place, (size, times) in enumerate(zip(built.described.sizes, timings.sizes, strict=True)):
        if size in choices and times:
            own = choices[size] | {
                _CONTROL: _CONTROL,
                _MODEL: None if place in prepared.unentered else _MODEL,
            }
            speedups = {label: speedup_in(times, name) if name else None for label, name in own.items()}
            gains = {label: log(each[0]) if each else 0.0 for label, each in speedups.items()}
            loses = bool((model := speedups[_MODEL]) and model[1][1] < _LOSS)
            found.append(
                Scored(
                    built.source.program,
                    built.source.kind,
                    prepared.depth,
                    size,
                    gains,
                    loses,
                    built.described.nest,
                )
            )
    return found


def mean_with_interval(values: list[float], programs: list[str]) -> str:
    """Of log ratios. A program's nests count as one draw."""
    numbers = np.unique(programs, return_inverse=True)[1]
    mean, margin = mean_and_margin(np.array(values), numbers, np.ones(len(values)))
    return f"{exp(mean):.3f} ({exp(mean - margin):.3f}–{exp(min(mean + margin, 9)):.3f})"


def _report(scored: list[Scored], prepared: list[Prepared]) -> None:
    groups = {
        "all": scored,
        **{f"{kind} programs": [x for x in scored if x.kind == kind] for kind in ("kernel", "real")},
        "single loops": [x for x in scored if x.depth == 1],
        "deeper nests": [x for x in scored if x.depth > 1],
        **{
            f"{size} size": [x for x in scored if x.size == size]
            for size in ("small", "middle", "large", "own")
        },
    }
    rows = []
    for label, own in ((label, own) for label, own in groups.items() if own):
        programs, nests = [x.program for x in own], {x.nest for x in own}
        ratios = (
            [x.gains[_MODEL] - x.gains.get(other, 0) for x in own] for other in (USERS_LOOP, _BEST, *_RIVALS)
        )
        losing = len({x.nest for x in own if x.surely_loses})
        slower = len({x.nest for x in own if x.gains[_MODEL] < log(_LOSS)})
        rows.append(
            [
                label,
                len(nests),
                *(mean_with_interval(each, programs) for each in ratios),
                f"{losing} ({slower})",
            ]
        )
    print_table(
        (
            "Nests",
            "Count",
            "Over the user's loop",
            "Of the best",
            *(f"Over {x}" for x in _RIVALS),
            "Lose 5% (by the median)",
        ),
        rows,
    )
    print("Control:", mean_with_interval([x.gains[_CONTROL] for x in scored], [x.program for x in scored]))
    for label in ("predicting_ms", "choosing_ms"):
        times = np.array([getattr(each, label) for each in prepared])
        figures = f"mean {times.mean():.1f}, median {np.median(times):.1f}, most {times.max():.0f}"
        print(f"{label}: {figures}; {(times > 50).sum()} of {len(times)} take over 50")

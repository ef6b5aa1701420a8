"""Builds a sample of each nest's schedules, and later times them. Both steps keep their results in files."""

import random
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from benchmarks.schedules.corpus import Found, Source, nests_in
from ctcc import cache
from ctcc.atomic import write_atomically
from ctcc.loops.ir import Refusal
from ctcc.loops.problem import Problem
from ctcc.loops.space import Candidate
from ctcc.store.record import NestRecord
from ctcc.tuners.nests.bench import Bench, Builder, Described, described
from ctcc.tuners.nests.trials import Trials, candidates_here

_ROUNDS = 5
# A schedule that the count of cycles thinks poor is drawn less often, but still drawn.
_LEAST_CHANCE = 0.08


class Built(msgspec.Struct):
    source: Source
    bench: Bench
    described: Described


class Timed(msgspec.Struct):
    records: list[NestRecord]
    wrong: list[str] = []
    refusal: str = ""


def drawn(problem: Problem, count: int) -> list[Candidate]:
    """In a random order that favours each shape's usual numbers, and fewer counted cycles."""
    draw, shapes = random.Random(problem.digest), set(problem.space.legal_shapes())
    every = candidates_here(problem)
    if len(every) <= count:
        return every
    middle = len(problem.sizes) // 2
    gains = {each: problem.describer.of_schedule(each)[middle][0] for each in every}
    best = max(gains.values())

    def key(each: Candidate) -> float:
        chance = max(2 ** ((gains[each] - best) / 20), _LEAST_CHANCE) * (4 if each in shapes else 1)
        return draw.expovariate(chance)

    return sorted(every, key=key)


def build_nest(
    found: Found, source: Source, folder: Path, chosen: list[Candidate], count: int
) -> Built | None:
    trials = Trials(found.problem)
    if not (versions := trials.take(chosen, count)):
        return None
    builder = Builder(found.problem, found.compiler, found.options, folder)
    builder.add(versions)
    return Built(
        source,
        builder.bench,
        described(found.problem, trials.tried, cache.digest(source.program), found.compiler),
    )


def build_once(
    source: Source,
    folder: Path,
    nests: Callable[[Source], Iterable[Found]],
    build: Callable[[Found, Path], msgspec.Struct | None],
) -> None:
    """Saves what `build` gives for each nest. A nest that another file has too is built once."""
    if (done := folder / "read" / source.name).exists():
        return
    for found in nests(source):
        with suppress(Refusal, FileExistsError):
            (own := folder / "nests" / found.problem.digest).mkdir(parents=True)
            if built := build(found, own):
                write_atomically(own / "built.json", msgspec.json.encode(built))
    done.parent.mkdir(parents=True, exist_ok=True)
    done.touch()


def build_source(source: Source, folder: Path, count: int) -> None:
    def build(found: Found, own: Path) -> Built | None:
        return build_nest(found, source, own, drawn(found.problem, count), count)

    build_once(source, folder, nests_in, build)


def in_parallel(work: Callable[[Source], None], sources: list[Source]) -> None:
    started = time.monotonic()
    with ProcessPoolExecutor() as pool:
        for number, _ in enumerate(pool.map(work, sources), 1):
            if number % 50 == 0:
                print(
                    f"{number} of {len(sources)} files, {time.monotonic() - started:.0f} s", file=sys.stderr
                )


def build_all(sources: list[Source], folder: Path, count: int) -> None:
    in_parallel(partial(build_source, folder=folder, count=count), sources)


def time_all(folder: Path) -> list[Timed]:
    """Nothing else may run meanwhile."""
    found = []
    for path in sorted(folder.glob("nests/*/built.json")):
        if not (saved := path.with_name("timed.json")).exists():
            write_atomically(
                saved, msgspec.json.encode(_timed(msgspec.json.decode(path.read_bytes(), type=Built)))
            )
        found.append(msgspec.json.decode(saved.read_bytes(), type=Timed))
    return found


def _timed(built: Built) -> Timed:
    try:
        timings = built.bench.time(list(built.described.rows), _ROUNDS, prunes=True)
    except Refusal as refusal:
        return Timed([], refusal=refusal.reason)
    for name in timings.wrong:
        print(f"Wrong: {name} of {built.described.nest} in {built.source.words}", file=sys.stderr)
    return Timed(built.described.records(timings), sorted(timings.wrong))

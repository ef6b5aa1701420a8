"""Live searches of unseen nests: 10 guided trials against 50 random ones, and how long a search takes."""

import random
import time
from contextlib import suppress
from math import log
from pathlib import Path

from benchmarks.schedules.corpus import Found, Source
from benchmarks.schedules.scoring import mean_with_interval, unseen_nests
from ctcc.driver.target import this_machine
from ctcc.learning.nest_model import load_nest_model
from ctcc.loops.ir import Refusal
from ctcc.searching.scratch import scratch_folder
from ctcc.store.exchange import shipped_nests
from ctcc.tuners.nests.bench import USERS_LOOP
from ctcc.tuners.nests.search import NestSearch, Workplace, speedup_in
from ctcc.tuners.nests.trials import candidates_here

_GUIDED, _RANDOM, _ROUNDS = 10, 50, 11
_LEAST_CANDIDATES = 40  # with fewer, 50 random trials are all of them


def compare_searches(sources: list[Source], count: int) -> None:
    known = {each.nest for each in shipped_nests()}
    ratios, seconds, programs = list[float](), list[float](), list[str]()
    for source in random.Random(0).sample(sources, len(sources)):
        every = unseen_nests(source, 12, known)
        for found in [each for each in every if len(candidates_here(each.problem)) >= _LEAST_CANDIDATES][:1]:
            with suppress(Refusal), scratch_folder() as folder:
                own, spent = _compared(found, folder)
                ratios, programs, seconds = (
                    ratios + own,
                    programs + [source.program] * len(own),
                    [*seconds, spent],
                )
        if len(seconds) == count:
            break
    print(
        f"{_GUIDED} guided trials over {_RANDOM} random ones, on {len(seconds)} nests:",
        mean_with_interval(ratios, programs),
    )
    print(
        f"A search of {_RANDOM} trials: {sum(seconds) / len(seconds):.1f} s, and {max(seconds):.1f} s at most"
    )


def _compared(found: Found, folder: Path) -> tuple[list[float], float]:
    """The log ratio at each size, and the seconds of the longer search with its final timings."""

    def search(name: str) -> NestSearch:
        (folder / name).mkdir()
        place = Workplace(found.compiler, found.options, folder / name, this_machine().cores)
        return NestSearch(found.problem, place)

    started, blind = time.monotonic(), search("random")
    blind.measure(
        random.Random(found.problem.digest).sample(blind.candidates, len(blind.candidates)), _RANDOM
    )
    blind.conclude("0" * 8)
    spent, guided = time.monotonic() - started, search("guided")
    guided.run(load_nest_model(frozen=True), this_machine().properties(), _GUIDED, None)
    bench, pairs = guided.builder.bench, []
    for size in range(len(guided.problem.sizes)):
        pair = []
        for label, each in (("guided", guided), ("random", blind)):
            gains = {
                name: gain
                for name, x in each.trials.tried.items()
                if (gain := each.measured[x][size]) and gain > 0
            }
            best = max(gains, key=gains.__getitem__, default=USERS_LOOP)
            pair.append(f"{label} {best}")
            bench.entries[pair[-1]] = each.builder.bench.entries[best]
        pairs.append(pair)
    sizes = bench.time(sorted({name for pair in pairs for name in pair}), _ROUNDS).sizes
    ratios = (speedup_in(times, ours, theirs) for times, (ours, theirs) in zip(sizes, pairs, strict=True))
    return [log(each[0]) for each in ratios if each], spent

"""The model of loop nests: which schedules are best at each size, their gain, and whether they may lose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache as cached
from math import log
from typing import Any

from ctcc import cache
from ctcc.learning.additive_trees import AdditiveTrees
from ctcc.learning.model_files import numbers, paths_of, read_model
from ctcc.loops.choose import Forecast, head_start
from ctcc.loops.description import FEATURE_VERSION, GRID, NEST_FEATURES, SCHEDULE_FEATURES, quantised
from ctcc.loops.problem import Problem
from ctcc.loops.space import Candidate

FORMAT, VERSION, MODEL_FILE = "ctcc-nest-model", 1, "nest-model.json"
HARDWARE = ("is_aarch64", "vector_bits", "l1_kib", "l2_kib", "l3_kib")
COLUMNS = (*NEST_FEATURES, *SCHEDULE_FEATURES, *HARDWARE)
# The highest chance of a loss, or of a gain under 3%, that a chosen schedule may have.
RISK_LIMIT = 0.33
# The trees learn what this share of the counted log gain leaves over, which suits new nests better.
COUNTED, COUNTED_WEIGHT = COLUMNS.index("counted_gain"), 0.35 / GRID
# Against complex doubles that the compiler works out in pairs, a Zen 3 loses where a Zen 5 gains.
_SHARE_IF_PAIRED = 0.7
# The shapes whose variants are ranked. Each loop of a nest makes a variant dearer to describe.
_MOST_SHAPES, _MOST_LOOPS_IN_SHAPES = 3, 9
Scores = dict[Candidate, list[float]]  # by size


def hardware_row(properties: Mapping[str, float]) -> list[int]:
    return quantised([properties.get(name, 0) for name in HARDWARE])


class NestModel:
    """`rank` is a schedule's log speed among those of one nest and size. `gain` is over the user's loop."""

    def __init__(self, data: dict[str, Any]) -> None:
        if (data["format"], data["version"], data["feature_version"]) != (FORMAT, VERSION, FEATURE_VERSION):
            raise ValueError("it was written by another version of ctcc")
        self.rank, self.gain, self.risk = (
            AdditiveTrees(data[x], len(COLUMNS)) for x in ("rank", "gain", "risk")
        )
        # So that a portable build does not depend on the machine that compiles it.
        self._usual_hardware = list(numbers(data["hardware"], len(HARDWARE)))
        if not all(0 <= each < 2**15 for each in self._usual_hardware):
            raise ValueError("its hardware is out of range")

    def ranks(self, rows: Sequence[Sequence[int]]) -> list[float]:
        return [
            x + COUNTED_WEIGHT * row[COUNTED] for x, row in zip(self.rank.predict(rows), rows, strict=True)
        ]

    def scores(
        self, problem: Problem, candidates: Sequence[Candidate], hardware: Mapping[str, float] | None
    ) -> Scores:
        ranks, count = self.ranks(self._rows(problem, candidates, hardware)), len(problem.sizes)
        return {each: ranks[place * count : (place + 1) * count] for place, each in enumerate(candidates)}

    def forecasts(self, problem: Problem, hardware: Mapping[str, float] | None = None) -> list[Forecast]:
        """It ranks the shapes, and then the variants of the best of them."""
        space, sizes = problem.space, range(len(problem.sizes))
        if not (scores := self.scores(problem, [x for x in space.shapes() if not space.stalls(x)], hardware)):
            return []
        shapes = [*leaders(problem, scores), *sorted(scores, key=lambda each: -sum(scores[each]))[:2]]
        most = min(max(_MOST_LOOPS_IN_SHAPES // len(problem.sizes[0].trips), 1), _MOST_SHAPES)
        best = list(dict.fromkeys(shapes))[:most]
        scores |= self.scores(problem, [x for each in best for x in space.variants(each)[1:]], hardware)
        finalists = leaders(problem, scores)
        rows = self._rows(problem, finalists, hardware)
        gains, risks = self.gain.predict(rows), self.risk.predict(rows)
        # The ranking tells finalists apart better, so the best one's gain only sets each size's level.
        levels = []
        for size in sizes:
            place = max(range(len(finalists)), key=lambda place: scores[finalists[place]][size])
            levels.append(gains[place * len(sizes) + size] - scores[finalists[place]][size])
        if space.estimator().is_paired_by_compiler():
            levels = [each + log(_SHARE_IF_PAIRED) for each in levels]
        limit = log(RISK_LIMIT / (1 - RISK_LIMIT))
        return [
            Forecast(
                each,
                tuple(
                    gain
                    if (gain := levels[size] + scores[each][size]) > 0
                    and risks[place * len(sizes) + size] < limit
                    else None
                    for size in sizes
                ),
            )
            for place, each in enumerate(finalists)
        ]

    def _rows(
        self, problem: Problem, candidates: Sequence[Candidate], hardware: Mapping[str, float] | None
    ) -> list[list[int]]:
        machine, describer = hardware_row(hardware) if hardware else self._usual_hardware, problem.describer
        return [
            [*of_nest, *of_schedule, *machine]
            for each in candidates
            for of_nest, of_schedule in zip(describer.of_nest, describer.of_schedule(each), strict=True)
        ]


def leaders(problem: Problem, scores: Scores) -> list[Candidate]:
    """The best for each run of sizes: of all, of those for any CPU, and of those that need no buffer."""
    count = len(problem.sizes)
    scores = {each: [*own[:-1], own[-1] + head_start(problem, each)] for each, own in scores.items()}
    runs = [(start, stop) for start in range(count) for stop in range(count, start, -1)]
    narrow = [each for each in scores if not each.is_wide]
    pools = [list(scores), narrow]
    pools += [[each for each in pool if not each.blocking.packs] for pool in pools]
    found = (
        max(pool, key=lambda each: sum(scores[each][start:stop]))
        for start, stop in runs
        for pool in filter(None, pools)
    )
    return list(dict.fromkeys(found))


def model_paths(frozen: bool) -> list[str]:
    return paths_of(MODEL_FILE, frozen)


def load_nest_model(frozen: bool) -> NestModel:
    """The local model if there is a sound one, else the shipped one."""
    *local, shipped = model_paths(frozen)
    for path in local:
        try:
            return _kept(path, cache.stamp(path))
        except (OSError, ValueError):
            continue
    return _kept(shipped, cache.stamp(shipped))


@cached
def _kept(path: str, _stamp: cache.Stamp) -> NestModel:
    return read_model(NestModel, path)

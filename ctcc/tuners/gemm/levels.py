"""The searches of each level. They are made one at a time, each from the table as the last one left it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ctcc.tuners.gemm import knobs
from ctcc.tuners.gemm.knobs import Level, all_values, up_to
from ctcc.tuners.gemm.predictions import Device, balanced_shares, lu_block, strassen_cutoff
from ctcc.tuners.gemm.shapes import Dtype, Shape
from ctcc.tuners.gemm.step import LevelSearch, seconds_of, task
from ctcc.tuners.gemm.table import Row, Table
from ctcc.tuning.runner import Runner
from ctcc.tuning.space import Settings

_FULL_BUDGET_UP_TO = 1024**3  # multiply-adds
_LARGE = 256**3  # for GPUs, LU and Strassen to matter
_FIXED_TRIALS = 7  # each needs a compile
_CHECKS = 2  # of a prediction: one step to either side


@dataclass(frozen=True)
class Request:
    sizes: list[Shape]
    fixed: list[Shape]
    dtypes: list[Dtype]
    budget: int  # trials for one level and size

    def trials(self, shape: Shape, most: float = math.inf) -> int:
        """Large products are slow to time, and start from the winners of all the smaller ones."""
        return math.ceil(min(most, self.budget * min(1.0, _FULL_BUDGET_UP_TO / shape.volume)))

    @property
    def large_squares(self) -> list[Shape]:
        return [shape for shape in self.sizes if shape.is_square and shape.volume >= _LARGE]


def carried(rows: list[Row], shape: Shape, earlier: list[Shape], otherwise: Settings) -> Settings:
    """The winner of the nearest size among those that came before."""
    before = [row for row in rows if row.shape in earlier[: earlier.index(shape)]]
    return min(before, key=lambda row: row.shape.distance(shape)).settings if before else otherwise


def core(request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
    for shape in request.sizes:
        modelled = knobs.start_for(table.hardware, dtype, shape)
        start = carried(table.rows_of("core", dtype), shape, request.sizes, modelled)
        # A large A that is left in place is fast or slow as its pages happen to fall, so it must win anew.
        if start["packing"] == "none" != modelled["packing"]:
            start = start | {"packing": "a"}
        frozen = task("gemm", dtype, shape) | {"threads": "1"}
        ladders = knobs.core_ladders(table.isa, dtype, shape)
        yield LevelSearch("core", dtype, shape, frozen, ladders, start, request.trials(shape))


def fixed(request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
    for shape in request.fixed:
        ladders, start = (
            knobs.fixed_ladders(table.isa, dtype, shape),
            knobs.fixed_start(table.isa, dtype, shape),
        )
        trials = request.trials(shape, _FIXED_TRIALS)
        yield LevelSearch("fixed", dtype, shape, task("gemm", dtype, shape), ladders, start, trials)


def node(request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
    cores = table.hardware.cores
    for shape in request.sizes if cores > 1 else ():
        start = carried(table.rows_of("node", dtype), shape, request.sizes, knobs.node_start(cores))
        frozen = task("gemm", dtype, shape) | _settings(table, dtype, shape, "core")
        trials = math.ceil(request.trials(shape) / 3)
        yield LevelSearch(
            "node", dtype, shape, frozen, knobs.node_ladders(cores, shape), start, trials, rests_on=cores
        )


def gpu(request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
    gpus = table.hardware.gpus[: knobs.MOST_GPUS]
    for shape in request.sizes:
        if gpus and shape.volume >= _LARGE:
            frozen = task("gemm", dtype, shape) | _settings(table, dtype, shape, "core", "node")
            ladders = {"gpu": all_values("gpu", table.isa, dtype)["gpu"]}
            advise = partial(_balance, frozen, shape, len(gpus))
            trials = request.trials(shape, 2 * _CHECKS)
            yield LevelSearch("gpu", dtype, shape, frozen, ladders, {}, trials, rests_on=gpus, advise=advise)


def lu(request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
    # Powers of two alone, so that a step to either side makes a difference that can be measured.
    plans, blocks = table.plans(dtype), all_values("lu", table.isa, dtype)["block"][::2]
    for shape in request.large_squares:
        start = {"block": str(lu_block(plans, shape.n, list(map(int, blocks))))}
        ladders, trials = {"block": up_to(blocks, shape.n)}, min(request.budget, _CHECKS)
        yield LevelSearch(
            "lu", dtype, shape, task("lu", dtype, shape), ladders, start, trials, rests_on=plans
        )


def strassen(request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
    plans, cutoffs = table.plans(dtype), all_values("strassen", table.isa, dtype)["cutoff"]

    def predict(shape: Shape, runner: Runner) -> Settings:
        element = seconds_of(runner, task("add", dtype, shape)) / shape.n**2
        return {"cutoff": str(strassen_cutoff(plans, element, list(map(int, cutoffs))))}

    for shape in request.large_squares[-1:]:
        frozen, ladders = task("strassen", dtype, shape), {"cutoff": up_to(cutoffs, shape.n)}
        # Enough trials to get from a cut-off that was predicted too low to no split at all.
        trials, advise = min(request.budget, 2 * _CHECKS), partial(predict, shape)
        yield LevelSearch(
            "strassen", dtype, shape, frozen, ladders, {}, trials, rests_on=plans, advise=advise
        )


LEVELS: dict[Level, Callable[[Request, Table, Dtype], Iterator[LevelSearch]]] = {
    "core": core,
    "fixed": fixed,
    "node": node,
    "gpu": gpu,
    "lu": lu,
    "strassen": strassen,
}


def _settings(table: Table, dtype: Dtype, shape: Shape, *levels: Level) -> Settings:
    rows = filter(None, (table.row(level, dtype, shape) for level in levels))
    return {name: value for row in rows for name, value in row.settings.items()}


def _balance(on_cpu: Settings, shape: Shape, gpus: int, runner: Runner) -> Settings:
    unweighted = {f"weight{index}": "0" for index in range(knobs.MOST_GPUS)}
    alone = on_cpu | unweighted | {"routine": "gpu", "gpu": "100"}
    parts = (shape._replace(n=math.ceil(shape.n / 2)), shape)
    whole = seconds_of(runner, on_cpu)
    devices = [Device(whole / 2, whole)] + [
        Device(*(seconds_of(runner, alone | {"device": str(index), "shape": str(part)}) for part in parts))
        for index in range(gpus)
    ]
    own, *shares = balanced_shares(devices)
    weights = [round(100 * share / max(shares)) if any(shares) else 100 for share in shares]
    return (
        {"gpu": str(5 * round(20 * (1 - own)))}
        | unweighted
        | {f"weight{i}": str(w) for i, w in enumerate(weights)}
    )

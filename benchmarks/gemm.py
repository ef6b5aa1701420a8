"""GEMM against OpenBLAS, guided against exhaustive search, and LU from reused tables against direct tuning.

    python -m benchmarks.gemm [--work DIR] [openblas] [guided] [lu]

Each small piece is saved as it ends, so Ctrl-C loses little and the same command goes on.
"""

import argparse
import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, TypeVar

from ctcc.atomic import write_atomically
from ctcc.cli.gemm import DEFAULT_BUDGET
from ctcc.report.gemm import describe_result, describe_row
from ctcc.report.terminal import describe_gain, describe_settings
from ctcc.tuners.gemm import knobs, levels
from ctcc.tuners.gemm.bench import Bench
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.install import Installation
from ctcc.tuners.gemm.shapes import BYTES, Shape, in_both_layouts, read_shapes
from ctcc.tuners.gemm.sites import local_runner, open_site
from ctcc.tuners.gemm.step import Step, run_step
from ctcc.tuners.gemm.subject import RULES, task
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.measure import compare_launches, measure_settings
from ctcc.tuning.processes import Processes
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import Build

VERSION = 1
INSTALLED = read_shapes("256,512,1024,1024x1024x64")  # those of the default sizes that are used here
LARGE = read_shapes("256,512,1024,2048")
FIXED = read_shapes("4,8,12,16,24,32,5x7x9,20x9x40")
SEARCHED_SIZES = read_shapes("256,384,512")
SEARCHED_KNOBS = ("packing", "tile", "kc", "mc")
LU_SIZES = read_shapes("512,1024")
_REPEATS = 3
_CHUNK = 60

Value = TypeVar("Value")
Figure = dict[str, Any]  # with a speedup and its interval


class Pieces:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / f"pieces-{VERSION}"
        self._folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, name: str, measure: Callable[[], Value]) -> Value:
        path = self._folder / f"{name}.json"
        if not path.exists():
            write_atomically(path, json.dumps(measure()).encode())
        return json.loads(path.read_bytes())  # type: ignore[no-any-return]


def mean_of(figures: Sequence[Figure]) -> str:
    """The geometric mean. The figures come from separate runs, so their errors add in quadrature."""
    centre = fmean(math.log(each["speedup"]) for each in figures)
    spread = math.hypot(*(math.log(each["interval"][1] / each["interval"][0]) / 2 for each in figures))
    low, high = (math.exp(centre + sign * spread / len(figures)) for sign in (-1, 1))
    return f"{math.exp(centre):.3f} ({low:.3f}–{high:.3f})"


def installed() -> Table:
    with open_site(None, print) as site:
        installation = Installation(site, lambda row, is_new: print(describe_row(row, is_new)), print)
        installation.node(levels.Request(INSTALLED, [], list(BYTES), DEFAULT_BUDGET))
    return installation.table


def against_openblas(pieces: Pieces) -> None:
    table = installed()
    table.add_fixed(in_both_layouts(FIXED))
    with Processes() as processes:
        bench = Bench(table, Builder(processes), processes)

        def compare(shapes: list[Shape], threads: int) -> list[Figure]:
            results = []
            for dtype, shape in product(BYTES, shapes):
                measure = partial(bench.compare, shape, dtype, threads, 11 if shape.n > 512 else 21)
                results.append(pieces(f"openblas-{dtype}-{shape}-{threads}", measure))
                print(describe_result(results[-1]))
            return results

        groups = {
            "fixed shapes": compare(FIXED, 1),
            "1 thread": compare(LARGE, 1),
            "2 threads": compare(LARGE, 2),
        }
    for name, results in (groups | {"1 and 2 threads": groups["1 thread"] + groups["2 threads"]}).items():
        control = geometric_mean(each["control"] for each in results)
        print(f"{name}: {mean_of(results)} of OpenBLAS; control {control:.3f}")


def retimed(table: Table, candidates: Sequence[Settings], rounds: int) -> list[Figure]:
    """Each against the first, on fresh interleaved runs."""
    with local_runner(table) as runner:
        launches = [build.launches[0] for build in runner.build(candidates) if isinstance(build, Build)]
    comparisons = compare_launches(launches, rounds, RULES)
    return [
        {"speedup": each.speedup, "interval": each.interval, "settings": settings}
        for each, settings in zip(comparisons, candidates, strict=True)
    ]


def screened(table: Table, reference: Settings, candidates: Sequence[Settings], pairs: int) -> list[float]:
    with local_runner(table) as runner:
        return [trial.merit for trial in measure_settings(runner, reference, candidates, pairs=pairs)]


def searched_step(table: Table, shape: Shape, start: Settings) -> Step:
    """The install's own search of a core, less the knobs that would need hundreds of compiles."""
    request = levels.Request([shape], [], ["double"], DEFAULT_BUDGET)
    step = next(levels.core(request, table, "double"))
    return replace(step, start=start, ladders={name: step.ladders[name] for name in SEARCHED_KNOBS})


def exhaustive(pieces: Pieces, table: Table, step: Step) -> tuple[Settings, int]:
    """Three pairs for every point, and then a race of the best twelve, so that luck does not choose."""
    start = step.space().baseline
    points = [
        start | dict(zip(step.ladders, values, strict=True)) for values in product(*step.ladders.values())
    ]
    merits: list[float] = []
    for first in range(0, len(points), _CHUNK):
        measure = partial(screened, table, start, points[first : first + _CHUNK], 3)
        merits += pieces(f"exhaustive-{step.shape}-{first}", measure)
    leaders = [points[index] for index in sorted(range(len(points)), key=lambda index: -merits[index])[:12]]
    race = pieces(f"exhaustive-{step.shape}-race", lambda: retimed(table, leaders, 21))
    return max(race, key=lambda each: each["speedup"])["settings"], len(points)


def guided(table: Table, step: Step, name: str) -> Figure:
    with local_runner(table) as runner:
        row = run_step(step, runner, table.hardware, basis=name)
    return {"settings": row.settings, "points": row.trials + 1}


def guided_against_exhaustive(pieces: Pieces) -> None:
    with open_site(None, print) as site:
        table = Table(machine=site.hardware.to_json())
    model = knobs.core_start(table.hardware, "double")
    carried, results, controls, starts = [model] * _REPEATS, [], [], []
    for shape in SEARCHED_SIZES:
        from_model = searched_step(table, shape, model)
        best, points = exhaustive(pieces, table, from_model)
        found = []
        for repeat in range(_REPEATS):
            name = f"guided-{shape}-{repeat}"
            found.append(
                pieces(name, partial(guided, table, searched_step(table, shape, carried[repeat]), name))
            )
        carried = [each["settings"] for each in found]
        field = [best, best, from_model.space().baseline, *(from_model.frozen | each for each in carried)]
        _, control, start, *winners = pieces(f"retimed-{shape}", partial(retimed, table, field, 41))
        results, controls, starts = [*results, *winners], [*controls, control], [*starts, start]
        print(f"{shape}: exhaustive search of {points} points chose {describe_settings(best)}")
        for search, winner in zip(found, winners, strict=True):
            gain = describe_gain(winner["speedup"], winner["interval"])
            print(f"  guided, {search['points']} points: {gain} with {describe_settings(search['settings'])}")
    print(
        f"guided: {mean_of(results)} of exhaustive; the model {mean_of(starts)}; control {mean_of(controls)}"
    )


def lu_tuned_directly(pieces: Pieces, table: Table, shape: Shape, start: Settings) -> Figure:
    """Every block, and then a guided search of the block and of GEMM's own settings, all timed on LU."""
    frozen, blocks = task("lu", "double", shape), knobs.all_values("lu", table.isa, "double")["block"]
    sweep = [frozen | start | {"block": block} for block in blocks]
    merits = pieces(f"lu-{shape}-blocks", lambda: screened(table, frozen | start, sweep, 7))
    start = start | {"block": blocks[merits.index(max(merits))]}
    core = knobs.core_ladders(table.isa, "double", shape)
    ladders = {name: core[name] for name in SEARCHED_KNOBS} | {"block": blocks}
    step = Step(
        "lu",
        "double",
        shape,
        frozen,
        ladders | dict(knobs.node_ladders(table.hardware.cores, shape)),
        start,
        48,
    )
    found = pieces(f"lu-{shape}-direct", lambda: guided(table, step, "direct"))
    return found | {"points": found["points"] + len(blocks)}


def reused_against_direct(pieces: Pieces) -> None:
    table = installed()
    start = (
        knobs.core_start(table.hardware, "double") | knobs.node_start(table.hardware.cores) | {"block": "128"}
    )
    results, controls = [], []
    for shape in LU_SIZES:
        direct, row = lu_tuned_directly(pieces, table, shape, start), table.row("lu", "double", shape)
        assert row
        start, frozen = direct["settings"], task("lu", "double", shape)
        field = [frozen | start, frozen | start, frozen | row.settings]
        _, control, reused = pieces(f"lu-{shape}-retimed", partial(retimed, table, field, 41))
        results, controls = [*results, reused], [*controls, control]
        print(
            f"{shape}: {row.trials + 1} points, {describe_gain(reused['speedup'], reused['interval'])} of "
            f"{direct['points']} points, which chose {describe_settings(start)}"
        )
    print(f"LU from reused tables: {mean_of(results)} of LU tuned directly; control {mean_of(controls)}")


PARTS = {"openblas": against_openblas, "guided": guided_against_exhaustive, "lu": reused_against_direct}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--work", type=Path, default=Path("build/gemm-benchmark"))
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part called {unknown.pop()}")
    os.environ["CTCC_HOME"] = str(options.work.absolute() / "home")
    try:
        for part in options.parts or PARTS:
            PARTS[part](Pieces(options.work))
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted. The same command goes on from here.\n")


if __name__ == "__main__":
    main()

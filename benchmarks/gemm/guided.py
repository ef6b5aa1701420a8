"""The install's search of a core against timing every point of its space."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from statistics import median

from benchmarks.gemm.measuring import Figure, Pieces, built, mean_of, retimed, searched
from ctcc.cli.gemm import DEFAULT_BUDGET, DEFAULT_SIZES
from ctcc.machine.detect import detect_hardware
from ctcc.report.terminal import describe_gain, describe_settings
from ctcc.tuners.gemm import knobs, levels
from ctcc.tuners.gemm.shapes import Shape, read_shapes, square
from ctcc.tuners.gemm.step import RULES, task, timer_arguments
from ctcc.tuners.gemm.table import Row, Table
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.space import Settings

# Where the whole space would take too long, these knobs keep the values that won at the size before.
HELD = {square(256): (), square(512): ("unroll", "flags"), square(1024): ("prefetch", "unroll", "flags")}
_INSTALLS = 3
_BETWEEN_REFERENCES = 10
_PIECE = 100
_SECOND_LOOKS = 3
_FINALISTS, _RACE_ROUNDS = 12, 15

Point = tuple[Settings, str]  # with its timer


def _every(base: Settings, ladders: Mapping[str, Sequence[str]]) -> list[Settings]:
    return [base | dict(zip(ladders, values, strict=True)) for values in product(*ladders.values())]


def _distinct_kernels(table: Table, kernels: list[Settings]) -> list[Point]:
    builds = zip(kernels, built(table, kernels), strict=True)
    return list({build.fingerprint: (each, build.launches[0].argv[0]) for each, build in builds}.values())


def _screened(reference: Point, points: Sequence[Point]) -> list[float]:
    """One run of each, relative to a recent run of the reference, since the machine's speed drifts."""

    def seconds(point: Point) -> float:
        finished = processes.run(Launch((point[1], *timer_arguments(point[0]))), RULES.time_limit)
        return float(re.findall(rb"seconds (\S+)", finished.stdout)[0])

    ratios: list[float] = []
    with Processes() as processes:
        for first in range(0, len(points), _BETWEEN_REFERENCES):
            unit = seconds(reference)
            ratios += [seconds(point) / unit for point in points[first : first + _BETWEEN_REFERENCES]]
    return ratios


def exhaustive(pieces: Pieces, table: Table, shape: Shape, before: Settings) -> Figure:
    """One run of every point, more of the best tenth, and a race of the best few, lest luck choose."""
    base = before | task("gemm", "double", shape) | {"threads": "1"}
    ladders = knobs.core_ladders(table.isa, "double", shape)
    compiled = {name: ladders[name] for name in knobs.KERNEL_KNOBS if name not in HELD[shape]}
    at_run_time = {name: values for name, values in ladders.items() if name not in knobs.KERNEL_KNOBS}
    kernels = pieces(f"kernels-{shape}", lambda: _distinct_kernels(table, _every(base, compiled)))
    points = [(each, timer) for kernel, timer in kernels for each in _every(kernel, at_run_time)]
    random.Random(0).shuffle(points)
    [reference] = _distinct_kernels(table, [base])

    def ranked(field: list[Point], looks: int) -> list[Point]:
        series: list[list[float]] = [[] for _ in range(looks)]
        for look, first in product(range(looks), range(0, len(field), _PIECE)):
            measure = partial(_screened, reference, field[first : first + _PIECE])
            series[look] += pieces(f"exhaustive-{shape}-{len(field)}-{look}-{first}", measure)
        ratios = list(map(median, zip(*series, strict=True)))
        return [field[index] for index in sorted(range(len(field)), key=ratios.__getitem__)]

    tenth = ranked(points, 1)[: len(points) // 10]
    finalists = [settings for settings, _ in ranked(tenth, _SECOND_LOOKS)[:_FINALISTS]]
    race = pieces(f"exhaustive-{shape}-race", lambda: retimed(table, finalists, _RACE_ROUNDS))
    screenings = len(points) + _SECOND_LOOKS * len(tenth)
    return {
        "settings": max(race, key=lambda each: each["speedup"])["settings"],
        "points": len(points),
        "runs": screenings + screenings // _BETWEEN_REFERENCES + _FINALISTS * _RACE_ROUNDS,
    }


def guided(pieces: Pieces, name: str, table: Table) -> dict[Shape, Figure]:
    """The core level of a default install, up to the largest size that is compared."""
    sizes = [shape for shape in read_shapes(DEFAULT_SIZES) if shape.is_square and shape <= max(HELD)]
    found = {}
    for step in levels.core(levels.Request(sizes, [], ["double"], DEFAULT_BUDGET), table, "double"):
        found[step.shape] = pieces(f"{name}-{step.shape}", partial(searched, table, step))
        table.put(Row(level="core", dtype="double", shape=step.shape, settings=found[step.shape]["settings"]))
    return found


def guided_against_exhaustive(pieces: Pieces) -> None:
    table = Table(machine=detect_hardware().to_json())
    model = winner = knobs.core_start(table.hardware, "double")
    installs = [guided(pieces, f"guided-{index}", Table(machine=table.machine)) for index in range(_INSTALLS)]
    results, controls, starts = [], [], []
    for shape in HELD:
        whole = exhaustive(pieces, table, shape, winner)
        found, winner = [install[shape] for install in installs], whole["settings"]
        field = [winner | each for each in ({}, {}, model, *(search["settings"] for search in found))]
        _, control, start, *gains = pieces(f"retimed-{shape}", partial(retimed, table, field, 41))
        results += gains
        controls.append(control)
        starts.append(start)
        print(f"{shape}: all {whole['points']} points, {whole['runs']} runs: {describe_settings(winner)}")
        for search, gain in zip(found, gains, strict=True):
            print(
                f"  guided, {search['points']} points, {search['runs']} runs: "
                f"{describe_gain(gain['speedup'], gain['interval'])}, {describe_settings(search['settings'])}"
            )
        print(f"  mean {mean_of(gains)}; the model {mean_of([start])}; control {mean_of([control])}")
    print(
        f"guided: {mean_of(results)} of exhaustive; the model {mean_of(starts)}; control {mean_of(controls)}"
    )

"""The tables for one compiler at one size. Each function prints, and gives the targets that were missed."""

from collections.abc import Mapping

from benchmarks.kernel_times import Speed, Times, gains_of, mean_speed, median_speed
from benchmarks.loop_kernels.catalogue import PRODUCTS, twin_of
from benchmarks.loop_kernels.recipes import FLAG_SETS
from benchmarks.real_programs.workspace import print_table

Column = dict[str, list[float]]  # Each kernel's gains, round by round.

OVER_COMPILER, OVER_RELEASE, OVER_POLLY, OVER_TWIN = (
    "Over -O2",
    "Over release",
    "Over Polly",
    "Gain over twin's",
)
# By column: the least geometric mean, and the least for any one kernel.
C_MEANS, C_FLOORS = {OVER_RELEASE: 1.35, OVER_POLLY: 1.3}, {OVER_POLLY: 0.9}
CXX_MEANS = {OVER_COMPILER: 3.0, OVER_TWIN: 0.9}
FLAGS_FLOOR = 0.9
_PEERS = {OVER_COMPILER: "plain", OVER_RELEASE: "released", OVER_POLLY: "polly"}


def report_c(title: str, results: dict[str, Times]) -> list[str]:
    columns = _over_peers(results) | _control(results)
    return _report(f"{title}, C", columns, C_MEANS, C_FLOORS)


def report_cxx(title: str, results: dict[str, Times], in_c: dict[str, Times]) -> list[str]:
    columns, of_twins = _over_peers(results), _column(in_c, "now", "plain")
    columns[OVER_TWIN] = {
        name: [ours - theirs for ours, theirs in zip(gains, of_twins[twin_of(name)], strict=True)]
        for name, gains in columns[OVER_COMPILER].items()
        if twin_of(name) in of_twins
    }
    return _report(f"{title}, C++", columns | _control(results), CXX_MEANS, {})


def report_products(title: str, results: dict[str, Times]) -> list[str]:
    missed = []
    for name, gains in _column(results, "product-now", "product-plain").items():
        _, level, least = PRODUCTS[name]
        columns = {f"Over {level}": {name: gains}} | _control({name: results[name]})
        missed += _report(f"{title}, product", columns, {}, {f"Over {level}": least})
    return missed


def report_flags(title: str, results: dict[str, Times], is_gcc: bool) -> list[str]:
    columns = {name: _column(results, name, "now") for name in FLAG_SETS}
    if not any(columns.values()):
        return []
    # gcc fuses products late and unevenly, so that case has a figure and no target.
    floors = {name: FLAGS_FLOOR for name in FLAG_SETS if not (is_gcc and name == "native")}
    return _report(f"{title}, over ctcc -O2", columns | _control(results), {}, floors)


def _column(results: dict[str, Times], build: str, reference: str) -> Column:
    return {
        name: gains_of(times, build, reference)
        for name, times in results.items()
        if build in times and reference in times
    }


def _over_peers(results: dict[str, Times]) -> dict[str, Column]:
    return {heading: _column(results, "now", peer) for heading, peer in _PEERS.items()}


def _control(results: dict[str, Times]) -> dict[str, Column]:
    return {"Control": _column(results, "control", "now")}


def _report(
    title: str, columns: dict[str, Column], least_means: Mapping[str, float], floors: Mapping[str, float]
) -> list[str]:
    columns = {heading: column for heading, column in columns.items() if column}
    names = list(columns.get("Control", ()))
    if not names:
        return []
    speeds = {heading: {name: median_speed(each[name]) for name in each} for heading, each in columns.items()}
    means = {heading: mean_speed(list(column.values())) for heading, column in columns.items()}
    rows = [[name, *(_cell(column.get(name)) for column in speeds.values())] for name in names]
    if len(names) > 1:
        rows.append(["**geometric mean**", *map(_cell, means.values())])
    print_table([title, *columns], rows)
    judged = [(heading, "the mean", mean, least_means.get(heading, 0)) for heading, mean in means.items()]
    judged += [
        (heading, name, speed, floors.get(heading, 0))
        for heading, column in speeds.items()
        for name, speed in column.items()
    ]
    return [
        f"{title}: {heading}: {subject} has {_cell(speed)}, and the target is {least:g}"
        for heading, subject, speed, least in judged
        if speed[0] < least
    ]


def _cell(speed: Speed | None) -> str:
    if not speed:
        return "–"
    return ("{:.2f} ({:.2f}–{:.2f})" if len(speed) > 1 else "{:.2f}").format(*speed)

"""A study of the kernels, for a terminal and as one HTML page."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from ctcc.report.html import RatioAxis, render
from ctcc.report.tables import text_table
from ctcc.report.terminal import describe_gain
from ctcc.tuners.study.results import Speedup, StudyRow, Timing

HEADING = (
    f"{'kernel':<21}{'variant':<8}{'real':<7}{'threads':>7}{'-O2':>19}"
    f"  {'predicted':<19}{'explored':<19}{'scaling':<19}control  flags from"
)
_BAR_WIDTH = 30
_ROOFLINE_COLUMNS = {
    "intensity": "flop/byte",
    "o2_gflops": "-O2 GFLOPS",
    "gflops": "best",
    "memory_roof": "memory roof",
    "cache_roof": "cache roof",
}
BUILDS = ("o2", "predicted", "explored")


def describe_row(row: StudyRow) -> str:
    speed = f"{row.o2.rate:.3g} {row.unit}" if row.o2.rate else f"{row.o2.seconds * 1e3:.3g} ms"
    gains = "".join(f"{_gain(each):<19}" for each in (row.predicted, row.explored, row.scaling))
    return (
        f"{row.kernel:<21}{row.variant:<8}{row.precision:<7}{row.threads or 'GPU':>7}{speed:>19}"
        f"  {gains}{row.control:>6.2f}×  {row.source}"
    )


def _gain(gain: Speedup | Timing | None) -> str:
    return f"{gain.speedup:.2f}× {gain.interval[0]:.2f}–{gain.interval[1]:.2f}" if gain else "-"


def describe_study(summary: dict[str, Any]) -> str:
    """What follows the rows."""
    lines = [*_means(summary["means"]), *_scaling(summary["means"]), *_placement(summary["study"])]
    for roofline in summary["rooflines"]:
        lines += _roofline(roofline)
    if summary["remaining"] or summary["interrupted"]:
        lines += [
            "",
            f"Unfinished; programs left: {summary['remaining']}. The same command goes on from here.",
        ]
    return "\n".join(lines)


def _means(means: list[dict[str, Any]]) -> Iterator[str]:
    for mean in means:
        ratios = "".join(
            f"{f'{mean[name]:.2f}×' if mean[name] else '-':<19}"
            for name in ("predicted", "explored", "scaling")
        )
        yield (
            f"{'geometric mean':<21}{mean['variant']:<8}{mean['precision']:<7}{mean['threads'] or 'GPU':>7}"
            f"{'':>21}{ratios}{mean['control']:>6.2f}×"
        )
    if means:
        yield "Gains are over -O2, and scaling is that of -O2 over the fewest threads, with 95% intervals."


def _scaling(means: list[dict[str, Any]]) -> Iterator[str]:
    if not (best := max((mean["scaling"] or 0 for mean in means), default=0)):
        return
    yield "\nScaling at -O2, geometric mean"
    for mean in means:
        if mean["variant"] not in ("serial", "cuda"):
            ratio = mean["scaling"] or 1
            bar = "#" * round(_BAR_WIDTH * ratio / max(best, 1))
            yield f"  {mean['variant']:<8}{mean['precision']:<7}{mean['threads']:>4}  {bar} {ratio:.2f}×"


def _placement(rows: list[dict[str, Any]]) -> Iterator[str]:
    if placed := [row for row in rows if row["first_touch"]]:
        yield "\nParallel first touch over serial initialisation, at -O2"
    for row in placed:
        gain = describe_gain(**row["first_touch"])
        yield f"  {row['kernel']:<19}{row['variant']:<8}{row['precision']:<7}{gain}"


def _roofline(roofline: dict[str, Any]) -> Iterator[str]:
    threads = f"{roofline['threads']} thread{'s' * (roofline['threads'] > 1)}"
    yield (
        f"\nRoofline for {roofline['precision']}, {threads}: peak {roofline['gflops']:.0f} GFLOPS, "
        f"first-level cache {roofline['cache_gbps']:.0f} GB/s, memory {roofline['memory_gbps']:.1f} GB/s"
    )
    rows = [
        [each["kernel"], "{variant} on {threads}, {build}".format(**each)]
        + [f"{each[name]:.3g}" for name in _ROOFLINE_COLUMNS]
        for each in roofline["kernels"]
    ]
    yield text_table(["kernel", "best run", *_ROOFLINE_COLUMNS.values()], rows, words=2)


def render_study(summary: dict[str, Any]) -> str:
    panels: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in summary["study"]:
        if row["threads"] and row["unit"]:
            panels.setdefault((row["kernel"], row["precision"]), []).append(row)
    scaling = [_scaling_panel(rows) for rows in panels.values()]
    rooflines = [_roofline_axes(roofline) for roofline in summary["rooflines"]]
    return render("study", study=summary, builds=BUILDS, panels=scaling, rooflines=rooflines)


def _scaling_panel(rows: list[dict[str, Any]]) -> dict[str, Any]:
    counts = sorted({row["threads"] for row in rows})
    fastest = max(row[build]["rate"] for row in rows for build in BUILDS if row[build])
    # Half of the top is a tick too, so both are round.
    step = 2 * 10.0 ** math.floor(math.log10(fastest / 2))
    across = RatioAxis(counts[0] / 1.15, counts[-1] * 1.15)
    return {"rows": rows, "counts": counts, "across": across, "top": step * math.ceil(fastest / step)}


def _roofline_axes(roofline: dict[str, Any]) -> dict[str, Any]:
    points, peak = roofline["kernels"], roofline["gflops"]
    ridges = [peak / roofline["cache_gbps"], peak / roofline["memory_gbps"]]
    across, across_ticks = _decades([*ridges, *(point["intensity"] for point in points)])
    lowest_roof = across.low * roofline["memory_gbps"]
    up, up_ticks = _decades([peak * 1.3, lowest_roof, *(point["o2_gflops"] for point in points)])
    return roofline | {"across": across, "up": up, "across_ticks": across_ticks, "up_ticks": up_ticks}


def _decades(values: Iterable[float]) -> tuple[RatioAxis, list[float]]:
    shown = list(values)
    axis = RatioAxis(min(shown) / 1.6, max(shown) * 1.6)
    powers = range(math.ceil(math.log10(axis.low)), math.floor(math.log10(axis.high)) + 1)
    return axis, [10.0**power for power in powers]

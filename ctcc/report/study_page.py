"""A study of the kernels as one HTML page that needs no script and no other file."""

import math
from collections.abc import Iterable
from typing import Any

from ctcc.report.html import RatioAxis, templates

BUILDS = ("o2", "predicted", "explored")


def render_study(summary: dict[str, Any]) -> str:
    panels: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for row in summary["study"]:
        if row["threads"] and row["unit"]:
            panels.setdefault((row["kernel"], row["precision"]), []).append(row)
    return (
        templates()
        .get_template("study.html.jinja")
        .render(
            study=summary,
            builds=BUILDS,
            panels=[_scaling_panel(rows) for rows in panels.values()],
            rooflines=[_roofline_axes(roofline) for roofline in summary["rooflines"]],
        )
    )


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

"""An OpenMP trace's summary, for a terminal and as one HTML page with a timeline."""

import shlex
from itertools import groupby
from typing import Any

from ctcc.report.html import render
from ctcc.report.redaction import Redactor
from ctcc.report.tables import text_table

# Stacked from the bottom. What is left of a column is idle time.
BANDS = {
    "serial": ("serial",),
    "parallel": ("work", "task"),
    "barrier": ("barrier", "taskwait"),
    "lock": ("lock",),
    "runtime": ("fork and join",),
}
_MEASURES = {"balance": "load_balance", "efficiency": "parallel_efficiency"}
_ROW_STEPS = 20
_MOST_LISTED_THREADS = 16
_MOST_LISTED_REGIONS = 8


def describe_trace(trace: dict[str, Any]) -> str:
    elapsed = trace["elapsed"]
    threads = [
        [each["number"], "-" if each["cpu"] is None else each["cpu"]]
        + [f"{share:.0%}" for share in _band_shares(each, elapsed)]
        for each in trace["threads"]
    ]
    sockets = [
        [each["socket"], each["threads"], f"{each['mean_useful']:.3g} s", *_measures(each)]
        for each in trace["sockets"]
    ]
    regions = [
        [each["name"], f"{each['elapsed'] / elapsed:.0%}", each["calls"], *_measures(each)]
        for each in trace["regions"]
    ]
    parts = [
        f"Parallel efficiency {trace['parallel_efficiency']:.0%} = load balance {trace['load_balance']:.0%} "
        f"× synchronisation {trace['synchronisation_efficiency']:.0%}\n{_extent(trace)}",
        _listed(["Thread", "CPU", *BANDS, "idle"], threads, _MOST_LISTED_THREADS),
        text_table(["Socket", "threads", "mean useful", *_MEASURES], sockets) if len(sockets) > 1 else "",
        _listed(["Parallel region", "time", "calls", *_MEASURES], regions, _MOST_LISTED_REGIONS)
        if regions
        else "",
        "\n".join([*trace["notes"], f"Open {trace['trace']} in Perfetto for every span."]),
    ]
    return "\n\n".join(filter(None, parts))


def render_trace(trace: dict[str, Any], timeline: list[dict[str, list[float]]]) -> str:
    return render(
        "trace",
        trace=trace,
        command=shlex.join(Redactor().words(trace["command"])),
        extent=_extent(trace),
        bands=BANDS,
        rows=[_outlines(shares) for shares in timeline],
        columns=len(timeline[0]["idle"]),
        steps=_ROW_STEPS,
        shares=[_band_shares(thread, trace["elapsed"]) for thread in trace["threads"]],
    )


def _extent(trace: dict[str, Any]) -> str:
    count, tasks = len(trace["threads"]), f", {trace['tasks']:,} tasks" if trace["tasks"] else ""
    return (
        f"{count} thread{'s' * (count > 1)}{tasks}, {trace['elapsed']:.3g} s, "
        f"{trace['serial_share']:.0%} of it outside parallel regions."
    )


def _band_shares(thread: dict[str, Any], elapsed: float) -> list[float]:
    return [
        sum(thread["seconds"][state] for state in states) / elapsed for states in (*BANDS.values(), ["idle"])
    ]


def _measures(part: dict[str, Any]) -> list[str]:
    return [f"{part[name]:.0%}" for name in _MEASURES.values()]


def _listed(headings: list[str], rows: list[list[Any]], most: int) -> str:
    more = f"\nand {len(rows) - most} more, in --json and --report" if len(rows) > most else ""
    return text_table(headings, rows[:most]) + more


def _outlines(shares: dict[str, list[float]]) -> list[tuple[str, str]]:
    """Each band as an SVG path that covers those below it too, in the order to paint them."""
    outlines, below = [], [0.0] * len(shares["idle"])
    for band, states in BANDS.items():
        below = [sum(column) for column in zip(below, *(shares[state] for state in states), strict=True)]
        runs = groupby(round(_ROW_STEPS * (1 - share)) for share in below)
        steps = "".join(f"V{top}h{len(list(run))}" for top, run in runs)
        outlines.append((band, f"M0 {_ROW_STEPS}{steps}V{_ROW_STEPS}z"))
    return outlines[::-1]

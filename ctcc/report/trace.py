"""An OpenMP trace's summary, for a terminal and as one HTML page with a timeline."""

import shlex
from itertools import groupby
from typing import Any

from ctcc.report.html import templates
from ctcc.report.redaction import Redactor

# Stacked from the bottom. What is left of a column is idle time.
BANDS = {
    "serial": ("serial",),
    "parallel": ("work", "task"),
    "barrier": ("barrier", "taskwait"),
    "lock": ("lock",),
    "runtime": ("fork and join",),
}
_ROW_STEPS = 20
_MOST_LISTED_THREADS = 16
_MOST_LISTED_REGIONS = 8


def describe_trace(trace: dict[str, Any]) -> str:
    threads = trace["threads"]
    lines = [
        f"Parallel efficiency {trace['parallel_efficiency']:.0%} = load balance {trace['load_balance']:.0%} "
        f"× synchronisation {trace['synchronisation_efficiency']:.0%}",
        _extent(trace),
        "",
        "Thread  CPU" + "".join(f"{band:>10}" for band in (*BANDS, "idle")),
    ]
    for thread in threads[:_MOST_LISTED_THREADS]:
        shares = "".join(f"{share:>10.0%}" for share in _band_shares(thread, trace["elapsed"]))
        lines.append(f"{thread['number']:>6} {'-' if thread['cpu'] is None else thread['cpu']:>4}{shares}")
    lines += _and_more(threads, _MOST_LISTED_THREADS)
    if len(trace["sockets"]) > 1:
        lines += ["", "Socket  threads  mean useful  balance  efficiency"]
        lines += [
            f"{each['socket']:>6}{each['threads']:>9}{each['mean_useful']:>11.3g} s"
            f"{each['load_balance']:>9.0%}{each['parallel_efficiency']:>12.0%}"
            for each in trace["sockets"]
        ]
    lines += ["", "  Time    calls  balance  efficiency  parallel region"] if trace["regions"] else []
    lines += [
        f"{each['elapsed'] / trace['elapsed']:>6.0%}{each['calls']:>9}{each['load_balance']:>9.0%}"
        f"{each['parallel_efficiency']:>12.0%}  {each['name']}"
        for each in trace["regions"][:_MOST_LISTED_REGIONS]
    ]
    lines += _and_more(trace["regions"], _MOST_LISTED_REGIONS)
    return "\n".join([*lines, "", *trace["notes"], f"Open {trace['trace']} in Perfetto for every span."])


def render_trace(trace: dict[str, Any], timeline: list[dict[str, list[float]]]) -> str:
    page = templates().get_template("trace.html.jinja")
    return page.render(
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


def _and_more(items: list[Any], listed: int) -> list[str]:
    return [f"and {len(items) - listed} more, in --json and --report"] if len(items) > listed else []


def _outlines(shares: dict[str, list[float]]) -> list[tuple[str, str]]:
    """Each band as an SVG path that covers those below it too, in the order to paint them."""
    outlines, below = [], [0.0] * len(shares["idle"])
    for band, states in BANDS.items():
        below = [sum(column) for column in zip(below, *(shares[state] for state in states), strict=True)]
        runs = groupby(round(_ROW_STEPS * (1 - share)) for share in below)
        steps = "".join(f"V{top}h{len(list(run))}" for top, run in runs)
        outlines.append((band, f"M0 {_ROW_STEPS}{steps}V{_ROW_STEPS}z"))
    return outlines[::-1]

"""A study of the kernels, for a terminal."""

from collections.abc import Iterator
from typing import Any

from ctcc.report.terminal import describe_gain
from ctcc.tuners.study.results import Gain, Row, Timing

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


def describe_row(row: Row) -> str:
    speed = f"{row.o2.rate:.3g} {row.unit}" if row.o2.rate else f"{row.o2.seconds * 1e3:.3g} ms"
    gains = "".join(f"{_gain(each):<19}" for each in (row.predicted, row.explored, row.scaling))
    return (
        f"{row.kernel:<21}{row.variant:<8}{row.precision:<7}{row.threads or 'GPU':>7}{speed:>19}"
        f"  {gains}{row.control:>6.2f}×  {row.source}"
    )


def _gain(gain: Gain | Timing | None) -> str:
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
    yield f"  {'kernel':<19}{''.join(f'{title:>12}' for title in _ROOFLINE_COLUMNS.values())}  best run"
    for point in roofline["kernels"]:
        figures = "".join(f"{point[name]:>12.3g}" for name in _ROOFLINE_COLUMNS)
        yield f"  {point['kernel']:<19}{figures}  {point['variant']} on {point['threads']}, {point['build']}"

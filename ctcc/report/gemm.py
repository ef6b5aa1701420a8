"""GEMM's tables and its comparison with OpenBLAS, for a terminal and as a page."""

from itertools import groupby
from typing import Any

from ctcc.report.html import render
from ctcc.report.terminal import describe_gain, describe_settings
from ctcc.tuners.gemm.table import Row


def describe_row(row: Row, is_new: bool) -> str:
    settings = {
        name: value
        for name, value in row.settings.items()
        if not (name.startswith("weight") and value == "0")
    }
    trials = f"{row.trials:>3} trial{'s' * (row.trials != 1)},"
    effort = f"{trials:<12}{row.speedup:.2f}×" if is_new else "installed before"
    size = f"{row.shape}" + (f" on {row.ranks}" if row.level == "summa" else "")
    what = f"{row.level:<9}{row.dtype:<7}{size:>14}"
    return f"{what}{row.gflops:>8.1f} GFLOPS  {effort:<17}  {describe_settings(settings)}"


def describe_result(result: dict[str, Any]) -> str:
    return (
        f"{_kind(result):<19}{result['shape']:>12}{result['gflops']:>8.1f} GFLOPS  "
        f"{describe_gain(result['speedup'], result['interval'])} of {result['reference']}, "
        f"which ran at {result['reference_gflops']:.1f}"
    )


def render_bench(summary: dict[str, Any]) -> str:
    panels = [(kind, list(results)) for kind, results in groupby(summary["results"], _kind)]
    fastest = max(max(each["gflops"], each["reference_gflops"]) for each in summary["results"])
    return render("gemm", bench=summary, panels=panels, fastest=fastest)


def _kind(result: dict[str, Any]) -> str:
    return f"{result['dtype']}, {result['threads']} thread{'s' * (result['threads'] > 1)}"

"""A search's result, for a terminal."""

import shlex
from collections.abc import Sequence
from statistics import median

from ctcc.searching.summary import Summary
from ctcc.toolchains.knobs import Settings
from ctcc.toolchains.retired import retired_in

# Of an interval's ends. With wider ones, a typical gain cannot be confirmed.
_NOISY = 1.15


def describe_settings(settings: Settings) -> str:
    return " ".join(value if name == "compiler" else f"{name}={value}" for name, value in settings.items())


def describe_gain(speedup: float, interval: Sequence[float]) -> str:
    return f"{speedup:.2f}× (95% interval {interval[0]:.2f}–{interval[1]:.2f})"


def describe_search(summary: Summary) -> str:
    baseline = shlex.join(summary["baseline"])
    tried = "settings" if "tuner" in summary else "builds"
    counts = f"{summary['trials']} {tried} tried, {summary['rejected']} rejected for wrong output."
    kept = f", at {summary['output']}" if summary["output"] else ""
    if not summary["confirmed"]:
        verdict = "Interrupted" if summary["interrupted"] else "Nothing beat the baseline"
        if before := summary.get("without_search"):
            baseline = f"what you get without this search, {describe_settings(before['settings'])}"
        remarks = [*describe_extras(summary), *_about_noise(summary)]
        return "\n".join([f"{verdict}. {counts}", f"Kept{kept}: {baseline}", *remarks])
    if summary["objective"] == "size":
        lines = [f"Confirmed: {summary['speedup']:.2f}× smaller than {baseline}"]
    else:
        lines = [
            f"Confirmed speed-up: {describe_gain(summary['speedup'], summary['interval'])} over {baseline}"
            + (", in CPU time" if summary.get("clock") == "cpu" else "")
        ]
    lines += _over_incumbent(summary)
    if len(summary["workload_speedups"]) > 1:
        each = zip(summary["workloads"], summary["workload_speedups"], strict=True)
        lines += [f"  {speedup:.2f}×  {workload}" for workload, speedup in each]
    lines += [counts, f"Winner{kept}: {describe_settings(summary['best'])}"]
    lines += [f"  {each['speedup']:.2f}× from {' '.join(each['flags'])}" for each in summary["contributions"]]
    lines += [*summary.get("cautions", ()), *describe_extras(summary)]
    if retired := retired_in(summary["best"]):
        lines.append(f"ctcc no longer has {' '.join(retired)}, which can give wrong results. Search again.")
    first = ", once the patch from --emit-patch is applied" if summary["patch"] else ""
    how = "To build with the lock" if "project" in summary else f"To build it without ctcc{first}"
    how = "To run it without ctcc" if "tuner" in summary else how
    lines += [f"{how}:", *(f"  {line}" for line in summary["reproduce"])]
    return "\n".join(lines)


def describe_extras(summary: Summary) -> list[str]:
    """What the memory knobs cost, and what a portable winner forgoes."""
    lines = []
    if peak := summary.get("peak_memory"):
        lines.append(f"Peak memory: {peak['winner'] >> 20} MiB, against {peak['baseline'] >> 20} MiB before.")
    if allocator := summary["best"].get("allocator"):
        lines.append(f"It needs {allocator}'s shared library wherever it runs.")
    if native := summary.get("native"):
        figure = describe_gain(native["speedup"], native["interval"])
        lines.append(f"CTCC_TARGET=native adds {figure}, for a program that needs this machine's CPU.")
    return lines


def _over_incumbent(summary: Summary) -> list[str]:
    if not (before := summary.get("without_search")):
        return []
    if not (gain := before["gain"]):
        return ["You get that without this search too, and nothing beat it."]
    figure = describe_gain(gain["speedup"], gain["interval"])
    return [
        f"That is {figure} over what you get without this search, {describe_settings(before['settings'])}"
    ]


def _about_noise(summary: Summary) -> list[str]:
    widths = [interval[1] / interval[0] for each in summary["candidates"] if (interval := each["interval"])]
    has_the_option = "tuner" not in summary and not (summary["metric"] or summary.get("clock"))
    if has_the_option and widths and median(widths) > _NOISY:
        return ["The timings were noisy. If others use this machine, try --clock cpu."]
    return []

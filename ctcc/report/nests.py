"""What a search of loop nests prints."""

from ctcc.report.terminal import describe_gain
from ctcc.tuners.nests.explore import NestResult, NestSummary
from ctcc.tuners.nests.search import Speedup

_NONE = "No loop nest here can be searched. `ctcc --explain` with the same command says why."
_ALONE = "Each figure is for that nest alone, on made-up data, over your flags. The whole program gains less."


def describe_nests(summary: NestSummary) -> str:
    lines = [line for each in summary.nests for line in _of_nest(each)]
    lines = lines or [_NONE] * (not summary.interrupted)
    lines += [_ALONE] * any(each.schedule for each in summary.nests)
    lines += [*summary.notes, *["Interrupted. The other nests keep what they had."] * summary.interrupted]
    kept = " Later compiles use the winners." * any(each.trials for each in summary.nests)
    return "\n".join([*lines, f"Wrote {', '.join(summary.outputs)}.{kept}"])


def _of_nest(nest: NestResult) -> list[str]:
    place = f"{nest.file}:{nest.line} in {nest.function}()"
    wrong = [f"{'':10}Rejected, since its results on the made-up data differ: {name}" for name in nest.wrong]
    if not nest.schedule:
        return [f"{'Left':<10}{place}: {nest.reason}", *wrong]
    tried = f"The best of {nest.trials} tried:"
    return [f"{'Nest':<10}{place}: {nest.schedule}. {tried}", *map(_at_size, nest.speedups), *wrong]


def _at_size(found: Speedup) -> str:
    size = f"loops of about {found.length:,}" if found.length else "the source's size"
    figure = describe_gain(found.speedup, found.interval) if found.interval else "your loop runs"
    return f"{'':10}{size}: {figure}"

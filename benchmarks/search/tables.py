"""The results, as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, geometric_mean

import numpy

from benchmarks.real_programs.workspace import print_table
from benchmarks.search.fixed import BUILDS, USUAL_BEST, Choosing, best_on, mean_speedup
from benchmarks.search.methods import FULL_BUDGETS, Method, Searched
from benchmarks.search.retiming import Score
from benchmarks.search.workspace import BASELINE
from ctcc.tuners.kernels import Kernel

BEST_OF_TEN, FIXED_FLAGS, BEST_FIXED = "best of ten", "fixed flags", "best single build"
_CTCC = ("ctcc", "ctcc-short", "ctcc-gcc")
_FEWEST_PROGRAMS = 12
_MOST_OWN_SHARE = 0.10
_LEAST_SPEEDUP = 1 / 1.02

# A method, what it is compared with, and the least ratio that is wanted.
_DENSE_TARGETS = (
    ("ctcc", BASELINE, 2.3),
    ("ctcc", BEST_OF_TEN, 1.1),
    ("ctcc-short", "ctcc", 0.9),
    (BEST_OF_TEN, BASELINE, None),
)
_TARGETS = (
    ("ctcc", BASELINE, None),
    ("ctcc", "opentuner", 1.3),
    ("ctcc", FIXED_FLAGS, 1.2),
    ("ctcc", BEST_FIXED, 1.2),
    ("ctcc", "random", 1.0),
    ("ctcc", "tpe", 1.0),
    ("ctcc-short", "random-short", 1.0),
    ("ctcc-short", "tpe-short", 1.0),
    ("ctcc-gcc", BASELINE, None),
    ("ctcc-gcc", "opentuner", None),
    ("ctcc-gcc", FIXED_FLAGS, None),
)


@dataclass
class Program:
    """All that was measured of one kernel. The keys are the names of methods."""

    kernel: Kernel
    searches: dict[str, Searched] = field(default_factory=dict)
    choosing: Choosing | None = None
    scores: dict[str, Score] = field(default_factory=dict)
    control: Score = field(default_factory=lambda: Score(1.0, (1.0, 1.0)))


def mean_and_interval(ratios: Sequence[float]) -> tuple[float, float, float]:
    """The geometric mean, and its 95% interval from resampling the programs."""
    samples = numpy.random.default_rng(0).choice(numpy.log(ratios), (10_000, len(ratios)))
    low, high = numpy.exp(numpy.percentile(samples.mean(axis=1), [2.5, 97.5]))
    return geometric_mean(ratios), float(low), float(high)


def print_results(programs: list[Program], methods: list[Method]) -> None:
    labels = {method.name: method.label for method in methods}
    held_out = all(each.kernel.held_out for each in programs)
    if not held_out or any(method.trials not in FULL_BUDGETS for method in methods):
        print(
            "The targets are for held-out programs at 50 and 10 trials, so these verdicts are only a guide.\n"
        )
    for each in programs:
        if failed := [label for name, label in labels.items() if name not in each.searches]:
            print(f"**Failed on {each.kernel.name}, and left out of the means: {', '.join(failed)}.**\n")
    _print_speedups(programs, labels)
    if dense := [each for each in programs if each.kernel.group == "dense"]:
        _print_ratios("Dense loop kernels", dense, _DENSE_TARGETS, labels)
    _print_ratios("All programs", programs, _TARGETS, labels)
    _print_checks(programs, labels)
    _print_costs(programs, methods)
    if choosings := [each.choosing for each in programs if each.choosing]:
        _print_fixed_builds(choosings)


def _print_speedups(programs: list[Program], labels: dict[str, str]) -> None:
    names = list(dict.fromkeys(name for each in programs for name in each.scores if name != BASELINE))
    rows = [
        [
            each.kernel.name,
            *(_cell(each.scores.get(name)) for name in names),
            f"{each.control.speedup:.3f}",
            best_on([each.choosing]) if each.choosing else "",
        ]
        for each in programs
    ]
    means = [f"{geometric_mean(_ratios(programs, name, BASELINE)):.2f}" for name in names]
    control = f"{geometric_mean(each.control.speedup for each in programs):.3f}"
    print(f"## Speed-up over `{BASELINE}`, timed again\n")
    print_table(
        ["Program", *(labels.get(name, name) for name in names), "control", "Which of ten"],
        [*rows, ["**geometric mean**", *means, control, ""]],
    )


def _print_ratios(
    title: str,
    programs: list[Program],
    targets: Sequence[tuple[str, str, float | None]],
    labels: dict[str, str],
) -> None:
    rows = []
    for name, other, target in targets:
        if ratios := _ratios(programs, name, other):
            mean, low, high = mean_and_interval(ratios)
            verdict = ""
            if target:
                # Level is not ahead.
                verdict = _verdict(mean > 1 if target == 1 else mean >= target)
                verdict += ", inside the interval" if low < target < high else ""
                verdict += ", too few programs" if len(ratios) < _FEWEST_PROGRAMS else ""
            compared = f"{labels.get(name, name)} over {labels.get(other, other)}"
            interval = f"{low:.2f}–{high:.2f}" if len(ratios) > 1 else ""
            rows.append([compared, len(ratios), f"{mean:.3f}", interval, target or "", verdict])
    print(f"## {title}\n")
    print_table(["Ratio", "Programs", "Geometric mean", "95% interval", "Target", "Verdict"], rows)


def _print_checks(programs: list[Program], labels: dict[str, str]) -> None:
    ours = [(each, name) for each in programs for name in _CTCC if name in each.searches]
    print("## Checks\n")
    if ours:
        worst, name = min(ours, key=lambda pair: pair[0].scores[pair[1]].speedup)
        print(
            f"- Worst result of ctcc: {_with_interval(worst.scores[name])},",
            f"{labels[name]} on {worst.kernel.name}.",
            f"Target: at most 2% slower; {_verdict(worst.scores[name].speedup >= _LEAST_SPEEDUP)}.",
        )
    wrong = [
        f"{labels.get(name, name)} on {each.kernel.name}"
        for each in programs
        for name, score in each.scores.items()
        if not score.same_output
    ]
    print(f"- Winners with wrong output, which score 1: {', '.join(wrong) or 'none'}; {_verdict(not wrong)}.")
    noisiest = max(programs, key=lambda each: abs(numpy.log(each.control.speedup)))
    print(
        f"- Control, `{BASELINE}` against a copy of itself, at its furthest from 1:",
        f"{_with_interval(noisiest.control)} on {noisiest.kernel.name}.\n",
    )


def _print_costs(programs: list[Program], methods: list[Method]) -> None:
    rows = []
    for method in methods:
        if searches := [each.searches[method.name] for each in programs if method.name in each.searches]:
            share = sum(each.own for each in searches) / sum(each.wall for each in searches)
            parts = ("wall", "building", "running", "own", "trials", "failed")
            means = [f"{fmean(getattr(each, part) for each in searches):.1f}" for part in parts]
            highest = max(each.own / each.wall for each in searches)
            verdict = _verdict(share < _MOST_OWN_SHARE) if method.name in _CTCC else ""
            rows.append([method.label, *means, f"{share:.1%}", f"{highest:.1%}", verdict])
    print("## Cost of one search\n")
    print("Means. Own work is wall time less building and running, start-up included.\n")
    seconds = ["Wall s", "Building s", "Running s", "Own s"]
    print_table(["Method", *seconds, "Trials", "Failed", "Own share", "Highest", "Under 10%"], rows)


def _print_fixed_builds(choosings: list[Choosing]) -> None:
    roles = {FIXED_FLAGS: USUAL_BEST, BEST_FIXED: best_on(choosings)}
    print("## The ten builds\n")
    print("From the runs that chose among them. One that fails or changes the output scores 1 there.\n")
    print_table(
        ["Build", "Command", "Geometric mean", "Disqualified", "Stands for"],
        (
            [
                name,
                f"`{command}`",
                f"{mean_speedup(name, choosings):.2f}",
                sum(name not in each.speedups for each in choosings),
                ", ".join(role for role, build in roles.items() if build == name),
            ]
            for name, command in BUILDS.items()
        ),
    )


def _ratios(programs: list[Program], name: str, other: str) -> list[float]:
    measured = (each.scores for each in programs if {name, other} <= each.scores.keys())
    return [scores[name].speedup / scores[other].speedup for scores in measured]


def _cell(score: Score | None) -> str:
    return "failed" if score is None else f"{score.speedup:.2f}" if score.same_output else "wrong output"


def _with_interval(score: Score) -> str:
    return f"{score.speedup:.3f} ({score.interval[0]:.3f}–{score.interval[1]:.3f})"


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"

"""How much of each program's run a plain compile rewrites, and why not the rest.

Loops and reasons come from a profile of the authors' gcc build with -g. The share in rewritten nests comes
from a profile of the build with CC=ctcc, and is smaller than their share before by what they gained.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from benchmarks.numerical.hot_loops import HotSpot, LoopFinder
from benchmarks.numerical.inputs import Use
from benchmarks.numerical.programs import PROGRAMS, title
from benchmarks.numerical.sampling import Site, sampled_shares
from benchmarks.numerical.trees import Compilers, Trees, plain_ctcc_build
from benchmarks.real_programs.recording import recorded_units, recorder
from benchmarks.real_programs.workspace import print_table

# With DWARF 5, addr2line 2.40 gives the lines of the first included file to the file that includes it.
_DEBUG = "-gdwarf-4"
_NEST_SYMBOL = "ctcc_nest_"
_LEAST_SHARE = 0.01
_MOST_REASONS = 15
_KEYWORDS = re.compile(
    r"`((for|while|do|if|switch|break|continue|goto|return|_Complex|long|float|double) ?)+`"
)


class Reach(msgspec.Struct):
    spots: list[tuple[HotSpot, float]]
    in_nests: float | None  # None if ctcc's build was not asked for


def measure(trees: Trees, with_build: bool) -> Reach:
    basis = (trees.version, trees.workload_basis(Use.TUNING))
    spots = trees.step("hot loops", basis, list[tuple[HotSpot, float]], lambda: _hot_spots(trees))
    if not with_build:
        return Reach(spots, None)
    shares = _profile(trees, plain_ctcc_build(trees, "gcc"))
    return Reach(spots, sum(share for site, share in shares.items() if site.symbol.startswith(_NEST_SYMBOL)))


def _hot_spots(trees: Trees) -> list[tuple[HotSpot, float]]:
    log = trees.place("gcc -g").with_name("commands")
    # One word each, since a Makefile may quote CC.
    cc, cxx = (
        trees.script(name, f'exec {recorder(name, trees.work)} {_DEBUG} "$@"') for name in ("gcc", "g++")
    )
    tree = trees.built("gcc -g", Compilers(cc, cxx, f"gfortran {_DEBUG}", {"COMMAND_LOG": str(log)}))
    finder = LoopFinder(tree, recorded_units(log), trees.environment(tree, Use.TUNING))
    return finder.hot_spots(_profile(trees, tree))


def _profile(trees: Trees, tree: Path) -> dict[Site, float]:
    return sampled_shares(trees.workload(Use.TUNING), tree, trees.environment(tree, Use.TUNING))


def report(results: Mapping[str, Reach]) -> None:
    design = {name: each for name, each in results.items() if not PROGRAMS[name].is_report_only}
    for name, each in design.items():
        print(f"{name}\n")
        rows = [_row(spot, share) for spot, share in each.spots if share >= _LEAST_SHARE]
        print_table(("Share", "Function", "Loop", "Schedule", "Reason"), rows)
    headings = ("Program", "In loops", "In loops that get a schedule", "In rewritten nests, with ctcc")
    print_table(headings, [_totals(name, each) for name, each in results.items()])
    _print_reasons("design", list(design.values()))
    _print_reasons("report-only", [each for name, each in results.items() if name not in design])


def _row(spot: HotSpot, share: float) -> list[str]:
    loop = f"{spot.file}:{spot.line}" if spot.file else ""
    return [f"{share:.1%}", f"`{spot.function}`", loop, spot.schedule or "", spot.reason or ""]


def _totals(name: str, reach: Reach) -> list[str]:
    return [
        title(name),
        "–" if PROGRAMS[name].is_fortran else f"{sum(share for spot, share in reach.spots if spot.file):.1%}",
        f"{sum(share for spot, share in reach.spots if spot.schedule):.1%}",
        "–" if reach.in_nests is None else f"{reach.in_nests:.1%}",
    ]


def _print_reasons(group: str, results: Sequence[Reach]) -> None:
    """Each program has the same weight."""
    behind = defaultdict[str, float](float)
    for each in results:
        for spot, share in each.spots:
            if spot.reason:
                behind[_without_code(spot.reason)] += share / len(results)
    if main := sorted(behind.items(), key=lambda item: -item[1])[:_MOST_REASONS]:
        rows = [(reason, f"{share:.1%}") for reason, share in main]
        print_table(("Reason", f"Mean share of the {group} programs' runs"), rows)


def _without_code(reason: str) -> str:
    """So that like reasons add up, and tell nothing of a report-only program's source."""
    return re.sub(r"`[^`]*`", lambda quoted: quoted[0] if _KEYWORDS.fullmatch(quoted[0]) else "…", reason)

"""Whole programs built with CC=ctcc and no lock, against their authors' builds with the same compiler."""

from collections.abc import Mapping, Sequence

from benchmarks.numerical.programs import PROGRAMS
from benchmarks.numerical.timing import Column, Rounds, Side, Timed, column, print_columns, time_sides
from benchmarks.numerical.trees import Trees, authors_build, control_build, plain_ctcc_build
from benchmarks.real_programs.speedups import speedup_of

GAIN, FEWEST_GAINING, FEWEST_REPORT_ONLY, SLOWER_BELOW = 1.2, 5, 2, 0.97


def measure(trees: Trees, families: Sequence[str], rounds: Rounds) -> Timed:
    sides = {}
    for family in families[:1] if trees.program.is_fortran else families:
        sides[family] = Side(authors_build(trees, family))
        sides[f"ctcc over {family}"] = Side(plain_ctcc_build(trees, family))
    sides["control"] = Side(control_build(trees, families[0]))
    return time_sides(trees, "times of plain compiles", sides, rounds)


def report(results: Mapping[str, Timed], families: Sequence[str]) -> list[str]:
    """Prints the table, and gives the targets that were missed."""
    columns = {f"ctcc over {family}": column(results, family, f"ctcc over {family}") for family in families}
    print_columns(list(results), columns | {"control": column(results, families[0], "control")})
    return [
        f"with {family}, {target}"
        for family in families
        for target in _missed(results, family, columns[f"ctcc over {family}"])
    ]


def _missed(results: Mapping[str, Timed], family: str, gains: Column) -> list[str]:
    gaining = [name for name, ratios in gains.items() if speedup_of(ratios).value >= GAIN]
    report_only = [name for name in gaining if PROGRAMS[name].is_report_only]
    slower = [name for name, ratios in gains.items() if speedup_of(ratios).high < SLOWER_BELOW]
    differing = [name for name in gains if not results[name].agree(family, f"ctcc over {family}")]
    targets = {
        f"identical output, but {', '.join(differing)}": not differing,
        f"{FEWEST_GAINING} programs gain {GAIN}×": len(gaining) >= FEWEST_GAINING,
        f"{FEWEST_REPORT_ONLY} report-only programs gain {GAIN}×": len(report_only) >= FEWEST_REPORT_ONLY,
        f"none loses 3%, but {', '.join(slower)}": not slower,
    }
    return [target for target, met in targets.items() if not met]

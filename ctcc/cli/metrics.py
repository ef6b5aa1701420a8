"""`ctcc metrics`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from ctcc.cli.options import AsJson, counted, valued
from ctcc.cli.output import prepare_to_write, show
from ctcc.errors import CtccError
from ctcc.learning.subsets.rough_sets import DEFAULT_BINS
from ctcc.learning.subsets.selection import ROUGH_SET, reduce_attributes, select_metrics
from ctcc.learning.subsets.tables.reading import read_table
from ctcc.report.subset import describe_subset, render_subset
from ctcc.saving import save_text

SelectionMethod = Literal["sfs", "sbs", "lr", "svd", "rough-set"]
DimensionRule = Literal["cumulative", "kaiser", "jolliffe", "scree"]


def metrics(
    path: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV or the output of perf stat -x.")],
    method: Annotated[SelectionMethod, typer.Option(case_sensitive=False, help="How to choose.")] = "sfs",
    size: Annotated[int | None, typer.Option(min=1, metavar="K", help="How many columns to choose.")] = None,
    rule: Annotated[
        DimensionRule, typer.Option(case_sensitive=False, help="The estimate of K to use without --size.")
    ] = "cumulative",
    decision: Annotated[str | None, valued("COLUMN", "What rough-set must decide. Never chosen.")] = None,
    bins: Annotated[int, counted("Into how many rough-set cuts numbers.", 2, 100)] = DEFAULT_BINS,
    ignore: Annotated[
        list[str] | None, valued("COLUMN", "Leave out a column, or all that match a *.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, if the table leaves doubt.")
    ] = None,
    report: Annotated[Path | None, valued("FILE.html", "Plot the spectrum and the cost.")] = None,
    as_json: AsJson = False,
) -> None:
    """Choose the few columns of TABLE that say most of what all of them say."""
    if method == ROUGH_SET and (decision is None or size):
        raise CtccError("--method rough-set needs --decision COLUMN, and takes no --size: it finds its own.")
    prepare_to_write([report], inputs=[path])
    table = read_table(path, decimal)
    target = None if decision is None else table.column(decision)
    left_out = {column.name for pattern in ignore or () for column in table.matching(pattern)}
    columns = [column for column in table.columns if column is not target and column.name not in left_out]
    table = replace(table, columns=columns)
    if target and method == ROUGH_SET:
        summary = reduce_attributes(table, target, bins)
    else:
        summary = select_metrics(table, method, size, rule)
    if report:
        save_text(report, render_subset(summary))
    show(summary, describe_subset, as_json)

"""`ctcc metrics`."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ctcc.cli.options import AsJson, print_json
from ctcc.cli.saving import prepare_to_write
from ctcc.errors import CtccError
from ctcc.learning.subsets.rough_sets import DEFAULT_BINS
from ctcc.learning.subsets.selection import ROUGH_SET, reduce_attributes, select_metrics
from ctcc.learning.subsets.tables.reading import read_table
from ctcc.report.subset_text import describe_subset
from ctcc.saving import save_text


class Method(str, Enum):
    FORWARD = "sfs"
    BACKWARD = "sbs"
    PLUS_L_TAKE_AWAY_R = "lr"
    SVD = "svd"
    REDUCT = ROUGH_SET


class Rule(str, Enum):
    CUMULATIVE = "cumulative"
    KAISER = "kaiser"
    JOLLIFFE = "jolliffe"
    SCREE = "scree"


class Mark(str, Enum):
    POINT = "."
    COMMA = ","


def metrics(
    path: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, TSV or the output of perf stat -x.")],
    method: Annotated[Method, typer.Option(case_sensitive=False, help="How to choose.")] = Method.FORWARD,
    size: Annotated[int | None, typer.Option(min=1, metavar="K", help="How many columns to choose.")] = None,
    rule: Annotated[
        Rule, typer.Option(case_sensitive=False, help="The estimate of K to use without --size.")
    ] = Rule.CUMULATIVE,
    decision: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What rough-set must decide. Never chosen.")
    ] = None,
    bins: Annotated[
        int, typer.Option(min=2, max=100, metavar="N", help="Into how many rough-set cuts numbers.")
    ] = DEFAULT_BINS,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave out a column, or all that match a *.")
    ] = None,
    decimal: Annotated[Mark | None, typer.Option(help="The decimal mark, if the table leaves doubt.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Plot the spectrum and the cost.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Choose the few columns of TABLE that say most of what all of them say."""
    if method is Method.REDUCT and (decision is None or size):
        raise CtccError("--method rough-set needs --decision COLUMN, and takes no --size: it finds its own.")
    prepare_to_write([report], inputs=[path])
    table = read_table(path, decimal.value if decimal else None)
    target = None if decision is None else table.column(decision)
    left_out = {column.name for pattern in ignore or () for column in table.matching(pattern)}
    columns = [column for column in table.columns if column is not target and column.name not in left_out]
    table = replace(table, columns=columns)
    if target and method is Method.REDUCT:
        summary = reduce_attributes(table, target, bins)
    else:
        summary = select_metrics(table, method.value, size, rule.value)
    if report:
        from ctcc.report.subset_page import render_subset

        save_text(report, render_subset(summary))
    if as_json:
        print_json(summary)
    else:
        print(describe_subset(summary))

"""`ctcc --explore`."""

import os
import re
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ctcc.atomic import write_atomically
from ctcc.cli.options import INTERRUPTED_STATUS, AsJson, CompilerArguments, print_json
from ctcc.errors import CtccError
from ctcc.report.terminal import Progress, describe_search

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


class Objective(str, Enum):
    time = "time"
    size = "size"


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?([smh]?)", str(text).strip().lower())
    if not found or not float(found[1]):
        raise typer.BadParameter(f"{text!r} is not a length of time. Write it as 90s, 5m or 1h.")
    return float(found[1]) * _SECONDS[found[2]]


# The signature is the list of options, which is how typer wants it.
def explore(
    context: typer.Context,
    arguments: CompilerArguments,
    trials: Annotated[
        int | None, typer.Option("--explore", metavar="N", min=1, help="Try at most N builds.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option("--time", parser=duration, metavar="TIME", help="Search for about this long: 90s, 5m."),
    ] = None,
    run: Annotated[
        list[str] | None,
        typer.Option(metavar="'CMD {}'", help="A shell command to time; {} is the program. Repeatable."),
    ] = None,
    output: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A file that the program writes, to compare. Repeatable."),
    ] = None,
    check: Annotated[
        str | None,
        typer.Option(
            metavar="CMD", help="Judge each run by this shell command, whose input is the run's output."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="Output that is not compared. Repeatable.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Use the time that the program prints, not the clock.")
    ] = None,
    higher_is_better: Annotated[
        bool, typer.Option("--higher-is-better", help="The metric is a rate.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="REL", help="Allow FMA and fast maths; compare numbers to this precision."),
    ] = None,
    objective: Annotated[Objective, typer.Option(help="What to make smaller.")] = Objective.time,
    timeout: Annotated[
        float, typer.Option(parser=duration, metavar="TIME", help="The limit for one run of the baseline.")
    ] = 60,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report.")] = None,
    emit_patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the winner's loop directives as a diff.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """As `ctcc --explore N [OPTIONS] ARGS`: find the fastest build that gives the same output."""
    # These bring in numpy, which the other verbs can do without.
    from ctcc.report.html import render_report
    from ctcc.store.searches import save_search
    from ctcc.tuners import file
    from ctcc.tuners.file_request import Workloads, read_sources
    from ctcc.tuning.subject import Rules

    if trials is None and seconds is None:
        raise CtccError("A search needs a budget. Give --explore N for N builds, or --time 5m.")
    if higher_is_better and not metric:
        raise CtccError("--higher-is-better describes a --metric. Give one, or drop it.")
    rules = Rules(check, tuple(ignore or ()), metric, higher_is_better, tolerance, objective.value, timeout)
    workloads = Workloads(tuple(run or ()), tuple(output or ()), rules)
    sources = read_sources(context.obj, arguments)
    for path in filter(None, (report, emit_patch)):
        sources.require_writable(path)
    summary = file.explore(sources, workloads, file.Budget(trials, seconds), Progress(trials))
    save_search(summary)
    if report:
        write_atomically(report, render_report(summary).encode(errors="replace"))
    if emit_patch:
        write_atomically(emit_patch, os.fsencode(summary["patch"]))
        if not summary["patch"]:
            typer.echo(f"The winner has no loop directives, so {emit_patch} is empty.", err=True)
    if as_json:
        print_json(summary)
    else:
        print(describe_search(summary))
    if summary["interrupted"]:
        raise typer.Exit(INTERRUPTED_STATUS)

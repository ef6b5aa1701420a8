"""What the verbs that search share: their options, and how a result is given."""

import os
import re
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ctcc.cli.options import INTERRUPTED_STATUS, print_json
from ctcc.errors import CtccError
from ctcc.report.terminal import describe_search
from ctcc.saving import save, save_text
from ctcc.searching.summary import Summary

DEFAULT_SETTINGS = 20
_SECONDS = {"s": 1, "m": 60, "h": 3600}


class Objective(str, Enum):
    time = "time"
    size = "size"


class Clock(str, Enum):
    wall = "wall"
    cpu = "cpu"


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?(?:([smh])(?:ec|in|r)?s?)?", str(text).strip().lower())
    if not found or not float(found[1]):
        raise typer.BadParameter(f"{text!r} is not a length of time. Write it as 90s, 5m or 1h.")
    return float(found[1]) * _SECONDS[found[2] or "s"]


SettingsBudget = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help=f"Try at most N settings; {DEFAULT_SETTINGS} unless told."),
]
Seconds = Annotated[
    float | None,
    typer.Option("--time", parser=duration, metavar="TIME", help="Search for about this long: 90s, 5m."),
]
Outputs = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="A result file, to remove before each run and compare. Repeatable."),
]
Check = Annotated[
    str | None,
    typer.Option(
        metavar="CMD", help="Judge each run by this shell command, whose input is the run's output."
    ),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="REGEX", help="Output that is not compared. Repeatable.")
]
Metric = Annotated[
    str | None, typer.Option(metavar="REGEX", help="Use the time that the program prints, not the clock.")
]
HigherIsBetter = Annotated[bool, typer.Option("--higher-is-better", help="The metric is a rate.")]
Tolerance = Annotated[
    float | None,
    typer.Option(metavar="REL", help="Allow FMA and fast maths; compare numbers to this precision."),
]
AbsTolerance = Annotated[
    float | None,
    typer.Option(metavar="ABS", help="Numbers may differ by this much, as residuals near zero do."),
]
ExitStatus = Annotated[
    list[int] | None,
    typer.Option(metavar="N", help="A status besides 0 with which a right run may end. Repeatable."),
]
IgnoreFile = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="A file that the program writes and that is not compared. Repeatable."),
]
ClockOption = Annotated[
    Clock, typer.Option(help="What to time. Other users of a machine disturb CPU time less.")
]
MemoryGrowth = Annotated[
    float,
    typer.Option(metavar="PERCENT", help="How far memory knobs may raise peak memory, if above 32 MiB."),
]
ObjectiveOption = Annotated[Objective, typer.Option(help="What to make smaller.")]
Timeout = Annotated[
    float, typer.Option(parser=duration, metavar="TIME", help="The limit for one run of the baseline.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report.")]
EmitPatch = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the winner's nests and directives as a diff.")
]
Send = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="With --cluster, another file or folder that runs need. Repeatable."),
]


def require_cluster(cluster: str | None, send: list[str] | None) -> None:
    if send and cluster is None:
        raise CtccError("--send names what a --cluster needs. Give one, or drop it.")


def require_metric(metric: str | None, higher_is_better: bool) -> None:
    if higher_is_better and not metric:
        raise CtccError("--higher-is-better describes a --metric. Give one, or drop it.")


def present(summary: Summary, report: Path | None, patch: Path | None, as_json: bool) -> None:
    from ctcc.report.html import render_report
    from ctcc.store.searches import save_search

    save_search(summary)
    if report:
        save_text(report, render_report(summary))
    if patch:
        save(patch, os.fsencode(summary["patch"]))
        if not summary["patch"]:
            typer.echo(f"The winner changes no loop, so {patch} is empty.", err=True)
    if as_json:
        print_json(summary)
    else:
        print(describe_search(summary))
    if summary["interrupted"]:
        raise typer.Exit(INTERRUPTED_STATUS)

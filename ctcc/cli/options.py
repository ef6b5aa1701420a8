"""Options that several verbs share, singly and in groups."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ctcc.errors import CtccError
from ctcc.tuning.plan import Budget
from ctcc.tuning.subject import Rules

_DEFAULT_SETTINGS = 20
# Whatever follows the name of a program or launcher is its own.
LEADING_OPTIONS = {"allow_interspersed_args": False}
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def with_option_groups(verb: Callable[..., None]) -> Callable[..., None]:
    """Gives typer the fields of each parameter that is a dataclass, as options of the verb."""
    own = inspect.signature(verb).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(verb)
    def call(**options: Any) -> None:
        gathered = {
            name: group(**{field: options.pop(field) for field in fields[name]})
            for name, group in groups.items()
        }
        verb(**options, **gathered)

    flat = [each for name in own for each in fields.get(name, {name: own[name]}).values()]
    call.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call


def duration(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?(?:([smh])(?:ec|in|r)?s?)?", str(text).strip().lower())
    if not found or not float(found[1]):
        raise typer.BadParameter(f"{text!r} is not a length of time. Write it as 90s, 5m or 1h.")
    return float(found[1]) * _SECONDS[found[2] or "s"]


def valued(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text)


def timed(name: str, help_text: str) -> Any:
    return typer.Option(name, parser=duration, metavar="TIME", help=help_text)


def counted(help_text: str, least: int = 1, most: int | None = None) -> Any:
    return typer.Option(metavar="N", min=least, max=most, help=help_text)


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Report = Annotated[Path | None, valued("FILE.html", "Write a report.")]
EmitPatch = Annotated[Path | None, valued("FILE", "Write the winner's nests and directives as a diff.")]
CompilerArguments = Annotated[
    list[str], typer.Argument(metavar="[COMPILER] ARGS...", help="The compile command.")
]
Seconds = Annotated[float | None, timed("--time", "Search for about this long: 90s, 5m.")]
Timeout = Annotated[float, timed("--timeout", "The limit for one run of the baseline.")]
Cluster = Annotated[
    str | None,
    valued(
        "ADDRESS|FILE.toml",
        "Build and time on a Dask scheduler's workers, or as the file's [cluster] table says.",
    ),
]
Send = Annotated[
    list[str] | None, valued("PATH", "With --cluster, another file or folder that runs need. Repeatable.")
]


def require_cluster(cluster: str | None, send: list[str] | None) -> None:
    if send and cluster is None:
        raise CtccError("--send names what a --cluster needs. Give one, or drop it.")


@dataclass
class SettingsBudget:
    """Of a search among the ways to start a program."""

    budget: Annotated[int | None, counted(f"Try at most N settings; {_DEFAULT_SETTINGS} unless told.")] = None
    seconds: Seconds = None

    def limits(self) -> Budget:
        return Budget(self.budget or (None if self.seconds else _DEFAULT_SETTINGS), self.seconds)


@dataclass
class RunOptions:
    """How every search checks and scores a run."""

    output: Annotated[
        list[str] | None, valued("FILE", "A result file, to remove before each run and compare. Repeatable.")
    ] = None
    check: Annotated[
        str | None, valued("CMD", "Judge each run by this shell command, whose input is the run's output.")
    ] = None
    ignore: Annotated[list[str] | None, valued("REGEX", "Output that is not compared. Repeatable.")] = None
    ignore_file: Annotated[
        list[str] | None,
        valued("GLOB", "A file that the program writes and that is not compared. Repeatable."),
    ] = None
    metric: Annotated[str | None, valued("REGEX", "Use the time that the program prints, not the clock.")] = (
        None
    )
    higher_is_better: Annotated[bool, typer.Option("--higher-is-better", help="The metric is a rate.")] = (
        False
    )
    tolerance: Annotated[
        float | None, valued("REL", "Compare numbers to this precision, for reductions.")
    ] = None
    abs_tolerance: Annotated[
        float | None, valued("ABS", "Numbers may differ by this much, as residuals near zero do.")
    ] = None
    timeout: Timeout = 60

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self.output or ())

    def rules(self) -> Rules:
        if self.higher_is_better and not self.metric:
            raise CtccError("--higher-is-better describes a --metric. Give one, or drop it.")
        return Rules(
            check=self.check,
            ignore=tuple(self.ignore or ()),
            ignore_files=tuple(self.ignore_file or ()),
            metric=self.metric,
            higher_is_better=self.higher_is_better,
            tolerance=self.tolerance,
            abs_tolerance=self.abs_tolerance,
            time_limit=self.timeout,
        )


@dataclass
class BuildOptions(RunOptions):
    """Those of a search among builds."""

    tolerance: Annotated[
        float | None, valued("REL", "Allow FMA and fast maths; compare numbers to this precision.")
    ] = None
    exit_status: Annotated[
        list[int] | None, valued("N", "A status besides 0 with which a right run may end. Repeatable.")
    ] = None
    clock: Annotated[
        Literal["wall", "cpu"],
        typer.Option(help="What to time. Other users of a machine disturb CPU time less."),
    ] = "wall"
    memory_growth: Annotated[
        float, valued("PERCENT", "How far memory knobs may raise peak memory, if above 32 MiB.")
    ] = 10

    def rules(self) -> Rules:
        statuses, growth = tuple(self.exit_status or ()), self.memory_growth / 100
        return replace(super().rules(), exit_statuses=statuses, clock=self.clock, memory_growth=growth)


Objective = Annotated[Literal["time", "size"], typer.Option(help="What to make smaller.")]

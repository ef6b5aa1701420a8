"""`ctcc background`, and its lines in `ctcc status`. The verbs import late, to spare the other verbs."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ctcc.cli.project_options import (
    Build,
    Clean,
    Configure,
    HeldOut,
    Runs,
    describe_commands,
    project_commands,
)
from ctcc.cli.searching import (
    AbsTolerance,
    Check,
    Clock,
    ClockOption,
    ExitStatus,
    HigherIsBetter,
    Ignore,
    IgnoreFile,
    MemoryGrowth,
    Metric,
    Outputs,
    Timeout,
    Tolerance,
    duration,
    require_metric,
)
from ctcc.errors import CtccError
from ctcc.locations import background_folder
from ctcc.report.progress import Progress
from ctcc.report.terminal import describe_gain, describe_settings

app = typer.Typer(
    help="Sample other ways to build a project while the machine is idle.", no_args_is_help=True
)


def size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,9}\.?\d*) ?([mgt])(i?b)?", text.strip().lower())
    if not found or not float(found[1]):
        raise typer.BadParameter(f"{text!r} is not a size. Write it as 500M or 4G.")
    return int(float(found[1]) * {"m": 2**20, "g": 2**30, "t": 2**40}[found[2]])


def _time(name: str, help_text: str) -> Any:
    return typer.Option(name, parser=duration, metavar="TIME", help=help_text)


# The signature is the list of options, which is how typer wants it.
@app.command()
def on(
    build: Build = None,
    run: Runs = None,
    configure: Configure = None,
    clean: Clean = None,
    held_out: HeldOut = None,
    budget: Annotated[
        int, typer.Option(metavar="N", min=1, help="Builds for each version of the code.")
    ] = 30,
    seconds: Annotated[float, _time("--time", "The most to spend in a day.")] = "1h",  # type: ignore[assignment]
    disk: Annotated[
        int, typer.Option(parser=size, metavar="SIZE", help="The most scratch space to use.")
    ] = "4G",  # type: ignore[assignment]
    idle: Annotated[float, _time("--idle", "How long to wait after a compile.")] = 60,
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another variable that the commands need. Repeatable."),
    ] = None,
    output: Outputs = None,
    check: Check = None,
    ignore: Ignore = None,
    ignore_file: IgnoreFile = None,
    metric: Metric = None,
    higher_is_better: HigherIsBetter = False,
    tolerance: Tolerance = None,
    abs_tolerance: AbsTolerance = None,
    exit_status: ExitStatus = None,
    clock: ClockOption = Clock.wall,
    memory_growth: MemoryGrowth = 10,
    timeout: Timeout = 60,
) -> None:
    """Approve these commands, or those of ctcc.toml, for the project in this folder. Builds then queue it."""
    from ctcc.tuners.background.rebuild import why_unused
    from ctcc.tuners.background.state import Limits
    from ctcc.tuners.background.switch import turn_on
    from ctcc.tuners.project.request import Project
    from ctcc.tuning.subject import Rules

    require_metric(metric, higher_is_better)
    commands = project_commands(
        Path.cwd(), run, build=build, configure=configure, clean=clean, held_out=held_out
    )
    if re.fullmatch(r"make( -j ?\d*)?", commands["build"].strip()):
        commands.setdefault("clean", "make clean")
    rules = Rules(
        check,
        tuple(ignore or ()),
        metric,
        higher_is_better,
        tolerance,
        "time",
        timeout,
        clock=clock.value,
        memory_growth=memory_growth / 100,
    )
    rules = rules.allowing(abs_tolerance, ignore_file, exit_status)
    project = Project(Path.cwd(), **commands, outputs=tuple(output or ()), rules=rules)
    approval = turn_on(project, Limits(budget, seconds, disk, idle), env or [])
    print(f"Background sampling is on for {project.root}. It will run these, on a copy:")
    print("\n".join(describe_commands(commands | {"check": check})))
    print(f"Variables: {', '.join(sorted(approval.environment))}")
    print(f"Limits: {budget} builds a round, {seconds / 60:g} min a day, {disk / 2**20:g} MiB of disk.")
    print("Builds through ctcc now queue it. `ctcc status` shows what it finds.")
    if reason := why_unused(project.root):
        print(f"No compile will use its winners while {reason}. `ctcc tune` starts from what it measures.")


@app.command()
def off(forget: Annotated[bool, typer.Option("--forget", help="Drop the winner too.")] = False) -> None:
    """Stop sampling the project here. Its winner stays in use."""
    from ctcc.tuners.background.switch import root_here, turn_off

    if not (root := root_here()):
        print("Background sampling is not on here.")
        return
    kept = turn_off(root, forget)
    print(f"Background sampling is off for {root}.")
    if kept:
        print("Its winner stays in use; `ctcc background off --forget` drops it.")
    elif forget:
        print("Clean before the next build, since objects made with a winner may not mix with new ones.")


@app.command()
def now() -> None:
    """Sample the project here, and any other in the queue, in the foreground."""
    from ctcc.tuners.background.switch import drain_now

    drain_now(Progress(None))
    if facts := background_status():
        if (facts["last_round"] or "").startswith("failed"):
            raise CtccError(f"Sampling {facts['last_round']}")
        print("\n".join(describe_background(facts)))


@app.command()
def apply() -> None:
    """Clean and rebuild the project here with its winner."""
    from ctcc.tuners.background import rebuild
    from ctcc.tuners.background.overview import describe_winner
    from ctcc.tuners.background.state import read_findings
    from ctcc.tuners.background.switch import approval_here

    approval = approval_here()
    winner = describe_winner(rebuild.apply(approval), approval.project.root)
    print(
        f"Rebuilt with {describe_settings(winner['settings'])}: {_gain(winner)} over the project's own flags"
    )
    if over_earlier := read_findings(approval.folder).over_earlier:
        print(_over_earlier(over_earlier))


def _over_earlier(speedup: float) -> str:
    return f"The winner gives {speedup:.2f}× over what ctcc built without it."


def _gain(winner: dict[str, Any]) -> str:
    return describe_gain(winner["speedup"], winner["interval"]) if winner["speedup"] else "an unknown gain"


def background_status() -> dict[str, Any] | None:
    if not os.path.isdir(background_folder()):
        return None
    from ctcc.tuners.background.overview import overview
    from ctcc.tuners.background.switch import root_here

    return overview(root) if (root := root_here()) else None


def describe_background(facts: dict[str, Any]) -> list[str]:
    lines = [
        facts["state"],
        f"{facts['trials']} builds tried, {facts['discarded']} disturbed timings discarded, "
        f"{facts['seconds_today'] / 60:.1f} min spent today",
    ]
    if facts["last_round"]:
        lines += f"last round: {facts['last_round']}".splitlines()
    lines += facts["not_compared"]
    for label in ("winner", "applied"):
        if winner := facts[label]:
            gain = _gain(winner)
            lines.append(
                f"{label}: {gain} over the project's own flags, with {describe_settings(winner['settings'])}"
            )
    if facts["over_earlier"]:
        lines.append(_over_earlier(facts["over_earlier"]))
    if facts["winner"] and facts["unused_because"]:
        lines.append(f"not in use: {facts['unused_because']}")
    if facts["rebuild_pays"]:
        lines.append("A rebuild would pay: run `ctcc background apply`.")
    return lines

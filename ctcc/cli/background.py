"""`ctcc background`, and its lines in `ctcc status`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ctcc.cli.options import BuildOptions, counted, timed, valued, with_option_groups
from ctcc.cli.project_options import ProjectOptions, describe_commands
from ctcc.errors import CtccError
from ctcc.report.progress import Progress
from ctcc.report.terminal import describe_gain, describe_settings
from ctcc.tuners.background import rebuild
from ctcc.tuners.background.overview import describe_winner, overview
from ctcc.tuners.background.state import Limits, folder_of, read_findings
from ctcc.tuners.background.switch import approval_here, drain_now, root_here, turn_off, turn_on
from ctcc.tuners.project.request import Project

app = typer.Typer(
    help="Sample other ways to build a project while the machine is idle.", no_args_is_help=True
)


def size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,9}\.?\d*) ?([mgt])(i?b)?", text.strip().lower())
    if not found or not float(found[1]):
        raise typer.BadParameter(f"{text!r} is not a size. Write it as 500M or 4G.")
    return int(float(found[1]) * {"m": 2**20, "g": 2**30, "t": 2**40}[found[2]])


@app.command()
@with_option_groups
def on(
    *,
    given: ProjectOptions,
    budget: Annotated[int, counted("Builds for each version of the code, or schedules for each nest.")] = 30,
    seconds: Annotated[float, timed("--time", "The most to spend in a day.")] = "1h",  # type: ignore[assignment]
    disk: Annotated[
        int, typer.Option(parser=size, metavar="SIZE", help="The most scratch space to use.")
    ] = "4G",  # type: ignore[assignment]
    idle: Annotated[float, timed("--idle", "How long to wait after a compile.")] = 60,
    env: Annotated[
        list[str] | None, valued("NAME", "Another variable that the commands need. Repeatable.")
    ] = None,
    judging: BuildOptions,
) -> None:
    """Approve these commands, or those of ctcc.toml, for the project in this folder. Builds then queue it.

    With no commands, the loop nests of its compiles are searched, each alone.
    """
    rules, commands = judging.rules(), given.commands(Path.cwd())
    if re.fullmatch(r"make( -j ?\d*)?", commands["build"].strip()):
        commands.setdefault("clean", "make clean")
    project = Project(Path.cwd(), **commands, outputs=judging.outputs, rules=rules)
    approval = turn_on(project, Limits(budget, seconds, disk, idle), env or [])
    if not project.has_commands:
        print(
            f"Background sampling is on for {project.root}. "
            "With no commands, it runs only loop nests, on made-up data."
        )
        print(f"Limits: {budget} schedules a nest, {seconds / 60:g} min a day.")
        print("Compiles through ctcc now queue their nests. `ctcc status` shows what it finds.")
        return
    print(f"Background sampling is on for {project.root}. It will run these, on a copy:")
    print("\n".join(describe_commands(commands | {"check": rules.check})))
    print(f"Variables: {', '.join(sorted(approval.environment))}")
    print(f"Limits: {budget} builds a round, {seconds / 60:g} min a day, {disk / 2**20:g} MiB of disk.")
    print("Builds through ctcc now queue it. `ctcc status` shows what it finds.")
    if reason := rebuild.why_unused(project.root):
        print(f"No compile will use its winners while {reason}. `ctcc tune` starts from what it measures.")


@app.command()
def off(forget: Annotated[bool, typer.Option("--forget", help="Drop the winner too.")] = False) -> None:
    """Stop sampling the project here. Its winner stays in use."""
    if not (root := root_here()):
        print("Background sampling is not on here.")
        return
    has_nests, kept = read_findings(folder_of(root)).nest_winners, turn_off(root, forget)
    print(f"Background sampling is off for {root}.")
    if kept:
        print("Its winner stays in use; `ctcc background off --forget` drops it.")
    elif has_nests:
        print(f"The winners of its loop nests {'are dropped' if forget else 'stay in use'}.")
    elif forget:
        print("Clean before the next build, since objects made with a winner may not mix with new ones.")


@app.command()
def now() -> None:
    """Sample the project here, and any other in the queue, in the foreground."""
    drain_now(Progress(None))
    if facts := background_status():
        if (facts["last_round"] or "").startswith("failed"):
            raise CtccError(f"Sampling {facts['last_round']}")
        print("\n".join(describe_background(facts)))


@app.command()
def apply() -> None:
    """Clean and rebuild the project here with its winner."""
    approval = approval_here()
    if not approval.project.has_commands:
        raise CtccError(
            "No commands are approved here. Clean and build as usual: compiles use the nests' winners."
        )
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
    return overview(root) if (root := root_here()) else None


def describe_background(facts: dict[str, Any]) -> list[str]:
    lines = [
        facts["state"],
        f"{facts['trials']} builds tried, {facts['discarded']} disturbed timings discarded, "
        f"{facts['seconds_today'] / 60:.1f} min spent today",
    ]
    if facts["nests"]:
        lines.append(
            f"loop nests: {facts['nests']} searched, {facts['faster_nests']} faster than with your flags"
        )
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

"""A project's commands, as `tune` and `background on` take them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def _command(help_text: str) -> Any:
    return typer.Option(metavar="CMD", help=help_text)


Build = Annotated[str | None, _command("The shell command that builds the project.")]
Runs = Annotated[list[str] | None, _command("A shell command to time. Repeatable.")]
Configure = Annotated[str | None, _command("Run before the build, once for each compiler.")]
Clean = Annotated[str | None, _command("Removes every object that a build has left.")]
HeldOut = Annotated[str | None, _command("A workload kept out of the search, to confirm its winner.")]


def project_commands(root: Path, runs: list[str] | None, **others: str | None) -> dict[str, Any]:
    """Those of `ctcc.toml`, with the given ones in their place, by the names of Project's fields."""
    from ctcc.tuners.project.request import commands_in_file

    given = {name: command for name, command in {"runs": tuple(runs or ()), **others}.items() if command}
    return {"build": "", "runs": (), **commands_in_file(root), **given}


def describe_commands(commands: Mapping[str, Any]) -> list[str]:
    """One line for each, from their names as Project's fields."""
    listed = [(name, commands.get(name)) for name in ("configure", "clean", "build")]
    listed += [("run", each) for each in commands.get("runs", ())]
    listed += [("held out", commands.get("held_out")), ("check", commands.get("check"))]
    # A pulled command must not be able to hide part of itself from the terminal.
    return [f"  {label:<11}{text if text.isprintable() else repr(text)}" for label, text in listed if text]

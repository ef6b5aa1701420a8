"""A project's commands, as `tune` and `background on` take them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ctcc.cli.options import valued
from ctcc.tuners.project.request import commands_in_file


@dataclass
class ProjectOptions:
    build: Annotated[str | None, valued("CMD", "The shell command that builds the project.")] = None
    run: Annotated[list[str] | None, valued("CMD", "A shell command to time. Repeatable.")] = None
    configure: Annotated[str | None, valued("CMD", "Run before the build, once for each compiler.")] = None
    clean: Annotated[str | None, valued("CMD", "Removes every object that a build has left.")] = None
    held_out: Annotated[
        str | None, valued("CMD", "A workload kept out of the search, to confirm its winner.")
    ] = None

    def commands(self, root: Path) -> dict[str, Any]:
        """Those of `ctcc.toml`, with the given ones in their place, by the names of Project's fields."""
        given = vars(self) | {"run": None, "runs": tuple(self.run or ())}
        given = {name: command for name, command in given.items() if command}
        return {"build": "", "runs": (), **commands_in_file(root), **given}


def describe_commands(commands: Mapping[str, Any]) -> list[str]:
    """One line for each, from their names as Project's fields."""
    listed = [(name, commands.get(name)) for name in ("configure", "clean", "build")]
    listed += [("run", each) for each in commands.get("runs", ())]
    listed += [("held out", commands.get("held_out")), ("check", commands.get("check"))]
    # A pulled command must not be able to hide part of itself from the terminal.
    return [f"  {label:<11}{text if text.isprintable() else repr(text)}" for label, text in listed if text]

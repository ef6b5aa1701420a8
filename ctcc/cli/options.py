"""Options that several verbs share."""

import json
from typing import Annotated

import typer

INTERRUPTED_STATUS = 130
# Whatever follows the name of a program or launcher is its own.
LEADING_OPTIONS = {"allow_interspersed_args": False}

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
ClusterOption = Annotated[
    str | None,
    typer.Option(
        "--cluster",
        metavar="ADDRESS|FILE.toml",
        help="Build and time on a Dask scheduler's workers, or as the file's [cluster] table says.",
    ),
]
CompilerArguments = Annotated[
    list[str], typer.Argument(metavar="[COMPILER] ARGS...", help="The compile command.")
]


def shell_status(status: int) -> int:
    """A process that a signal ended has a negative status in Python."""
    return status if status >= 0 else 128 - status


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))

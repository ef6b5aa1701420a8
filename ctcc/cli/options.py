"""Options that several verbs share."""

import json
from typing import Annotated

import typer

INTERRUPTED_STATUS = 130

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
CompilerArguments = Annotated[
    list[str], typer.Argument(metavar="[COMPILER] ARGS...", help="The compile command.")
]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))

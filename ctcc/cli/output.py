"""How verbs give their results: as JSON, in files, and by their exit status."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
import typer

from ctcc.report.terminal import describe_search
from ctcc.saving import descriptor_named, save, save_text
from ctcc.searching.destinations import require_writable
from ctcc.searching.summary import Summary, save_search

INTERRUPTED_STATUS = 130

Shown = TypeVar("Shown")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=msgspec.to_builtins))


def show(result: Shown, describe: Callable[[Shown], str], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print(describe(result))


def note(text: str) -> None:
    typer.echo(text, err=True)


def prepare_to_write(
    paths: Sequence[Path | None], inputs: Iterable[str | Path] = (), also_written: Iterable[Path] = ()
) -> None:
    require_writable(paths, inputs, also_written)
    leave_stdout_to(paths)


def leave_stdout_to(paths: Iterable[Path | None]) -> None:
    """If one of them is standard output, what the verb prints goes to standard error, and not into it."""
    if any(path and descriptor_named(path) == 1 for path in paths):
        sys.stdout = sys.stderr


def present(summary: Summary, report: Path | None, patch: Path | None, as_json: bool) -> None:
    from ctcc.report.html import render_report

    save_search(summary)
    if report:
        save_text(report, render_report(summary))
    if patch:
        save(patch, os.fsencode(summary["patch"]))
        if not summary["patch"]:
            note(f"The winner changes no loop, so {patch} is empty.")
    show(summary, describe_search, as_json)
    if summary["interrupted"]:
        raise typer.Exit(INTERRUPTED_STATUS)

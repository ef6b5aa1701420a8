"""What a verb does before its work, for the files that it will write."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from ctcc.saving import descriptor_named
from ctcc.searching.destinations import require_writable


def prepare_to_write(
    paths: Sequence[Path | None], inputs: Iterable[str | Path] = (), also_written: Iterable[Path] = ()
) -> None:
    require_writable(paths, inputs, also_written)
    leave_stdout_to(paths)


def leave_stdout_to(paths: Iterable[Path | None]) -> None:
    """If one of them is standard output, what the verb prints goes to standard error, and not into it."""
    if any(path and descriptor_named(path) == 1 for path in paths):
        sys.stdout = sys.stderr

"""A launch as a command that the user can type."""

import os
from collections.abc import Iterable, Sequence

from ctcc.tuning.processes import Launch


def as_words(launch: Launch) -> list[str]:
    """A command that does the same when it is started from our own environment."""
    return with_variables((launch.env or {}).items() - os.environ.items(), launch.argv)


def with_variables(variables: Iterable[tuple[str, str]], argv: Sequence[str]) -> list[str]:
    assignments = [f"{name}={value}" for name, value in sorted(variables)]
    return ["env", *assignments, *argv] if assignments else list(argv)

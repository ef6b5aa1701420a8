"""Puts loop directives into temporary, preprocessed copies, whose line markers name the real sources."""

from __future__ import annotations

import os

from ctcc.program.directives import insert_directives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctcc.driver.plan import Directives
    from ctcc.toolchains.invocation import Invocation


def write_directed_copies(
    invocation: Invocation,
    added: list[str],
    directives: Directives,
    folder: str,
    run_compiler: Callable[[list[str]], bytes | None],
) -> dict[str, str] | None:
    """The copy for each source that has directives, or None if one would not preprocess."""
    copies = {}
    for index, source in enumerate(invocation.sources):
        if source.path not in directives:
            continue
        text = run_compiler(invocation.preprocessing(source, added))
        if text is None:
            return None
        # Default output names and profiles go by the source's stem.
        stem = os.path.splitext(os.path.basename(source.path))[0]
        os.makedirs(f"{folder}/{index}", exist_ok=True)
        copies[source.path] = f"{folder}/{index}/{stem}{'.i' if source.language == 'c' else '.ii'}"
        with open(copies[source.path], "wb") as file:
            file.write(insert_directives(text, directives[source.path], source.language))
    return copies

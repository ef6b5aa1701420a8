"""Whether a precompiled header means what its text does now. Nests are read from the text."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from ctcc.process_tree import run_tree
from ctcc.toolchains.compiler import without_dependency_variables

if TYPE_CHECKING:
    from ctcc.driver.job import Job

_NOT_CODE = re.compile(rb"^\s*(\.file\b|#|//).*\n", re.MULTILINE)
_NAMES_A_HEADER = ("-include-pch", "-include")


def agrees_with_its_text(job: Job) -> bool:
    """It may be stale, or made with other macros. So the sole unit is compiled both ways."""
    (unit,), invocation = job.units, job.invocation
    named = [path for option, path in pairwise(_unwrapped(invocation.arguments)) if option in _NAMES_A_HEADER]
    job.watched.add([path + suffix for path in named for suffix in ("", ".gch", ".pch")])
    words = invocation.preprocessing(unit.source, ["-g0", "-o", "-"], stage="-S")
    kind = "c++-cpp-output" if unit.source.language == "c++" else "cpp-output"
    without = [*_without_headers(words[:-1]), "-x", kind, "-"]
    variables = without_dependency_variables() | {"SOURCE_DATE_EPOCH": "0"}
    own, read = (
        run_tree([job.compiler.command[0], *each], variables, unit.preprocessed().text)
        for each in (words, without)
    )
    return not (own.returncode or read.returncode) and _NOT_CODE.sub(b"", own.stdout) == _NOT_CODE.sub(
        b"", read.stdout
    )


def _unwrapped(words: list[str]) -> list[str]:
    return [word for word in words if word != "-Xclang"]


def _without_headers(words: list[str]) -> list[str]:
    kept, pending = [], words[::-1]
    while pending:
        is_wrapped = pending[-1] == "-Xclang"
        if pending[-1 - is_wrapped] in _NAMES_A_HEADER:
            del pending[-(4 if is_wrapped else 2) :]
        else:
            kept.append(pending.pop())
    return kept

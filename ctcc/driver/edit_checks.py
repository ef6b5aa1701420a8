"""Asks the compiler whether edited text means what the real text does."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ctcc import cache
from ctcc.driver.edited_sources import EditedSources, SourceChanged
from ctcc.driver.scratch_folder import ScratchFolder
from ctcc.driver.unit import DoesNotPreprocess, Unit
from ctcc.loops.emit import unit_code
from ctcc.program.lexical import words
from ctcc.program.outline import Outline
from ctcc.program.real_text import RealText
from ctcc.toolchains.worked_out import NO_SHORT_CUTS, numbers_in

if TYPE_CHECKING:
    from ctcc.driver.job import Job
    from ctcc.driver.plan import Edit, Edits
    from ctcc.program.source import Preprocessed

_MARKERS = re.compile(rb"^# \d.*", re.MULTILINE)
_PROBE = re.compile(rb'ctcc_macro (\d+) "([^"]*)"\s*("(?:[^"\\]|\\.)*")')
_TABLE = re.compile(rb"\]\s*=?\s*\{(?:[^,;]*,){7}")
# The maths functions that a library need not round correctly, as the compilers do; and complex products.
_INEXACT = re.compile(
    rb"\b(?:__builtin_)?c?(?:a?(?:sin|cos|tan)h?|atan2|sincos|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|cbrt"
    rb"|hypot|erfc?|[lt]gamma)[fl]?\s*\(|\b(?:_Complex|__complex__)\b|\bcomplex\s*<"
)


def preprocesses_to(job: Job, unit: Unit, flags: list[str], edits: Edits, head: bytes, meant: bytes) -> bool:
    """Whether the preprocessor gives these tokens, and those of `head`."""
    try:
        with _edited(job, edits) as edited:
            text = unit.preprocess(flags, lambda arguments: edited.command(job.invocation, arguments))
    except (SourceChanged, DoesNotPreprocess):
        return False
    return _tokens(text).replace(_tokens(head), b"", 1) == _tokens(meant)


def macros_in_loops(
    job: Job, unit: Unit, flags: list[str], real: RealText, loops: list[tuple[int, int]]
) -> list[dict[str, str]]:
    """The plain macros of each loop, with their text in quotes. A loop is its offset and its last line."""
    insertions = [(real.start, unit_code.TEXT_OF_MACRO.encode() + b"\n#line 1\n")]
    for number, (offset, last_line) in enumerate(loops):
        probes = (
            b'ctcc_macro %d "%s" CTCC_TEXT(%s)' % (number, name, name)
            for name in real.names_between(offset, last_line)
        )
        insertions.append(real.before(offset, probes))
    file: Edit = {"digest": cache.digest(real.content), "insertions": insertions}
    with _edited(job, {"files": {unit.source.path: file}, "included": unit.included}) as edited:
        text = unit.preprocess(flags, lambda arguments: edited.command(job.invocation, arguments))
    found: list[dict[str, str]] = [{} for _ in loops]
    for place, name, meaning in _PROBE.findall(_MARKERS.sub(b"", text)):
        found[int(place)] |= {} if meaning == b'"%s"' % name else {os.fsdecode(name): os.fsdecode(meaning)}
    return found


def inlined_with_formulas(source: Preprocessed, functions: set[str], folds_fused: bool) -> set[str]:
    """Those whose inlining could decide whether the compiler works a formula out."""
    if not (folds_fused or _INEXACT.search(source.masked)):
        return set()
    named = {
        word
        for each in Outline(source.masked).functions
        for word in words(source.masked[each.start : each.end])
    }
    return {name for name in functions if not name.isidentifier() or name.encode() in named}


def has_table(unit: Unit) -> bool:
    return bool(_TABLE.search(unit.preprocessed().masked))


def works_out_the_same(job: Job, unit: Unit, flags: list[str], edits: Edits, may_fold_table: bool) -> bool:
    """A function that has grown by a call may no longer be inlined where its arguments are constants.

    And where it is, the compiler may see that a pointer leads to a table, and work out a nest's own formulas.
    """
    arguments = job.invocation.preprocessing(unit.source, flags, stage="-S")
    try:
        with _edited(job, edits) as edited:
            after = numbers_in(job.compiler, edited.command(job.invocation, arguments))
    except SourceChanged:
        return False
    plain = [[], *[[NO_SHORT_CUTS[job.compiler.family]]] * may_fold_table]
    return after is not None and all(after == numbers_in(job.compiler, [*arguments, *more]) for more in plain)


@contextmanager
def _edited(job: Job, edits: Edits) -> Iterator[EditedSources]:
    with ScratchFolder() as scratch:
        yield EditedSources(edits, job.compiler.family, scratch)


def _tokens(text: bytes) -> bytes:
    return _MARKERS.sub(b"", text).translate(None, b" \t\r\n")

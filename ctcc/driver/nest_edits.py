"""Takes one unit through the loop optimiser, and checks that the edited text means what was read."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ctcc import cache
from ctcc.driver.edit_checks import (
    has_table,
    inlined_with_formulas,
    macros_in_loops,
    preprocesses_to,
    works_out_the_same,
)
from ctcc.driver.loop_scan import NOT_READ
from ctcc.driver.nest_adviser import NestAdviser
from ctcc.driver.nest_code import compiled
from ctcc.driver.nest_conditions import build_for_nests
from ctcc.driver.plan import unchanged
from ctcc.loops.build import SeenFusion
from ctcc.loops.candidates import Place, places
from ctcc.loops.choose import LEAST_GAIN
from ctcc.loops.emit import unit_code
from ctcc.loops.emit.helpers import LIBRARY_PREFIX
from ctcc.loops.folding import can_be_folded
from ctcc.loops.outcome import Outcome
from ctcc.loops.problem import Wish
from ctcc.program.insertions import with_insertions
from ctcc.program.patch import Addition
from ctcc.program.real_text import RealText
from ctcc.program.source import Preprocessed, read_preprocessed
from ctcc.toolchains.fused_operations import FusedOperations, fused_operations
from ctcc.toolchains.generated_code import embedded, marked
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.knobs import split_loop_knob

if TYPE_CHECKING:
    from ctcc.driver.job import Job
    from ctcc.driver.plan import Edits, NestRow, Rewrite
    from ctcc.program.source import LoopKey
    from ctcc.toolchains.knobs import Settings

_MACRO_IN_CALL = "a macro changes the meaning of the call that ctcc would put before it"
_OTHER_NUMBERS = "with a call in its function, the compiler would work out other floating-point constants"
_REMEDY = "-ffp-contract=off would allow it"
_FUSED_UNEVENLY = f"gcc fuses a multiply-add of its function in some iterations and not in others; {_REMEDY}"
_OTHER_FUSION = f"with a call in its function, gcc might fuse other multiply-adds; {_REMEDY}"
_HEADER_OUT_OF_REACH = (
    "its header is read more than once by this command, or by a path that ctcc cannot redirect"
)
_PASSED_OVER = "a compile reads only loops whose own text looks like arithmetic on arrays"
_HIDDEN_DIRECTIVE = "its OpenMP directive comes from a macro, so ctcc cannot put a call before it"
_NOT_WRITTEN_OUT = "it comes from a macro, or follows a #line, so ctcc cannot put a call before it"


class UnitRewrite:
    def __init__(self, job: Job, number: int, settings: Settings) -> None:
        self._job, self._unit, self._number, self._settings = job, job.units[number], number, settings
        self._path = self._unit.source.path
        self._build = build_for_nests(job.compiler, job.invocation, self._unit.source.language, settings)
        # A profile is of one text, so what has been learnt since must not change that.
        self.adviser = NestAdviser(job, job.is_frozen or "pgo" in settings)
        self._attempts: list[Outcome] = []
        self._seen: FusedOperations | None = None
        self._texts: dict[str, RealText] = {}
        self._level = job.flags({"level": settings.get("level") or job.invocation.level or "2"})
        # A target changes macros, and so perhaps the loops.
        self._flags = job.flags({name: value for name, value in settings.items() if name == "target"})

    def for_compiler(self) -> Rewrite:
        return self._checked(self._outcomes(self._places))

    def _without_worksharing(self, outcomes: list[Outcome], reason: str) -> Rewrite:
        return self._checked([each.refused(reason) if each.worksharing else each for each in outcomes])

    def _checked(self, outcomes: list[Outcome]) -> Rewrite:
        outcomes = [
            each.refused(_HIDDEN_DIRECTIVE) if self._real_start(each) is None else each for each in outcomes
        ]
        if isinstance(self._build, str):
            return _left(outcomes)
        outcomes, entries, assemblies = compiled(outcomes, self._job.compiler, self._build, self.adviser)
        if not entries:
            return _left(outcomes)
        job, unit, real = self._job, self._unit, self._text(self._path)
        mark = cache.digest(unit.digest, self._path)[:8] * self._build.optimises_at_link
        named = [(each, marked(entries[each.site], mark)) for each in outcomes if each.optimised]
        code = unit_code.Calls(named, unit.source.language)
        head, tail = code.head().encode(), b"\n\n" + code.tail().encode()
        insertions, calls = {self._path: [(real.start, head + b"\n#line 1\n")]}, {}
        for each, call in code.before_loops():
            path, start = self._file(each.place), self._real_start(each)
            assert start is not None
            calls[each.worksharing.offset if each.worksharing else each.place.offset] = call.encode()
            insertions.setdefault(path, []).append(self._text(path).before(start, [call.encode()]))
        insertions[self._path].append((len(real.content), tail))
        edits: Edits = {
            "files": {
                path: {"digest": cache.digest(self._text(path).content), "insertions": own}
                for path, own in insertions.items()
            },
            "included": self._source.user_files,
        }
        meant = with_insertions(self._source.text, list(calls.items()))
        has_worksharing = any(each.optimised and each.worksharing for each in outcomes)
        if not preprocesses_to(job, unit, self._flags, edits, head, meant + tail):
            if has_worksharing:
                return self._without_worksharing(outcomes, _MACRO_IN_CALL)
            if len(insertions) == 1:
                return _left(each.refused(_MACRO_IN_CALL) for each in outcomes)
            return self._checked(
                [
                    each if self._file(each.place) == self._path else each.refused(_HEADER_OUT_OF_REACH)
                    for each in outcomes
                ]
            )
        if self._seen and not self._fuses_the_same(head, calls, tail):
            if has_worksharing:
                return self._without_worksharing(outcomes, _OTHER_FUSION)
            return _left(each.refused(_OTHER_FUSION) for each in outcomes)
        holders = {each.function for each in outcomes if each.optimised}
        inlined = inlined_with_formulas(
            self._source, holders, self._build.folds_fused or (self._build.fuses and not self._build.is_loose)
        )
        has_formulas = any(
            can_be_folded(each.optimised.rewritten.nest, self._build) for each in outcomes if each.optimised
        )
        needs_check = bool(inlined) and not self._build.optimises_at_link
        # No option stops gcc from working out a table's multiply-adds unfused, so nothing shows if it does.
        may_fold_table = needs_check and has_formulas and has_table(unit)
        is_hidden = self._build.fuses_late and may_fold_table
        flags = [*self._level, *self._flags]
        is_deferred = needs_check and job.defers_numbers and not may_fold_table
        if (
            needs_check
            and not is_deferred
            and (is_hidden or not works_out_the_same(job, unit, flags, edits, may_fold_table))
        ):
            return self._checked(
                [each.refused(_OTHER_NUMBERS) if each.function in inlined else each for each in outcomes]
            )
        insertions[self._path][-1] = (
            len(real.content),
            tail + embedded(assemblies, LIBRARY_PREFIX, mark).encode(),
        )
        return {"rows": list(map(_row, outcomes)), "insertions": insertions, "defers_numbers": is_deferred}

    def for_reader(self, rows: list[NestRow]) -> list[Addition]:
        """The same nests as source that can be kept, but for those in templates, and in shared headers."""
        wanted = {tuple(row["key"]) for row in rows if row["schedule"]}
        # Nothing would tell a patch that gcc has come to fuse otherwise.
        can_be_kept = not (isinstance(self._build, str) or self._build.fuses_late)
        outcomes = self._outcomes(self._places) if wanted and can_be_kept else []
        chosen = [
            each
            for each in outcomes
            if each.optimised and each.place.key in wanted and self._file(each.place) == self._path
            if not (each.instance or each.worksharing)
        ]
        if not chosen or isinstance(self._build, str):
            return []
        starts = [self._starts[each.place] for each in chosen]
        spans = [
            (start, each.read.last_line) for start, each in zip(starts, chosen, strict=True) if each.read
        ]
        macros = macros_in_loops(self._job, self._unit, self._flags, self._text(self._path), spans)
        header, calls = unit_code.for_reader(chosen, self._build, macros)
        return [Addition(self._path, header, list(zip(starts, calls, strict=True)))]

    def predicts_a_gain(self) -> bool:
        return any(
            each.optimised and each.optimised.gain >= LEAST_GAIN for each in self._outcomes(self._places)
        )

    def attempts(self) -> list[Outcome]:
        """The nests that a search may try, at every level."""
        outcomes = self._outcomes(self._places)
        if self._seen or isinstance(self._build, str) or not self._build.fuses_late:
            return self._attempts
        # Only a nest that is predicted to gain makes a compile look at what gcc fuses.
        return [each for each in outcomes if each.optimised]

    def other_reasons(self, rows: list[NestRow]) -> list[NestRow]:
        """For the loops that a compile does not stop to read."""
        every = [Place(each.offset, each.key, True) for each in self._places]
        told = {tuple(row["key"]) for row in rows}
        found = [each for each in self._outcomes(every) if each.place.key not in told]
        passed_over = {each for each in self._places if not each.is_promising}
        found = [each.refused(_PASSED_OVER) if each.place in passed_over else each for each in found]
        if not self._job.reads_loops(self._path):
            found = [each.refused(NOT_READ) for each in found]
        return [_row(each) for each in found if each.reason]

    @cached_property
    def _source(self) -> Preprocessed:
        return (
            read_preprocessed(self._unit.preprocess(self._flags))
            if self._flags
            else self._unit.preprocessed()
        )

    @cached_property
    def _places(self) -> list[Place]:
        return places(self._source)

    def _file(self, place: Place) -> str:
        return self._path if place.key[0] == self._source.files[0] else place.key[0]

    def _text(self, path: str) -> RealText:
        if path not in self._texts:
            with open(path, "rb") as file:
                self._texts[path] = RealText(file.read())
        return self._texts[path]

    @cached_property
    def _starts(self) -> dict[Place, int]:
        text, found = self._source.text, {}
        for place in (each for each in self._places if each.key[0] in self._source.user_files):
            start, end = text.rfind(b"\n", 0, place.offset) + 1, text.find(b"\n", place.offset)
            offset = self._text(self._file(place)).guess_start(
                place.key, text[start:end], place.offset - start
            )
            if offset is not None:
                found[place] = offset
        return found

    def _real_start(self, outcome: Outcome) -> int | None:
        """Where its call goes."""
        if outcome.worksharing:
            return self._text(self._file(outcome.place)).find_pragma(outcome.worksharing.line)
        return self._starts.get(outcome.place)

    def _barred(self) -> dict[int, str]:
        """The loops before which no call can go."""
        invocation, times = self._job.invocation, Counter(each.key for each in self._places)
        is_shared = (
            len(invocation.sources) > 1 or bool(invocation.forced_includes) or invocation.reads_precompiled
        )
        in_headers = (each for each in self._places if self._file(each) != self._path)
        barred = {
            each.offset: _HEADER_OUT_OF_REACH for each in in_headers if is_shared or times[each.key] > 1
        }
        return barred | {each.offset: _NOT_WRITTEN_OUT for each in self._places if each not in self._starts}

    def _outcomes(self, found: list[Place]) -> list[Outcome]:
        if isinstance(self._build, str):
            return [Outcome(each, "", self._build) for each in found if each.is_promising]
        from ctcc.loops.survey import survey

        language, barred = self._unit.source.language, self._barred()
        if self._seen:
            barred |= {each.offset: _FUSED_UNEVENLY for each in found if self._seen.is_delicate(each.offset)}
        outcomes, self._attempts = survey(
            self._source, language, found, self._build, self._wishes(), barred, self.adviser
        )
        if self._seen or not (self._build.fuses_late and any(each.optimised for each in outcomes)):
            return outcomes
        if (seen := self._fused_operations({})) is None:
            return [each.refused(_OTHER_FUSION) for each in outcomes]
        self._seen, self._build = (
            seen,
            replace(self._build, seen_fusion=SeenFusion(seen.forms, seen.products)),
        )
        gains = {each.place: each.optimised.gain for each in outcomes if each.optimised}
        return [
            each.with_reason(f"{each.reason}, for a predicted {gains[each.place]:.1f}×")
            if each.place in gains and each.reason.endswith(_REMEDY)
            else each
            for each in self._outcomes(found)
        ]

    def _fused_operations(self, insertions: dict[int, bytes]) -> FusedOperations | None:
        job, language = self._job, self._unit.source.language
        options = (
            job.invocation.words(Role.LEVEL, Role.MACHINE, Role.CODE, Role.OTHER) + self._level + self._flags
        )
        return fused_operations(job.compiler, options, language, self._source.text, insertions)

    def _fuses_the_same(self, head: bytes, calls: dict[int, bytes], tail: bytes) -> bool:
        edited = self._fused_operations({0: head, **calls, len(self._source.text): tail})
        return bool(edited and self._seen and edited.rounds_as(self._seen))

    def _wishes(self) -> dict[LoopKey | None, Wish]:
        settings = self._settings
        wishes: dict[LoopKey | None, Wish] = {}
        if "nests" in settings or "jam_lanes" in settings:
            wishes[None] = Wish((int(settings["jam_lanes"]),)) if "jam_lanes" in settings else Wish()
        for name, lanes in settings.items():
            if knob := split_loop_knob(name):
                wishes[self._job.loops(self._number)[knob[1]].key] = Wish(forced=int(lanes))
        return wishes


def _left(outcomes: Iterable[Outcome]) -> Rewrite:
    return unchanged(list(map(_row, outcomes)))


def _row(outcome: Outcome) -> NestRow:
    optimised, key = outcome.optimised, outcome.place.key
    return {
        "key": key,
        "file": os.path.normpath(key[0]),
        "line": key[1],
        "last_line": outcome.read.last_line if outcome.read else key[1],
        "function": outcome.function,
        "instance": str(outcome.instance) if outcome.instance else None,
        "schedule": str(optimised) if optimised else None,
        "reason": outcome.reason or None,
        "gain": round(optimised.gain, 1) if optimised else None,
        "measured": bool(optimised and optimised.is_measured),
    }

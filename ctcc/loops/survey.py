"""Goes through a unit's nests, and settles at which loop of each the generated code takes over."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from ctypes import ArgumentError
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.candidates import Place
from ctcc.loops.choose import Adviser
from ctcc.loops.ir import Block, For, Refusal
from ctcc.loops.optimise import NO_GAIN, optimise
from ctcc.loops.outcome import Outcome
from ctcc.loops.problem import Wish, problem_of
from ctcc.loops.read.function import Function, function_around
from ctcc.loops.read.head import LOOPS
from ctcc.loops.read.statements import ReadNest, read_nest
from ctcc.loops.read.syntax import Node, ParsedUnit
from ctcc.loops.read.templates import Instances, identify, is_templated
from ctcc.loops.sizes import USUAL_LENGTH
from ctcc.loops.walk import loops

if TYPE_CHECKING:
    from ctcc.program.source import LoopKey, Preprocessed

MOST_NESTS = 16
MOST_ATTEMPTS = 120
MOST_INSTANCES = 4
# A call that takes over this many levels has long paid for itself.
_MOST_LEVELS = 3
# An outer loop has more to test, and so is likelier to fail its guard.
_LEAST_GAIN_OF_OUTER, _LEAST_GAIN_OF_DOUBTFUL = 1.04, 1.3
# A loop that is neither in another nor around one seldom matters, and each nest costs compile time.
_LEAST_GAIN_ALONE = 1.3
_PRAGMA = re.compile(rb"^#pragma\s+(.*)", re.MULTILINE)
_KNOWN_PRAGMA = re.compile(
    rb"once|omp |message|(push|pop)_macro|redefine_extname|weak|(end)?region|mark|warning"
    rb"|(no)?unroll|ivdep|simd|vector|pack\s*\([\s\d,]*(push|pop)?[\s\d,]*\)"
    rb"|(GCC|clang) (diagnostic|visibility|system_header|poison|warning|deprecated)"
    rb"|(GCC|clang) (unroll|ivdep|novector|loop)"
)
_OWN_CODE = re.compile(
    rb"__attribute(?:__)?\s*\(\([^;{]*?\b(?:__)?(target|target_clones|optimize|optnone|scalar_storage_order|ms_struct"
    rb"|no_caller_saved_registers|interrupt)(?:__)?\b|\[\[\s*(?:gnu|clang)::(target|optimize|optnone)"
)


class Surveyed(NamedTuple):
    outcomes: list[Outcome]
    attempts: list[Outcome]  # at every level, of those that came to the choice of a schedule


def survey(
    source: Preprocessed,
    language: str,
    places: list[Place],
    build: Build,
    wishes: Mapping[LoopKey | None, Wish],
    barred: Mapping[int, str],
    adviser: Adviser,
) -> Surveyed:
    """The wish for None holds for each loop that has none. No call can go at a `barred` offset."""
    try:
        _check_directives(source.code)
        unit = ParsedUnit(source.text, language, build.standard, build.architecture)
    except Refusal as refusal:
        return Surveyed([Outcome(place, "", refusal.reason) for place in places if place.is_promising], [])
    own = _Survey(unit, places, build, wishes, barred, adviser)
    outcomes = own.outcomes()
    ranked = sorted((each for each in outcomes if each.optimised), key=lambda each: -each.saving)
    surplus = {each.site for each in ranked[MOST_NESTS:]}
    reason = f"{MOST_NESTS} other nests of this file are predicted to gain more"
    return Surveyed(
        [each.refused(reason) if each.site in surplus else each for each in outcomes], own.attempts
    )


def _check_directives(own_code: bytes) -> None:
    if b"ctcc_slot" in own_code:
        raise Refusal("the file holds a patch by ctcc already")
    for pragma in _PRAGMA.finditer(own_code):
        if not _KNOWN_PRAGMA.match(pragma[1]):
            raise Refusal(f"the file has `{pragma[0][:50].decode(errors='replace').strip()}`")
    if found := _OWN_CODE.search(own_code):
        raise Refusal(f"the file uses the attribute `{(found[1] or found[2]).decode()}`")


class _Survey:
    def __init__(
        self,
        unit: ParsedUnit,
        places: list[Place],
        build: Build,
        wishes: Mapping[LoopKey | None, Wish],
        barred: Mapping[int, str],
        adviser: Adviser,
    ) -> None:
        self._adviser = adviser
        self._unit, self._build, self._wishes, self._barred = unit, build, wishes, barred
        self._places = {place.offset: place for place in places}
        self._promising = sorted(place.offset for place in places if place.is_promising)
        self._instances, self._tried = Instances(unit), 0
        self.attempts: list[Outcome] = []

    def outcomes(self) -> list[Outcome]:
        found: list[Outcome] = []
        done = 0
        for offset, place in sorted(self._places.items()):
            if offset < done or not place.is_promising:
                continue
            if (node := function_around(self._unit, offset)) is None:
                found.append(Outcome(place, "", "it lies outside a function, or where libclang sees no loop"))
                continue
            done = node.span[1]
            if self._unit.is_cxx and is_templated(node):
                found += self._in_template(node, place)
            else:
                found += self._in_function(Function(node, self._build))
        return found

    def _in_function(self, function: Function) -> list[Outcome]:
        return [each for loop in self._outermost(function.node) for each in self._nest(loop, function)]

    def _in_template(self, pattern: Node, first: Place) -> list[Outcome]:
        if self._build.standard.endswith("++98"):
            return [Outcome(first, pattern.name, "it lies in a template, which needs C++11 or later")]
        if not (nodes := self._instances.of(pattern)):
            return [Outcome(first, pattern.name, "no function of this file uses its template by name")]
        found: dict[object, Outcome] = {}
        for node in nodes[:MOST_INSTANCES]:
            try:
                instance = identify(node, pattern)
                own = self._in_function(Function(node, self._build, pattern))
            except Refusal as refusal:
                instance, own = None, [Outcome(first, node.name, refusal.reason)]
            for each in (replace(each, instance=instance) for each in own):
                found.setdefault(each.site if each.optimised else (each.place, each.reason), each)
        return list(found.values())

    def _outermost(self, node: Node) -> Iterator[Node]:
        """The loops under a node that lie in no other, and are or hold one that is promising."""
        pending = node.children[::-1]
        while pending:
            start, end = (child := pending.pop()).span
            if bisect_left(self._promising, start) == bisect_left(self._promising, end):
                continue
            if child.kind in LOOPS:
                yield child
            else:
                pending += reversed(child.children)

    def _nest(self, loop: Node, function: Function) -> list[Outcome]:
        """The outcomes in and under a loop."""
        if (start := loop.span[0]) not in self._places:
            return []
        inner = [each for child in self._outermost(loop) for each in self._nest(child, function)]
        place = self._places[start]
        wish = self._wishes.get(place.key) or self._wishes.get(None)
        if wish is None:
            return inner
        own = self._attempt(loop, function, place, wish)
        self.attempts += [own] if own.problem else []
        count = (loops(own.problem.nest.body)[0].trips if own.problem else None) or USUAL_LENGTH
        inner = [replace(each, runs=each.runs * count) for each in inner]
        rewritten = [each for each in inner if each.optimised]
        if not own.optimised:
            is_new = own.reason and not rewritten and own.reason not in (each.reason for each in inner)
            return [*([own] if is_new else []), *inner]
        cycles = own.optimised.problem.own_cycles
        otherwise = cycles - sum(each.saving for each in rewritten)
        is_forced = [self._wishes.get(each.place.key) for each in rewritten]
        is_doubtful = own.optimised.rewritten.layout.is_doubtful
        is_better = otherwise > cycles / own.optimised.gain * (
            _LEAST_GAIN_OF_DOUBTFUL if is_doubtful else _LEAST_GAIN_OF_OUTER
        )
        # The usual size is in cache, where tiling shows no gain.
        is_better |= own.optimised.is_measured or (not is_doubtful and own.optimised.is_for_large_data)
        if wish.forced or not rewritten or (is_better and not any(is_forced)):
            # Where its guard fails, the user's loop runs, with the inner calls in it.
            return [own, *(rewritten if is_doubtful or own.worksharing else [])]
        return inner

    def _attempt(self, loop: Node, function: Function, place: Place, wish: Wish) -> Outcome:
        name, problem = function.node.name, None
        if place.offset in self._barred:
            return Outcome(place, name, self._barred[place.offset])
        if self._tried >= MOST_ATTEMPTS:
            return Outcome(place, name, f"ctcc tries only the first {MOST_ATTEMPTS} loops of a file")
        try:
            read = read_nest(loop, function, lambda offset: self._places.get(offset, place).key[1])
            if _depth(read) > _MOST_LEVELS and not wish.forced:
                return Outcome(place, name)
            if _depth(read) == 1 and not read.limits:
                return Outcome(
                    place, name, "its length cannot be tested before it, and a short loop would lose"
                )
            self._tried += 1
            is_shared = read.worksharing is not None and read.worksharing.team is not None
            problem = problem_of(read.nest, self._build, wish, is_shared)
            optimised = optimise(problem, self._adviser)
            is_alone = _depth(read) == 1 and not any(each.kind in LOOPS for each in loop.ancestors())
            if is_alone and optimised.gain < _LEAST_GAIN_ALONE and not (wish.forced or optimised.is_measured):
                return Outcome(place, name, NO_GAIN, problem=problem)
            return Outcome(place, name, "", read, optimised, problem=problem)
        except Refusal as refusal:
            return Outcome(place, name, refusal.reason, problem=problem)
        except (RecursionError, ArgumentError):  # as ctypes passes the first on
            return Outcome(place, name, "an expression in it is nested too deeply")


def _depth(read: ReadNest) -> int:
    def depth(block: Block) -> int:
        return max((1 + depth(each.body) for each in block if isinstance(each, For)), default=0)

    return depth(read.nest.body)

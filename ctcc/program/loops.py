"""Finds a unit's loops: where each is, its features, and how hot it is likely to be."""

from __future__ import annotations

import os
import re

from ctcc.program.counts import count_loops
from ctcc.program.declarations import Declarations
from ctcc.program.grammar import new_parser, parse_in_time
from ctcc.program.inlining import SmallFunctions
from ctcc.program.lexical import WORD_BYTES, may_close_do_loop
from ctcc.program.loop_features import LoopTree, describe
from ctcc.program.loop_reader import LoopReader
from ctcc.program.pragmas import loop_pragmas, loops_bound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.loop_reader import LoopFacts
    from ctcc.program.outline import FunctionSpan
    from ctcc.program.source import LoopKey, Preprocessed

# The trip count assumed where it is unknown, and the most that a known one counts for.
_ASSUMED_TRIPS = 16
_CAST_OR_OPERAND = re.compile(rb"\(([a-zA-Z_]\w*)\)(?=\s*[-+*&(])")


class SourceLoop:
    """`ordinal` says which `for`, `while` or `do` of its line starts the loop, from 0.

    `weight` estimates its share of the run time; only its ratio to other loops' weights has meaning.
    """

    __slots__ = (
        *("accepts_directive", "depth", "features", "file", "function"),
        *("innermost", "line", "ordinal", "parent", "weight"),
    )

    def __init__(self, key: LoopKey, function: str, parent: int | None, features: dict[str, float]) -> None:
        self.file, self.line, self.ordinal = key
        self.function, self.parent, self.features = function, parent, features
        self.depth = int(features["depth"])
        self.innermost = features["height"] == 1
        self.accepts_directive = True
        self.weight = 0.0

    @property
    def key(self) -> LoopKey:
        """Its file, its line, and which loop on that line it is."""
        return self.file, self.line, self.ordinal


def find_loops(
    source: Preprocessed, shapes: dict[FunctionSpan, bytes], declarations: bytes, language: str
) -> list[SourceLoop]:
    """The loops of the functions that have these shapes, in source order."""
    parser = new_parser(language)
    known = Declarations(declarations, parser)
    small = SmallFunctions(source.masked, shapes, parser)
    collector = _Collector(source)
    for function, shape in shapes.items():
        if count_loops(shape) <= 0:
            continue
        # A plain head stands in for the real one, whose attributes and templates can defeat the grammar.
        head = b"void f(%s)" % function.parameters
        text = head + _settle_casts(source.masked[function.start : function.end], known)
        reader = LoopReader(text, known, small)
        reader.read(parse_in_time(parser, text))
        collector.add(function, reader.loops, function.start - len(head))
    return collector.finish()


def _settle_casts(body: bytes, declarations: Declarations) -> bytes:
    """tree-sitter knows no typedefs: it may read `(n) + (i)` as a cast, or `(real)(x)` as a call."""

    def settle(match: re.Match[bytes]) -> bytes:
        before = body[max(0, match.start() - 40) : match.start()].rstrip()
        if before[-1:] in WORD_BYTES + b")]>" and not before.endswith(b"return"):
            return match[0]  # an argument or a condition
        return b" " * len(match[0]) if declarations.is_type(match[1]) else b" %s " % match[1]

    return _CAST_OR_OPERAND.sub(settle, body)


class _Collector:
    def __init__(self, source: Preprocessed) -> None:
        self._masked = source.masked
        self._keys = {offset: key for offset, _, key in source.loop_keywords()}
        self._pragmas = loop_pragmas(source)
        self._loops: list[SourceLoop] = []
        self._calls: dict[str, float] = {}  # how often the busiest loop that calls each function runs

    def add(self, function: FunctionSpan, found: list[LoopFacts], shift: int) -> None:
        if any(facts.offset + shift not in self._keys for facts in found):
            return  # recovery from a syntax error invented a loop
        nests: dict[LoopFacts, LoopTree] = {}
        for facts in reversed(found):
            nests[facts] = LoopTree(facts, [nests[child] for child in facts.children])
        indices = {facts: index for index, facts in enumerate(found, len(self._loops))}
        chains: dict[LoopFacts | None, list[LoopTree]] = {None: []}
        for facts in found:
            chain = chains[facts] = [nests[facts], *chains[facts.parent]]
            pragmas = [self._pragmas.get(nest.loop.offset + shift, []) for nest in chain]
            features = describe(chain[0], chain[1:])
            features["openmp"] = float(any(b"omp" in pragma for pragma in pragmas))
            features["on_gpu"] = float(function.runs_on_gpu())
            offset, parent = facts.offset + shift, indices[facts.parent] if facts.parent else None
            loop = SourceLoop(self._keys[offset], os.fsdecode(function.name), parent, features)
            is_claimed = any(loops_bound(pragma) > level for level, pragma in enumerate(pragmas))
            loop.accepts_directive = facts.can_take_pragma and not is_claimed and self._has_room(offset)
            self._weigh(loop, chain)
            self._loops.append(loop)

    def _has_room(self, offset: int) -> bool:
        has_attribute = self._masked[max(0, offset - 200) : offset].rstrip().endswith(b"]]")
        return not has_attribute and not may_close_do_loop(self._masked, offset)

    def _weigh(self, loop: SourceLoop, chain: list[LoopTree]) -> None:
        iterations = 1.0
        for nest in chain:
            iterations *= min(nest.trip_count() or _ASSUMED_TRIPS, _ASSUMED_TRIPS)
        loop.weight = iterations * (1 + loop.features["operations"])
        for callee in map(os.fsdecode, chain[0].loop.callees):
            self._calls[callee] = max(self._calls.get(callee, 1.0), iterations)

    def finish(self) -> list[SourceLoop]:
        # Two inclusions of a header share their keys, and so their directives.
        refused = {loop.key for loop in self._loops if not loop.accepts_directive}
        for loop in self._loops:
            loop.weight *= self._calls.get(loop.function, 1.0)
            loop.accepts_directive = loop.key not in refused
        return self._loops

"""The loops that a program's time goes to, and what `ctcc --explain` says of each."""

import os
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec
import tree_sitter
import tree_sitter_c
import tree_sitter_cpp

from benchmarks.numerical.sampling import Frame, Origin, Site, origins
from benchmarks.real_programs.recording import Compile
from benchmarks.real_programs.timing import run
from benchmarks.real_programs.workspace import CTCC_FOR

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_MARKER = re.compile(rb'^# (\d+) "(.*)".*\n', re.MULTILINE)


class HotSpot(msgspec.Struct, frozen=True, kw_only=True):
    """A loop, or time that is in none. It has a schedule or a reason."""

    file: str = ""
    line: int = 0
    function: str
    schedule: str | None = None
    reason: str | None = None


class _Loop(NamedTuple):
    file: Path
    line: int
    last_line: int
    function: str


class _Nest(msgspec.Struct):
    file: str
    line: int
    schedule: str | None
    reason: str | None


class _Explanation(msgspec.Struct):
    nests: list[_Nest]


class _Unit:
    def __init__(self, command: Compile, tree: Path, variables: dict[str, str]) -> None:
        self._tree, self._loops = tree, _loops_of(command, tree, variables)
        explain = [CTCC_FOR[command.compiler], "--explain", "--json", *command.arguments]
        said = msgspec.json.decode(run(explain, command.folder, variables), type=_Explanation)
        self._nests = {((command.folder / nest.file).resolve(), nest.line): nest for nest in said.nests}

    def loop_at(self, frames: list[Frame]) -> HotSpot | None:
        """The rewritten nest around this code, or else the innermost loop, with the nearest reason."""
        around = [
            loop
            for frame in frames
            for loop in sorted(self._loops.get(frame.file, ()), reverse=True)
            if loop.line <= frame.line <= loop.last_line
        ]
        listed = [(loop, nest) for loop in around if (nest := self._nests.get((loop.file, loop.line)))]
        for loop, nest in reversed(listed):
            if nest.schedule:
                return self._spot(loop, nest.schedule, None)
        reason = listed[0][1].reason if listed else "--explain does not list the loop"
        return self._spot(around[0], None, reason) if around else None

    def _spot(self, loop: _Loop, schedule: str | None, reason: str | None) -> HotSpot:
        file, function = str(loop.file.relative_to(self._tree)), loop.function
        return HotSpot(file=file, line=loop.line, function=function, schedule=schedule, reason=reason)


class LoopFinder:
    """For a tree that these commands built with -g."""

    def __init__(self, tree: Path, compiles: list[Compile], variables: dict[str, str]) -> None:
        self._tree, self._variables = tree.resolve(), variables
        self._compiles = {each.sources[0].resolve(): each for each in compiles}
        self._units: dict[Path, _Unit] = {}

    def hot_spots(self, shares: dict[Site, float]) -> list[tuple[HotSpot, float]]:
        """The hottest is first."""
        found = defaultdict[HotSpot, float](float)
        for binary in {site.binary for site in shares}:
            sites = [site for site in shares if site.binary == binary]
            is_own = binary.is_relative_to(self._tree)
            known = origins(binary, [site.offset for site in sites]) if is_own else {}
            for site in sites:
                found[self._spot(site, known[site.offset]) if is_own else _outside(site)] += shares[site]
        return sorted(found.items(), key=lambda item: -item[1])

    def _spot(self, site: Site, origin: Origin) -> HotSpot:
        source, function = origin.unit, _bare(site.symbol)
        if source is None or source not in self._compiles:
            reason = "it is not compiled from C or C++" if source else "it has no source, as a call stub has"
            return HotSpot(function=function, reason=reason)
        if source not in self._units:
            self._units[source] = _Unit(self._compiles[source], self._tree, self._variables)
        loop = self._units[source].loop_at(origin.frames)
        return loop or HotSpot(function=function, reason="it is in no loop of its own function")


def _outside(site: Site) -> HotSpot:
    is_kernel = site.binary.name.startswith("[kernel")
    name = "the kernel" if is_kernel else site.binary.name
    return HotSpot(function=name, reason=f"outside the program, in {name}")


def _bare(function: str) -> str:
    return function.partition("(")[0]


def _loops_of(unit: Compile, tree: Path, variables: dict[str, str]) -> dict[Path, list[_Loop]]:
    """By file. The source is preprocessed, since #if can hide a loop's end."""
    with tempfile.TemporaryDirectory() as scratch:
        run([unit.compiler, *unit.arguments_writing_to(Path(scratch)), "-E"], unit.folder, variables)
        text = Path(scratch, "unit.o").read_bytes()
    lines: list[bytes] = []
    places: list[tuple[Path, int]] = []
    _, *pieces = _MARKER.split(text)
    for first, name, piece in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if (file := (unit.folder / os.fsdecode(name)).resolve()).is_relative_to(tree):
            lines += (own := piece.split(b"\n"))
            places += [(file, int(first) + number) for number in range(len(own))]
    grammar = tree_sitter_c if unit.sources[0].suffix == ".c" else tree_sitter_cpp
    waiting = [
        tree_sitter.Parser(tree_sitter.Language(grammar.language())).parse(b"\n".join(lines)).root_node
    ]
    loops = defaultdict(list)
    while waiting:
        node = waiting.pop()
        waiting += node.named_children
        if node.type in _LOOPS:
            (file, first_line), (_, last_line) = places[node.start_point[0]], places[node.end_point[0]]
            loops[file].append(_Loop(file, first_line, last_line, _function_around(node)))
    return loops


def _function_around(node: tree_sitter.Node | None) -> str:
    while node and node.type != "function_definition":
        node = node.parent
    declarator = node and node.child_by_field_name("declarator")
    text = declarator.text if declarator else None
    return " ".join(_bare((text or b"").decode(errors="replace")).split()).lstrip("*& ")

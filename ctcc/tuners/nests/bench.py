"""Builds versions of one nest into libraries, times them in a child process, and makes records of that."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from subprocess import TimeoutExpired
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ctcc.driver.target import this_machine
from ctcc.loops.description import FEATURE_VERSION
from ctcc.loops.emit.function import Rewritten, Version, runtime
from ctcc.loops.emit.helpers import LIBRARY_PREFIX, Helpers
from ctcc.loops.emit.plain import PLAIN, plain_function
from ctcc.loops.emit.unit_code import code_and_entries
from ctcc.loops.ir import Refusal
from ctcc.loops.problem import Problem
from ctcc.loops.sizes import MIDDLE, OWN, SMALL
from ctcc.loops.space import Candidate
from ctcc.process_tree import run_tree
from ctcc.searching.native_library import native_program
from ctcc.searching.records import stored_compiler, stored_machine
from ctcc.store.record import CompilerVersion, NestRecord
from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.generated_code import assembly_of, embedded, link_library, marked
from ctcc.tuners.nests.memory import Memory
from ctcc.tuners.nests.values import NO_INPUTS, Caller

USERS_LOOP = "user"
# Calls of several lengths, so that no schedule wins by happening to leave no iterations over.
_CALLS = {SMALL: 3, MIDDLE: 2}
_SPREAD = 0.3
_MOST_BYTES, _MOST_OPERATIONS, _MOST_SECONDS = 160 << 20, 4e9, 120
_LINKAGE = '__attribute__((visibility("hidden")))'
_FAILS = "it fails on made-up data"
Entry = tuple[str, int]  # a library, and a place in its table


class Timings(Struct):
    """For each size, the nanoseconds of each round by name. A version that did not run there has none."""

    sizes: list[dict[str, list[float]]]
    wrong: set[str] = field(default_factory=set)  # by their results, or by a crash


class Bench(Struct):
    """What a timing needs once everything is built. It is plain data, so it can wait in a file."""

    timer: str
    memory: list[list[int]]
    reference: Entry = ("", 0)
    entries: dict[str, Entry] = field(default_factory=dict)

    def time(
        self, names: Sequence[str], rounds: int, prunes: bool = False, counts_declined: bool = False
    ) -> Timings:
        """With the user's loop. `prunes` cuts short the rounds of long runs. Raises Refusal.

        With `counts_declined`, a version whose guard declines is timed too, with the loop that then runs.
        """
        found, left = Timings([{} for _ in self.memory]), [each for each in names if each in self.entries]
        numbers = [rounds, prunes, counts_declined, len(self.memory), *chain(*self.memory)]
        text = " ".join(map("{:d}".format, numbers)).encode()
        while True:
            listed = [USERS_LOOP, "", *left]
            entries = (self.entries[name] if name else self.reference for name in listed)
            command = [self.timer, *(str(word) for entry in entries for word in entry)]
            try:
                done = run_tree(command, os.environ, text, _MOST_SECONDS)
            except TimeoutExpired:
                raise Refusal(f"timing it takes over {_MOST_SECONDS} s") from None
            lines = [line.split() for line in done.stdout.decode().splitlines()]
            if not done.returncode:
                break
            culprit = [0, *(int(each[1]) for each in lines if each[:1] == ["trying"] and each[1:])][-1]
            if culprit < 2:
                raise Refusal(_FAILS)
            found.wrong.add(left.pop(culprit - 2))
        found.wrong |= {listed[int(line[2])] for line in lines if line[0] == "wrong"}
        for _, size, place, time in (line for line in lines if line[0] == "time"):
            if listed[int(place)] not in found.wrong:
                found.sizes[int(size)].setdefault(listed[int(place)], []).append(float(time))
        if not any(found.sizes):
            raise Refusal("its results on made-up data are not finite")
        return found


class _Group(NamedTuple):
    """Versions that are compiled together."""

    versions: dict[str, Rewritten]
    vectorises: bool


class Builder:
    """`options` are for the user's loop. Raises Refusal if the nest cannot be timed alone."""

    def __init__(self, problem: Problem, compiler: Compiler, options: list[str], folder: Path) -> None:
        self._problem, self._compiler, self._options, self._folder = problem, compiler, options, folder
        self._libraries = 0
        timer = native_program(Path(__file__).with_name("timer.c"), compiler.command[0], ["-ldl", "-lm"])
        self.bench = Bench(str(timer), [each.numbers() for each in memories(problem)])

    def add(self, versions: dict[str, tuple[Rewritten, bool]], workers: int = 1) -> None:
        """Each with whether it needs the compiler's vectoriser. One that does not compile is left out."""
        problem, is_first = self._problem, not self._libraries
        if is_first and problem.build.fuses:
            # The compiler fuses the plain loop as it likes, so the unscheduled nest is the reference.
            guard, plain = problem.guard.cheapest_first(), (Version(problem.nest),)
            unchanged = Rewritten(problem.nest, problem.layout, guard, plain, (), False, False)
            versions = {"": (unchanged, False), **versions}
        groups = [
            _Group(dict(own[start::workers]), vectorises)
            for vectorises in (False, True)
            if (own := [(name, each) for name, (each, needs) in versions.items() if needs == vectorises])
            for start in range(min(workers, len(own)))
        ]
        symbols: dict[str, str] = {}
        assemblies: list[str] = []
        for entries, assembly in self._compiled(groups, workers):
            mark = f"m{len(assemblies)}_"  # Two schedules may give the same code.
            symbols |= {name: marked(entry, mark) for name, entry in entries.items()}
            assemblies.append(embedded([assembly], LIBRARY_PREFIX, mark))
        self._link(assemblies, symbols, is_first)

    def _compiled(self, groups: list[_Group], workers: int) -> Iterator[tuple[dict[str, str], str]]:
        """Each group's entries by name, and its assembly. A group that fails is tried one by one."""
        build = self._problem.build
        texts = [code_and_entries([*each.versions.values()], Helpers(build), _LINKAGE) for each in groups]

        def assemble(group: _Group, text: tuple[str, list[str]]) -> str | None:
            return assembly_of(self._compiler, text[0], group.vectorises, build.fuses, is_kept=False)

        with ThreadPoolExecutor(workers) as pool:
            assemblies = list(pool.map(assemble, groups, texts))
        for (versions, vectorises), (_, entries), assembly in zip(groups, texts, assemblies, strict=True):
            if assembly:
                yield dict(zip(versions, entries, strict=True)), assembly
            elif len(versions) > 1:
                yield from self._compiled([_Group({x: versions[x]}, vectorises) for x in versions], workers)

    def _link(self, assemblies: list[str], symbols: dict[str, str], is_first: bool) -> None:
        self._libraries += 1
        library, table = str(self._folder / f"nest-{self._libraries}.so"), [*symbols.values()]
        lines = [runtime()["slots"], *(f"{_LINKAGE} int {each}(void *);" for each in table)]
        if is_first:
            symbols, table = symbols | {USERS_LOOP: PLAIN}, [*table, PLAIN]
            lines.append(plain_function(self._problem.read))
        lines.append(f"int (*ctcc_entries[])(void *) = {{{', '.join([*table, '0'])}}};")
        text = "\n".join([*lines, *assemblies])
        if not link_library(self._compiler, self._options, text, library):
            raise Refusal("the compiler refuses the generated code")
        self.bench.entries |= {name: (library, place) for place, name in enumerate(symbols)}
        if is_first:
            self.bench.reference = self.bench.entries.pop("", self.bench.entries[USERS_LOOP])


def memories(problem: Problem) -> list[Memory]:
    """For each size; an empty one where no call can be made up."""
    caller, lengths = Caller(problem), random.Random(problem.digest)
    found = {}
    # The formulas that suit the middle size mostly suit the others.
    for size in sorted(problem.sizes, key=lambda each: each.name != MIDDLE):
        found[size] = Memory()
        with suppress(Refusal):
            memory = Memory()
            for _ in range(_CALLS.get(size.name, 1)):
                length = size.length * (1 if size.name == OWN else 1 + _SPREAD * (lengths.random() - 0.5))
                memory.add(caller.call(replace(problem.space.sizes.at(round(length)), name=size.name)))
            found[size] = (
                memory if memory.length <= _MOST_BYTES and size.operations <= _MOST_OPERATIONS else Memory()
            )
    if not any(each.slots for each in found.values()):
        is_long = problem.sizes[0].operations > _MOST_OPERATIONS or problem.sizes[0].footprint > _MOST_BYTES
        raise Refusal("at its own size it is too large to be timed many times" if is_long else NO_INPUTS)
    return [found[each] for each in problem.sizes]


class Described(Struct):
    """All of a nest's records but the timings. `rows` are by schedule, and then by size."""

    program: str
    nest: str
    compiler: CompilerVersion
    sizes: list[str]
    features: list[list[int]]
    rows: dict[str, list[list[int]]]

    def records(self, timings: Timings) -> list[NestRecord]:
        """Other work only ever slows a run, so each version's quickest counts."""
        found = []
        for place, times in enumerate(timings.sizes):
            if names := [name for name in self.rows if name in times]:
                record = NestRecord(
                    program=self.program,
                    nest=self.nest,
                    size=self.sizes[place],  # type: ignore[arg-type]
                    compiler=self.compiler,
                    hardware=stored_machine(this_machine()),
                    feature_version=FEATURE_VERSION,
                    features=self.features[place],
                    schedules=names,
                    schedule_features=[number for name in names for number in self.rows[name][place]],
                    speedups=[float(f"{min(times[USERS_LOOP]) / min(times[name]):.3g}") for name in names],
                )
                found.append(record)
        return found


def described(
    problem: Problem, candidates: Mapping[str, Candidate], program: str, compiler: Compiler
) -> Described:
    rows = {name: problem.describer.of_schedule(each) for name, each in candidates.items()}
    sizes = [each.name for each in problem.sizes]
    return Described(
        program, problem.digest, stored_compiler(compiler), sizes, problem.describer.of_nest, rows
    )

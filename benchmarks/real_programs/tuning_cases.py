"""The programs that `ctcc tune` is measured on: those that build soonest, and only the target that is run.

Commands are shell text, with CC and CXX exported. INPUTS is one folder for tuning and another for scoring.
"""

import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks.real_programs.inputs import dimacs, prose
from benchmarks.real_programs.recipes import RECIPES

_MAKE = 'make -j2 CC="$CC" CXX="$CXX"'
_TEXT = '"$INPUTS/words.txt"'
_SOLVE = '"$INPUTS/crowded.cnf"'


@dataclass(frozen=True, kw_only=True)
class Case:
    prepare: str = ""  # once, for every compiler
    configure: str = ""
    build: str
    run: str
    scoring_run: str = ""  # An interpreter's input is its script.


CASES = {
    "zopfli": Case(build=f"{_MAKE} zopfli", run='./zopfli -c "$INPUTS/short.txt"'),
    "picosat": Case(
        prepare='CC=gcc CFLAGS="-O2 -DNDEBUG" ./configure.sh',
        build=f"{_MAKE} picosat",
        run=f"./picosat {_SOLVE} || test $? = 20",
    ),
    "bzip2": Case(build=f"{_MAKE} bzip2", run=f"LD_LIBRARY_PATH=. ./bzip2 -9 < {_TEXT}"),
    "xxhash": Case(
        build=f"CFLAGS=-O2 {_MAKE} xxhsum",
        run=f"for kind in 0 1 2 3; do yes {_TEXT} | head -80 | xargs -d '\\n' ./xxhsum -H$kind; done",
    ),
    "minisat": Case(
        # In later standards, clang refuses its format strings.
        build=f'{_MAKE} r MINISAT_REL="-O2 -DNDEBUG -std=gnu++98" MINISAT_RELSYM=',
        # Its other lines give times and memory.
        run=f"build/release/bin/minisat {_SOLVE} | grep -oE '^(conflicts|decisions) +: [0-9]+|^UNSAT'",
    ),
    "libdeflate": Case(build=f"{_MAKE} gzip", run=f"for level in 1 6 9; do ./gzip -$level < {_TEXT}; done"),
    "lua5.4": Case(
        prepare=RECIPES["lua5.4"].configure,
        build='make -j2 -C src lua CC="$CC -std=gnu99" SYSCFLAGS=-DLUA_USE_LINUX SYSLIBS="-Wl,-E -ldl"',
        run='src/lua "$SCRIPTS/answers.lua"',
        scoring_run=f'src/lua "$SCRIPTS/concordance.lua" < {_TEXT}',
    ),
    "mawk": Case(
        configure="CFLAGS=-O2 ./configure",
        build=f"{_MAKE} mawk",
        run=f'./mawk -f "$SCRIPTS/words.awk" {_TEXT} {_TEXT}',
        scoring_run=f'./mawk -f "$SCRIPTS/initials.awk" {_TEXT} {_TEXT}',
    ),
}


def inputs_for(use: str, work: Path) -> Path:
    """`use` seeds them."""
    folder = work / f"inputs-for-{use}"
    if not (folder / "crowded.cnf").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng = random.Random(use)
        (folder / "words.txt").write_text(text := prose(rng))
        (folder / "short.txt").write_text(text[:50_000])
        (folder / "crowded.cnf").write_text(dimacs(_crowded_clauses(rng)))
    return folder


def _crowded_clauses(rng: random.Random, variables: int = 230) -> list[list[int]]:
    """Random 3-SAT, dense enough to have no solution, so that the work hardly depends on luck."""
    triples = (rng.sample(range(1, variables + 1), 3) for _ in range(5 * variables))
    return [[rng.choice((number, -number)) for number in triple] for triple in triples]

"""The files whose nests are measured, each with one command: kernels, real programs and generated nests."""

import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from benchmarks.real_programs.debian import install_missing, upstream_tree
from benchmarks.schedules.generated import FAMILIES, function
from ctcc import cache
from ctcc.driver.classify import parse
from ctcc.driver.command import resolve
from ctcc.driver.job import Job
from ctcc.driver.nest_conditions import build_for_nests, options_for_timing
from ctcc.driver.preferences import Preferences
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.loops.candidates import places
from ctcc.loops.problem import Problem, Wish
from ctcc.loops.survey import survey
from ctcc.loops.walk import loops
from ctcc.toolchains.compiler import Compiler, identify
from ctcc.toolchains.invocation import Role
from ctcc.tuners.kernels import all_kernels, loop_kernels
from ctcc.tuners.nests.search import Fixed

_COMMANDS = (
    *["gcc -O2"] * 4,
    *["gcc -O3"] * 3,
    *["clang-19 -O2"] * 3,
    "gcc -O3 -march=x86-64-v3 -ffp-contract=off",
    "clang-19 -O3 -march=x86-64-v3",
)
# No program is configured. Its sources get one small config.h, and any that then fail are left out.
_TO_TRAIN_ON = {
    "cminpack": "*.c",
    "dcraw": "dcraw.c",
    "fasttree": "**/*.c",
    "gsl": "[cefilow]*/[!c]*.c",
    "hpcc": "[DFPSh]*/**/*.c",
    "kissfft": "**/*.c",
    "lame": "libmp3lame/*.c",
    "libfann": "src/floatfann.c",
    "libsvm": "svm.cpp",
    "libvorbis": "lib/*.c",
    "nec2c": "**/*.c",
    "newmat": "newmat*.cpp",
    "phyml": "src/[elmos]*.c",
    "probcons": "Main.cc",
    "speexdsp": "libspeexdsp/*.c",
}
_TO_REPORT_ON = {
    "alglib": "**/src/[al][pil]*.cpp",
    "clustalo": "src/**/*.c",
    "liblinear": "*.cpp",
    "mrbayes": "src/[lu]*.c",
    "tetgen": "tetgen.cxx",
    "vlfeat": "vl/*.c",
}
_HEADERS = ("libgsl-dev", "libogg-dev", "libspeexdsp-dev")
_CONFIGURATION = """\
#define FLOATING_POINT
#define USE_SMALLFT
#define EXPORT
#define STDC_HEADERS 1
#define HAVE_STDINT_H 1
#define HAVE_ERRNO_H 1
typedef float ieee754_float32_t;
"""
_DEFINES = ("-DHAVE_CONFIG_H", "-DNODEPS", "-DNumInsertStates=2", '-DVERSION="1"', "-I/usr/include/speex")
_FUNCTIONS_IN_A_FILE = 4
GENERATED = "generated"


class Source(Struct):
    program: str
    kind: str  # kernel, real or generated
    words: list[str]

    @property
    def name(self) -> str:
        return cache.digest(self.words)[:12]


class Found(Struct):
    problem: Problem
    compiler: Compiler
    options: list[str]


def sources(work: Path, held_out: bool, generated_rounds: int = 0) -> list[Source]:
    found = [*_kernels(held_out), *_real(work, _TO_REPORT_ON if held_out else _TO_TRAIN_ON)]
    return [*found, *generated(work, generated_rounds)]


def nests_in(source: Source) -> list[Found]:
    """At every level; but of generated ones only the outermost."""
    command = resolve("ctcc", source.words)
    invocation = parse(command)
    compiler = identify([command.compiler, *invocation.words(Role.MACHINE)])
    assert compiler
    try:
        (unit,) = Job(compiler, invocation, Preferences("."), Watched()).units
    except DoesNotPreprocess:
        return []
    text, language = unit.preprocessed(), unit.source.language
    build = build_for_nests(compiler, invocation, language, {"nests": "on"})
    if isinstance(build, str) or not any(each.is_promising for each in places(text)):
        return []
    attempts = survey(
        text, language, places(text), build, {None: Wish()}, {}, Fixed(lambda _: [], False)
    ).attempts
    problems = [each.problem for each in attempts if each.problem]
    if source.kind == GENERATED:
        problems = list({getattr(loops(x.nest.body)[0].origin, "line", 0): x for x in problems}.values())
    return [Found(each, compiler, options_for_timing(invocation, build)) for each in problems]


def generated(work: Path, rounds: int) -> Iterator[Source]:
    folder = work / "schedules" / GENERATED
    folder.mkdir(parents=True, exist_ok=True)
    for turn in range(rounds):
        for family, (_, files) in FAMILIES.items():
            for number in range(turn * files, (turn + 1) * files):
                numbers = range(number * _FUNCTIONS_IN_A_FILE, (number + 1) * _FUNCTIONS_IN_A_FILE)
                (path := folder / f"{family}{number}.c").write_text(
                    "".join(function(family, x) for x in numbers)
                )
                yield Source(family, GENERATED, _command(path.name, path))


def _command(seed: str, path: Path, *more: str) -> list[str]:
    return [*random.Random(seed).choice(_COMMANDS).split(), *more, "-c", str(path)]


def _kernels(held_out: bool) -> Iterator[Source]:
    for kernel in (each for each in (*all_kernels(), *loop_kernels()) if each.held_out == held_out):
        precisions = ["double", "float"]
        random.Random(kernel.name).shuffle(precisions)
        for precision in precisions[: 1 if held_out else 2]:
            words = _command(kernel.name + precision, kernel.path, f"-DREAL={precision}")
            yield Source(kernel.name.removesuffix("_c"), "kernel", words)


def _real(work: Path, programs: dict[str, str]) -> Iterator[Source]:
    install_missing(_HEADERS)
    (own := work / "schedules" / "include").mkdir(parents=True, exist_ok=True)
    (own / "config.h").write_text(_CONFIGURATION)
    for program, pattern in programs.items():
        try:
            tree = upstream_tree(program, work)
        except (subprocess.CalledProcessError, ValueError):
            print(f"{program} cannot be fetched, and is left out.", file=sys.stderr)
            continue
        folders = [tree, *(each for name in ("include", "src") for each in sorted(tree.rglob(name))), own]
        for path in sorted(tree.glob(pattern)):
            if not path.name.startswith("test") and not path.stem.endswith("_source"):
                included = (f"-I{each}" for each in folders)
                yield Source(program, "real", _command(program + path.name, path, *included, *_DEFINES))

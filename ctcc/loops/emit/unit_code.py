"""All the generated code of a unit: to be compiled apart, or to be kept beside the source."""

from __future__ import annotations

from collections.abc import Iterable

from ctcc.loops.build import Build
from ctcc.loops.emit.call import call_lines
from ctcc.loops.emit.function import nest_text, runtime, unit_text
from ctcc.loops.emit.helpers import Helpers
from ctcc.loops.emit.statements import Lines
from ctcc.loops.outcome import Outcome

# Units that hold the same nest share it, and no shared library exports it.
_SHARED = '__attribute__((weak, visibility("hidden")))'
_SWITCH = "CTCC_NESTS"
TEXT_OF_MACRO = "#define CTCC_QUOTED(...) #__VA_ARGS__\n#define CTCC_TEXT(...) CTCC_QUOTED(__VA_ARGS__)"
_OPENING = f"""\
/* Faster versions of loop nests, written by ctcc with the macros expanded.
   Make this file again if you change those loops, their types or what they call. */

/* With other multiply-adds, or with fast maths, the compiler would round these differently from the loops. */
#if defined __GNUC__ && defined __x86_64__ && defined __LP64__ && {{fusing}} && !defined __FAST_MATH__
#define {_SWITCH}
#pragma GCC system_header

/* Whether a macro still stands for what it did. If not, the loop itself runs. */
{TEXT_OF_MACRO}
#define CTCC_STILL(macro, text) (__builtin_strcmp(CTCC_TEXT(macro), text) == 0)

/* The code reads pointers as numbers, which the caller's optimiser must not see. */
#ifdef __clang__
#define CTCC_APART __attribute__((noinline))
#else
#define CTCC_APART __attribute__((noipa))
#endif

"""


def for_compiler(outcomes: list[Outcome], build: Build) -> tuple[str, list[str]]:
    """The C, and each nest's entry point."""
    return _code(outcomes, Helpers(build.ignores_exceptions), _SHARED)


def declarations(entries: Iterable[str], language: str) -> str:
    """On one line."""
    linkage = 'extern "C" ' * (language == "c++")
    attributes = '__attribute__((__visibility__("hidden"), __nothrow__))'
    return " ".join(
        [
            runtime()["slots"],
            *(f"{linkage}int {each}(void *) {attributes};" for each in dict.fromkeys(entries)),
        ]
    )


def call_line(entry: str, outcome: Outcome) -> str:
    assert outcome.read and outcome.optimised
    return " ".join(line.strip() for line in call_lines(entry, outcome.read, outcome.optimised))


def for_reader(
    outcomes: list[Outcome], build: Build, macros: list[dict[str, str]]
) -> tuple[str, list[Lines]]:
    """A header, and the lines that go before each loop. `macros` are what each loop's stood for."""
    code, entries = _code(
        outcomes, Helpers(build.ignores_exceptions, calls_by_name=True), "static CTCC_APART"
    )
    calls = [
        [
            f"#ifdef {_SWITCH}",
            "/* A faster version of the loop below. Delete it if you change that loop. */",
            *call_lines(
                entry,
                each.read,
                each.optimised,
                [f"CTCC_STILL({name}, {text})" for name, text in own.items()],
            ),
            "#endif",
        ]
        for entry, each, own in zip(entries, outcomes, macros, strict=True)
        if each.read and each.optimised
    ]
    fusing = "defined __clang__ && defined __FMA__" if build.fuses else "!defined __FMA__"
    return f"{_OPENING.format(fusing=fusing)}{code}\n#endif\n", calls


def _code(outcomes: list[Outcome], helpers: Helpers, linkage: str) -> tuple[str, list[str]]:
    found = [nest_text(each.optimised.rewritten, helpers, linkage) for each in outcomes if each.optimised]
    return unit_text(list(dict(found).values()), helpers), [name for name, _ in found]

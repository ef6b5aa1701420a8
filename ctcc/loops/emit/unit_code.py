"""All the generated code of a unit: to be compiled apart, or to be kept beside the source."""

from __future__ import annotations

from msgspec.structs import replace

from ctcc.loops.build import Build
from ctcc.loops.candidates import Place
from ctcc.loops.emit.call import call_lines
from ctcc.loops.emit.function import RUN, Rewritten, nest_text, runtime, unit_text
from ctcc.loops.emit.helpers import Helpers
from ctcc.loops.emit.instructions import INSTRUCTIONS
from ctcc.loops.emit.statements import Lines
from ctcc.loops.outcome import Instance, Outcome

# Units that hold the same nest share it, and no shared library exports it.
_SHARED = '__attribute__((weak, visibility("hidden")))'
_SWITCH = "CTCC_NESTS"
_ANY_INSTANCE = (
    "template <long> struct ctcc_constant; template <class...> struct ctcc_instance {}; char ctcc_which(...);"
)
TEXT_OF_MACRO = "#define CTCC_QUOTED(...) #__VA_ARGS__\n#define CTCC_TEXT(...) CTCC_QUOTED(__VA_ARGS__)"
_OPENING = f"""\
/* Faster versions of loop nests, written by ctcc with the macros expanded.
   Make this file again if you change those loops, their types or what they call. */

/* With other multiply-adds, or with fast maths, the compiler would round these differently from the loops. */
#if defined __GNUC__ && defined __linux__ && defined {{cpu}} && defined __LP64__ && {{rounding}}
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
    return code_and_entries(_rewritten(outcomes), Helpers(build), _SHARED)


class Calls:
    """What goes into the user's text. Each piece is one line, but for its directives.

    A template's call asks which instance it is in, by overloads at the end of the file, where every type has
    been declared. Compilers make most instances only then; one that is made earlier runs the user's loop.
    """

    def __init__(self, entries: list[tuple[Outcome, str]], language: str) -> None:
        self._entries, self._language = entries, language
        self._instances = list(dict.fromkeys(each.instance.arguments for each, _ in entries if each.instance))

    def head(self) -> str:
        linkage = 'extern "C" ' * (self._language == "c++")
        attributes = '__attribute__((__visibility__("hidden"), __nothrow__))'
        shared = (
            entry + RUN
            for each, entry in self._entries
            if each.optimised and each.optimised.rewritten.is_shared
        )
        names = dict.fromkeys([*(entry for _, entry in self._entries), *shared])
        declared = (f"{linkage}int {each}(void *) {attributes};" for each in names)
        return " ".join([runtime()["slots"], *declared, *[_ANY_INSTANCE] * bool(self._instances)])

    def before_loops(self) -> list[tuple[Outcome, str]]:
        """For each loop, with one of its instances."""
        lines: dict[Place, Lines] = {}
        for each, entry in self._entries:
            assert each.read and each.optimised
            own = call_lines(entry, each.read, each.optimised, instance_test=self._test(each.instance))
            stripped = (line.strip() for line in own)
            lines.setdefault(each.place, []).extend(f"\n{x}\n" if x.startswith("#") else x for x in stripped)
        instances = {each.place: each for each, _ in self._entries}
        return [(instances[place], " ".join(own)) for place, own in lines.items()]

    def tail(self) -> str:
        return " ".join(
            f"char (&ctcc_which(ctcc_instance<{', '.join(arguments)}> *))[{number + 2}];"
            for number, arguments in enumerate(self._instances)
        )

    def _test(self, instance: Instance | None) -> str:
        if instance is None:
            return ""
        number = self._instances.index(instance.arguments)
        return f"sizeof ctcc_which((ctcc_instance<{', '.join(instance.parameters)}> *)0) == {number + 2}"


def for_reader(
    outcomes: list[Outcome], build: Build, macros: list[dict[str, str]]
) -> tuple[str, list[Lines]]:
    """A header, and the lines that go before each loop. `macros` are what each loop's stood for."""
    # The user's flags compile this, and with AVX-512 they would let the compiler fuse multiply-adds.
    portable = [
        replace(each, versions=tuple(x for x in each.versions if not x.is_wide))
        for each in _rewritten(outcomes)
    ]
    code, entries = code_and_entries(portable, Helpers(build, calls_by_name=True), "static CTCC_APART")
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
    if build.architecture == "aarch64":
        # Every core can fuse, and only gcc's macro for ISO C tells that the compiler will not.
        fusing = "defined __STRICT_ANSI__ && !defined __cplusplus && !defined __clang__"
    rounding = "1" if build.is_loose else f"{fusing} && !defined __FAST_MATH__"
    return (
        f"{_OPENING.format(rounding=rounding, cpu=INSTRUCTIONS[build.architecture].macro)}{code}\n#endif\n",
        calls,
    )


def _rewritten(outcomes: list[Outcome]) -> list[Rewritten]:
    return [each.optimised.rewritten for each in outcomes if each.optimised]


def code_and_entries(nests: list[Rewritten], helpers: Helpers, linkage: str) -> tuple[str, list[str]]:
    found = [nest_text(each, helpers, linkage) for each in nests]
    return unit_text(list(dict(found).values()), helpers), [name for name, _ in found]

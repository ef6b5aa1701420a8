"""A file that was not there when a decision was made can change what the source means."""

import pytest

from tests.sandbox import CTCC, SUM, needs_avx2

# With no -O, ctcc must leave alone a unit that tests the level.
LEVEL = "#ifdef __OPTIMIZE__\n#define V 2\n#else\n#define V 3\n#endif\n"
OLD = "#ifndef V\n#define V 1\n#endif\n"
MAIN = "\nint main(void) { return V; }\n"
ASKS = '#if {}\n#include "{}"\n#endif\n' + OLD


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-19", marks=pytest.mark.needs("clang-19"))])
@pytest.mark.parametrize(
    ("text", "new"),
    [
        ("#include <h.h>", "a/h.h"),
        ("#include <h.h>", "missing/h.h"),
        ('#include "h.h"', "src/h.h"),
        ("#include <sub/deep/h.h>", "a/sub/deep/h.h"),
        ('#include "../b/h.h"', "a/../src/../b/h.h"),
        ("#define NAME <h.h>\n#include NAME", "a/h.h"),
        ("#include <iso646.h>\n" + OLD, "a/iso646.h"),
        ("#include <once.h>\n#include <again/again.h>\n" + OLD, "b/again/once.h"),
        (ASKS.format("__has_include(<opt/new.h>)", "opt/new.h"), "b/opt/new.h"),
        ("#define N <new.h>\n#if __has_include(N)\n#include N\n#endif\n" + OLD, "a/new.h"),
    ],
    ids="earlier new-folder beside subfolder changed computed system skipped asked asked-by-macro".split(),  # noqa: SIM905
)
def test_a_new_header_is_noticed(box, compiler, text, new):
    once = {"b/once.h": "#pragma once\n", "b/again/again.h": '#include "once.h"\n'}
    box.write({"src/p.c": text + MAIN, "a/sub/.keep": "", "b/h.h": OLD, "b/sub/deep/h.h": OLD} | once)
    command = f"{CTCC} {compiler} -Imissing -Ia -Ib src/p.c"
    box.settle()
    box.check(command)
    assert (box.run("./a.out").status, box.decision) == (1, "default")
    box.write({new: LEVEL})
    box.check(command)
    assert (box.run("./a.out").status, box.decision) == (3, "own-optimisation")


def test_a_header_that_was_only_asked_about_is_missed_when_it_goes(box):
    source = '#if __has_include("flag.h")\n#define V 1\n#else\n#include "level.h"\n#endif' + MAIN
    box.write({"p.c": source, "flag.h": "", "level.h": LEVEL})
    box.settle()
    box.check(f"{CTCC} gcc p.c")
    (box / "flag.h").unlink()
    box.check(f"{CTCC} gcc p.c")
    assert box.run("./a.out").status == 3


def test_objects_beside_the_sources_leave_the_decision_cached(box):
    box.write({"p.c": '#include <stdio.h>\n#include "h.h"' + MAIN + SUM, "h.h": OLD})
    box.settle()
    spy = box.spy()
    for source in ("p.c", "a.c", "main.c", "p.c"):
        box.check([CTCC, spy, "-I.", "-O2", "-MD", "-c", source])
    assert sum("-E" in call for call in box.calls("p.c")) == 1


@pytest.mark.needs("clang-19")
@needs_avx2
def test_an_embedded_file_may_change(box):
    code = """enum { K =
    #embed "k.bin"
    };
    double x[999], y[999];
    __attribute__((noinline)) void f(int n) { for (int i = 0; i < n; i++) y[i] = x[i] / K; }
    int main(int count, char **words) { x[3] = 130; f(998 + count); return y[3]; }"""
    box.write({"p.c": code})
    for byte, expected in (("A", 2), ("\n", 13)):
        box.write({"k.bin": byte})
        box.settle()
        box.check([CTCC, "clang-19", "-O2", "p.c"])
        assert (box.run("./a.out").status, box.decision) == (expected, "default")

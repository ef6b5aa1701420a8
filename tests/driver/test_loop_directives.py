import os
import re
import subprocess
from pathlib import Path

import pytest

from ctcc.driver.edited_sources import EditedSources
from ctcc.program.analysis import analyse
from ctcc.program.patch import render_patch
from ctcc.program.real_text import RealText
from ctcc.program.source import read_preprocessed
from ctcc.toolchains.knobs import loop_knob
from tests.sandbox import job_in

pytestmark = pytest.mark.needs("gcc", "g++", "clang-19", "patch", "git")

PRAGMAS = {"gcc": "#pragma GCC unroll 4", "clang-19": "#pragma clang loop unroll_count(4)"}
HEADER = "for (int h = 0; h < n; h++) sum += h;\n"
AWKWARD_LOOPS = """\
#include <assert.h>
#include <stdio.h>
#define EACH(i) for (int i = 0; i < n; i++)
#define BUMP() do { sum++; } while (0)
int main(int argc, char **argv)
{
\tint n = 10 + argc, sum = 0, k = 0;
\tfor (int i = 0; i < n; i++) for (int j = 0; j < n; j++) sum += i * j;
\tif (argv != NULL)
\t\tfor (int i = 0; i < n; i++) sum += i;
\telse
\t\twhile (k < n) k++;
\tdo sum += k; while (++k < n);
\tif (n < 0) goto again;
again:
\twhile (k > 0) sum += k--;
\tif (n) inner: for (int i = 0; i < n; i++) sum++; else goto inner;
\tswitch (n) { case 11: for (int i = 0; i < n; i++) sum++; }
\tEACH(i) for (int j = 0; j < n; j++) sum += i;
\tBUMP(); for (int i = 0; i < n; i++) sum++;
\twhile (1) if (++k > n) break;
#include "loop.h"
#include "loop.h"
\tassert(sum); { int unused; }
\tprintf("%d %d\\n", sum, __builtin_LINE());
}"""
TEMPLATES = """\
extern "C" int printf(const char *, ...);
template <class T, int N> struct Row {
    T cells[N];
    T sum() const { T s = 0; for (T cell : cells) s += cell; return s; }
};
template <class T> constexpr T triangle(T n) { T s = 0; for (T i = 0; i < n; ++i) s += i; return s; }
static_assert(triangle(4) == 6, "");
int main(int argc, char **) {
    Row<int, 8> row{};
    auto fill = [&](int n) { for (int i = 0; i < 8; i++) row.cells[i] = n; };
    fill(argc);
    while (int left = argc--) row.cells[0] += left;
    printf("%d %ld %d\\n", row.sum(), triangle(9L + argc), __builtin_LINE());
}
"""


@pytest.fixture(autouse=True)
def header(tmp_path):
    (tmp_path / "loop.h").write_text(HEADER)


def loops_of(text, language="c"):
    return analyse(read_preprocessed(text), language).loops


def behaviour(compiler, *words):
    """What the program prints, and the places that the compiler warns of."""
    flags = ["-O2", "-Wunused-variable", "-Wunknown-pragmas"]
    flags += ["-fdiagnostics-column-unit=byte"] * (compiler == "gcc")
    build = subprocess.run([compiler, *flags, *words], capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    return subprocess.check_output(["./a.out"]), re.findall(r"\d+:\d+: warning.*", build.stderr)


def directed(folder, command, wanted):
    """The command's arguments with a directive on the wanted loops, and the edits."""
    job = job_in(folder, command)
    knobs = [loop_knob(0, index, "unroll") for index, loop in enumerate(job.loops(0)) if wanted(loop)]
    edits = job.edits(dict.fromkeys(knobs, "4"))
    (folder / "scratch").mkdir()
    edited = EditedSources(edits, job.compiler.family, str(folder / "scratch"))
    return edited.command(job.invocation, command[1:])


@pytest.mark.parametrize("compiler", PRAGMAS)
@pytest.mark.parametrize(
    ("code", "name", "count"),
    [(AWKWARD_LOOPS, "unit.c", 11), (AWKWARD_LOOPS, "unit.cpp", 11), (TEMPLATES, "unit.cpp", 3)],
    ids=["c", "c++", "templates"],
)
def test_a_directive_on_every_loop_changes_no_result_or_place(
    preprocess, tmp_path, compiler, code, name, count
):
    preprocess(code, name, compiler)
    words = directed(tmp_path, [compiler, "-O2", name], lambda loop: loop.accepts_directive)
    assert behaviour(compiler, *words) == behaviour(compiler, name)
    assert subprocess.check_output([compiler, "-E", *words], text=True).count("unroll") == count


@pytest.mark.parametrize(
    ("compiler", "remarks"), [("gcc", "-fopt-info-loop-optimized"), ("clang-19", "-Rpass=loop-unroll")]
)
def test_the_compiler_unrolls_just_the_chosen_loop_of_a_header(preprocess, tmp_path, compiler, remarks):
    (tmp_path / "include").mkdir()
    nest = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) fflush(NULL);"
    (tmp_path / "include/nest.h").write_text(f"#include <stdio.h>\nvoid f(int n) {{\n{nest} }}")
    preprocess("#include <nest.h>", flags=["-Iinclude"])
    words = directed(
        tmp_path, [compiler, "-O2", "-I", "include", "-c", "unit.c"], lambda loop: loop.innermost
    )
    build = subprocess.run([compiler, remarks, *words], capture_output=True, text=True)
    assert build.stderr.count("unrolled") == 1
    (column,) = re.findall(r"nest\.h:3:(\d+)", build.stderr)
    assert int(column) >= len("for (int i = 0; i < n; i++) f")


def test_loops_that_cannot_take_a_directive(preprocess):
    each = "for (int i = 0; i < n; i++)\n"
    code = f"""void f(int n) {{
    #pragma omp parallel for collapse(2)
    {each} {each} {each} n++;
    _Pragma("GCC ivdep") {each} {each} n++;
    #pragma GCC diagnostic ignored "-Wall"
    {each} n++;
    for (;;) n++;
    while (n--);
    while (n > 0 && n < 9) n++;
    }}"""
    accepted = [loop.accepts_directive for loop in loops_of(preprocess(code))]
    assert accepted == [False, False, True, False, True, True, False, False, False]


def test_the_end_of_a_do_loop_never_gets_a_directive():
    assert RealText(b"void f(int n) { do { n--; } while (n); }").find_keyword(("unit.c", 1, 1)) is None


@pytest.mark.parametrize(
    ("compiler", "tool", "name", "saved"),
    [
        ("gcc", ["patch", "-p1", "--binary"], "unit.c", AWKWARD_LOOPS.encode()),
        (
            "gcc",
            ["patch", "-p1"],
            "my unit é.c",
            b"/* \xff */" + AWKWARD_LOOPS.replace("\n", "\r\n").encode(),
        ),
        (
            "clang-19",
            ["git", "apply"],
            "my unit é.c",
            ("\ufeff" + AWKWARD_LOOPS.replace("\n", "\r\n")).encode(),
        ),
    ],
    ids=["plain", "crlf-latin1", "crlf-bom"],
)
def test_patch_applies_and_keeps_the_program(preprocess, compiler, tool, name, saved):
    loops = loops_of(preprocess(saved, name, compiler))
    printed, _ = behaviour(compiler, name)
    diff, skipped = render_patch({loop.key: [PRAGMAS[compiler]] for loop in loops if loop.accepts_directive})
    assert skipped == [(name, 19, 0), (name, 19, 1), (name, 20, 2)]
    assert diff.count("comes from a macro") == 3
    subprocess.run(tool, input=os.fsencode(diff), check=True, capture_output=True)
    patched = Path(name).read_bytes()
    newline = "\r\n" if b"\r" in saved else "\n"
    assert f"{newline}\t\t{PRAGMAS[compiler]}{newline}\t\tfor (int i".encode() in patched
    assert patched.count(b"\n") == patched.count(newline.encode())
    assert Path("loop.h").read_text() == f"{PRAGMAS[compiler]}\n{HEADER}"
    assert behaviour(compiler, name)[0].split()[0] == printed.split()[0]
    untouched = [loop for loop in loops_of(preprocess(patched, name, compiler)) if loop.accepts_directive]
    assert len(untouched) == len(skipped)


def test_files_out_of_reach_are_reported(tmp_path, monkeypatch):
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path / "build")
    keys = [("../loop.h", 1, 0), ("gone.c", 1, 0)]
    diff, skipped = render_patch({key: ["#pragma unroll"] for key in keys})
    assert skipped == keys
    assert "outside the current folder" in diff
    assert "cannot be read" in diff

"""Copies of named functions for AVX2, chosen at run time."""

import pytest

from ctcc.driver.clones import clonable_functions
from tests.driver.locks import build_quietly, lock_project
from tests.sandbox import job_in, needs_avx2

pytestmark = needs_avx2
SOURCE = r"""#include <stdio.h>
#define LOCAL static
typedef double real;
void axpy(int n, real a, const real *__restrict x, real *__restrict y) // y += a x
{
#if 1
  for (int i = 0; i < n; i++) y[i] += a * x[i];
#endif
  printf("line %d\n", __LINE__);
}
static inline const char *named(void) { return __func__; }
static int counted(void) { static int calls; return ++calls; }
LOCAL int hidden(int n) { return n; }
__attribute__((cold)) int marked(int n) { return n; }
int listed(int n, ...) { return n; }
#if 0
int unread(int n) { return n; }
#endif
int main(int argc, char *argv[]) {
  real x[64], y[64];
  for (int i = 0; i < 64; i++) x[i] = 0.1 * argc, y[i] = -1;
  axpy(63 + argc, 10, x, y);
  printf("%a %s %d line %d\n", y[5], named(), counted() + hidden(!argv), __LINE__);
}
"""
CLONES = {f"clone.{name}": "avx2" for name in ("axpy", "named", "counted", "main", "absent")}


@pytest.mark.needs("clang-19", "clang-14", "qemu-x86_64")
@pytest.mark.parametrize(
    ("cc", "source", "settings"),
    [
        ("gcc", "p.c", {"lto": "on"}),
        ("g++", "p.cpp", {}),
        ("clang-19", "p.c", {"lto": "on"}),
        ("clang-14", "p.c", {}),
    ],
)
def test_results_symbols_and_cpus_are_as_before(box, cc, source, settings):
    box.write({source: SOURCE})
    build = f"ctcc {cc} -O3 -Wall -Werror -pedantic -c {source}; ctcc {cc} p.o -o p"
    lock_project(box, build, settings, cc, files={source: CLONES})
    outcomes = []
    for commands in (build.replace("ctcc ", ""), build):
        build_quietly(box, commands)
        symbols = [line.split()[-2:] for line in box.check("nm -g p.o").stdout.splitlines()]
        outcomes.append((box.check("./p").stdout, box.check("qemu-x86_64 -cpu Nehalem ./p").stdout, symbols))
    assert outcomes[0] == outcomes[1]
    listing = box.check("objdump -d p").stdout
    assert b"vmulpd" in listing and b"vfm" not in listing


@pytest.mark.parametrize(
    ("command", "text", "names"),
    [
        ("gcc -O2 -c p.c", SOURCE, ["axpy", "named", "main"]),
        ("gcc -O2 -mfma -c p.c", SOURCE, []),
        ("gcc -O2 -ffast-math -c p.c", SOURCE, []),
        ("gcc -O2 -c p.c", f"typedef float wide __attribute__((vector_size(32)));\n{SOURCE}", []),
        (
            "g++ -O2 -c p.cpp",
            """struct S { int member(); friend int pal(S &); };
int S::member() { return 1; }
int pal(S &s) { return 2; }
template <class T> T any(T t) { return t; }
inline int shared(int n) { return n; }
int optional(int n = 1) { return n; }
int moved(S &&s) { return 3; }
namespace space {
int free(S &s, S copy) { return 4; }
}
""",
            ["free"],
        ),
    ],
)
def test_a_function_is_left_where_a_copy_could_differ(box, monkeypatch, command, text, names):
    box.write({command.split()[-1]: text})
    job = job_in(box.folder, command)
    monkeypatch.chdir(box.folder)
    assert [each.name for each in clonable_functions(job, job.units[0])] == names

"""Programs that have a nest worth rewriting, and ways to ask about them."""

import json

import pytest

from tests.sandbox import CTCC

COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-19")]
CXX = {"gcc": "g++", "clang-19": "clang++-19"}
# With more rows it would get a second version, for large sizes, and take twice as long to compile.
PRODUCT = """\
void product(int n, double *out, const double *left, const double *right) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += left[i * n + k] * right[k * n + j];
            out[i * n + j] = sum;
        }
}
"""
DRIVER = """#include <stdio.h>
void product(int, double *, const double *, const double *);
static double a[61][61], b[61][61], c[61][61];
int main(int count, char **words) {
    (void)words;
    for (int i = 0; i < 61 * 61; i++) a[i / 61][i % 61] = b[i % 61][i / 61] = 1.0 / (i + 3);
    product(60 + count, c[0], a[0], b[0]);
    product(60 + count, a[0], a[0], c[0]);
    for (int i = 0; i < 61; i++) printf("%a %a\\n", c[i][i], a[i][60 - i]);
}
"""


def is_rewritten(path):
    return b"ctcc_nest_" in path.read_bytes()


def explained(box, code, *flags, compiler="gcc", name="nest.c"):
    box.write({name: code})
    return json.loads(box.check([CTCC, "--explain", "--json", compiler, "-O2", *flags, "-c", name]).stdout)


def same_output(box, command, rewritten=True):
    """Builds `a.out` with and without ctcc, and gives what both print."""
    assert box.compare(command).status == 0
    assert is_rewritten(box / "a.out") == rewritten
    printed = box.check(["./a.out"]).stdout
    assert printed == box.check([box.plain("a.out")]).stdout
    return printed

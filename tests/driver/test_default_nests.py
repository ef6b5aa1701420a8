"""A plain compile rewrites the nests that it can prove, and changes no result or message."""

import json

import pytest

from tests.sandbox import CTCC

PRODUCT = """#include <stdio.h>
static double a[61][61], b[61][61], c[61][61];
void product(int n, double *out, const double *left, const double *right) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += left[i * n + k] * right[k * n + j];
            out[i * n + j] = sum;
        }
}
int main(int count, char **words) {
    for (int i = 0; i < 61 * 61; i++) a[i / 61][i % 61] = b[i % 61][i / 61] = 1.0 / (i + 3);
    product(60 + count, c[0], a[0], b[0]);
    product(60 + count, a[0], a[0], c[0]);
    for (int i = 0; i < 61; i++) printf("%a %a\\n", c[i][i], a[i][60 - i]);
}
"""
COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-19")]


def explained(box, *flags, compiler="gcc", code=PRODUCT):
    box.write({"product.c": code})
    command = [CTCC, "--explain", "--json", compiler, "-O2", *flags, "-c", "product.c"]
    return json.loads(box.check(command).stdout)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_rewritten_nest_changes_the_code_alone(box, compiler):
    plan = explained(box, compiler=compiler)
    assert (plan["source"], plan["settings"], plan["added"]) == ("default", {"nests": "on"}, [])
    box.compare([compiler, "-O2", "-Wall", "-Wextra", "product.c", "-o", "product"])
    assert box.decision == "default"
    assert box.check(["./product"]).stdout == box.check([box.plain("product")]).stdout
    assert (box / "product").read_bytes() != box.plain("product").read_bytes()


@pytest.mark.parametrize("flag", ["-fno-strict-aliasing", "-ftrapv", "-fno-unroll-loops", "-march=haswell"])
def test_no_nest_is_rewritten_against_the_users_flags_or_where_lanes_could_be_fused(box, flag):
    assert explained(box, flag)["reason_name"] == "nothing-to-add"


@pytest.mark.needs("clang-19")
def test_clang_rewrites_no_nest_of_a_function_that_may_fuse(box):
    code = PRODUCT.replace("void product", '__attribute__((target("fma"))) void product')
    assert explained(box, compiler="clang-19", code=code)["reason_name"] == "nothing-to-add"

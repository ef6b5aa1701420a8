"""What the model asks for single loops reaches a plain compile, and changes no result or message."""

import json

import pytest

from tests.sandbox import CTCC, SETTINGS, install_model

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
MISCOMPILED_BY_POLLY = """#include <stdio.h>
__attribute__((noinline)) void rows(int n, int m, double *a, double *x, double *y) {
    int q = m > 5 ? 0 : 3;
    for (int i = 0; i < n; i++) {
        double s = 0;
        for (int j = 0; j < m; j++)
            if (q) s += a[i * m + j] * x[m / q];
            else s += a[i * m + j];
        y[i] = s;
    }
}
int main(int count, char **words) {
    double a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, x[] = {1, 2, 3};
    rows(count + 2, count + 2, a, x, x);
    printf("%g %g %g\\n", x[0], x[1], x[2]);
}
"""
JAMMING = SETTINGS | {"jam_lanes": "8"}
COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-19")]


def built(box, compiler, *flags):
    """The program's bytes, once its messages and output have matched the plain compiler's."""
    box.write({"product.c": PRODUCT})
    box.compare([compiler, "-O2", "-Wall", "-Wextra", *flags, "product.c", "-o", "product"])
    assert box.decision == "model"
    assert box.check(["./product"]).stdout == box.check([box.plain("product")]).stdout
    return (box / "product").read_bytes()


def settings_for(box, *flags, compiler="gcc", code=PRODUCT):
    box.write({"product.c": code})
    explained = box.check([CTCC, "--explain", "--json", compiler, "-O2", *flags, "-c", "product.c"])
    return json.loads(explained.stdout)["settings"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_predicted_jam_changes_the_code_alone(box, compiler):
    unjammed = built(box, compiler)
    install_model(box.home, JAMMING)
    assert built(box, compiler) != unjammed


@pytest.mark.parametrize("flag", ["-fno-strict-aliasing", "-ftrapv", "-fno-unroll-loops", "-march=haswell"])
def test_no_nest_is_jammed_against_the_users_flags_or_where_lanes_could_be_fused(box, flag):
    install_model(box.home, JAMMING)
    assert "jam_lanes" in settings_for(box) and "jam_lanes" not in settings_for(box, flag)


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize(
    ("old", "new", "is_jammed"),
    [
        ("1.0 / (i + 3)", "0.1 * i + 0.7", True),
        ("void product", '__attribute__((target("fma"))) void product', False),
        ("double sum = 0;", "double sum = 0; for (int k = 0; k < 20; k++) sum += 0.1 * k;", False),
    ],
    ids=["another function may fold", "it may fuse", "it may fold"],
)
def test_clang_jams_no_nest_whose_rounding_could_change(box, old, new, is_jammed):
    install_model(box.home, JAMMING)
    settings = settings_for(box, compiler="clang-19", code=PRODUCT.replace(old, new))
    assert ("jam_lanes" in settings) == is_jammed


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_loop_directive_is_applied_only_if_it_gained_on_held_out_programs(box, compiler):
    undirected = built(box, compiler)
    install_model(box.home, SETTINGS, ["unroll", "2"], proven=False)
    assert built(box, compiler) == undirected
    install_model(box.home, SETTINGS, ["unroll", "2"], proven=True)
    assert built(box, compiler) != undirected


def test_the_users_own_unrolling_stays(box):
    install_model(box.home, SETTINGS, ["unroll", "2"])
    assert any(name.startswith("loop.") for name in settings_for(box))
    assert not any(name.startswith("loop.") for name in settings_for(box, "-fno-unroll-loops"))


@pytest.mark.needs("clang-19")
def test_no_model_can_choose_polly_for_a_plain_compile(box):
    box.write({"rows.c": MISCOMPILED_BY_POLLY})
    install_model(box.home, SETTINGS | {"polyhedral": "tile", "polyhedral_scope": "early"})
    box.check([CTCC, "clang-19", "-O2", "rows.c", "-o", "rows"])
    assert box.check(["./rows"]).stdout == b"12 30 720\n"

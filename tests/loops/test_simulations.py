"""Neighbour lists, boundaries, residuals, strides, flags and sweeps in a row."""

import pytest

from tests.loops.programs import COMPILERS, explained, same_output
from tests.sandbox import needs_avx2

pytestmark = needs_avx2

EACH_I, EACH_J = "for (int i = 0; i < n; i++)", "for (int j = 0; j < n; j++)"
# Each with a word of its schedule. y and z are read afterwards, and so is `total`.
NESTS = {
    f"""{EACH_I} {{ double d = x[3 * near[i]] - 1, r = sqrt(d * d + 1); if (r > 2) continue;
        double pull = 1 / (r + 1) / r; total += d * pull; z[near[i]] -= pull / 3; }}""": "vectorise",
    f"""double last = x[0], t = 0; {EACH_I} {{ double now = x[i] * t;
        total += sqrt(1 + pow(now - last, 2)); last = now; t += 0.1; }}""": "vectorise",
    f"{EACH_I} {{ z[i] = x[i] / 3; total = fmax(total, fabs(z[i] - y[i])); }}": "vectorise",
    f"{EACH_I} z[i] += round(x[i] * 5) + floor(y[i]);": "vectorise",
    f"{EACH_I} z[i] = x[(i + 1) % n] / x[(i + n - 1) % n];": "peel",
    f"{EACH_I} {{ if (i == 0 || i == n - 1) continue; z[i] += x[i - 1] / x[i + 1]; }}": "peel",
    f"{EACH_I} {{ if (i < 1 || i + 1 >= n) {{ z[i] = 0; continue; }} z[i] = y[i + 1] / x[i - 1]; }}": "peel",
    f"""int k = 6; {EACH_I} {{ if (loud && near != NULL) for (k = 0; k < 3; k++) puts("");
        z[i] += x[i] * k / 3; }}""": "vectorise",
    f"{EACH_I} if (near[i] == 4) total += x[i] / (y[i] + 1) / 3;": "vectorise",
    "for (unsigned i = n; i--;) z[i] += total * x[i] - y[i];": "reverse",
    "for (int i = 0; i + 1 < n; i += 2) z[i / 2] += x[i] / x[i + 1];": "vectorise",
    f"""for (int i = 0; i < n * n; i += n) {{ double s = 0;
        {EACH_J} s += x[i + j] * y[j]; z[i] = s; }}""": "vectorise",
    f"{EACH_I} {{ {EACH_J} y[j] += x[i * n + j] / 64; {EACH_J} z[j] += y[j] * x[i * n + j]; }}": "fuse",
    f"""{EACH_I} {{ double s = 0; {EACH_J} s += x[i * n + j] * y[j];
        z[i] = s; if (loud) printf("%a\\n", s); }}""": "vectorise the `i` loop",
}
HEAD = "#include <math.h>\n#include <stdio.h>\n"
FUNCTIONS = "".join(
    f"""double f{number}(int n, int loud, double total, const int *near, double *x, double *y, double *z) {{
        {nest}
        return total;
    }}\n"""
    for number, nest in enumerate(NESTS)
)
MAIN = """
static double x[4000], y[4000], z[4000];
static int near[64];
typedef double nest(int, int, double, const int *, double *, double *, double *);
nest %s;
int main(void) {
    nest *all[] = {%s};
    for (int i = 0; i < 4000; i++) x[i] = i %% 7 - 2.7, y[i] = i %% 11 * 0.3, near[i %% 64] = i * i %% 23;
    for (int k = 0; k < (int)(sizeof all / sizeof *all); k++)
        for (int n = 0; n < 64; n += n < 4 ? 1 : 19) {
            double total = all[k](n, n == 42, n == 23 ? -0.0 : 0.5, near, x, y, n == 42 ? y + 1 : z);
            for (int i = 0; i < 4000; i++) total += y[i] * i + z[i] / (i + 1), y[i] = i %% 11 * 0.3;
            for (int i = 0; i < 64; i++) printf("%%a %%a\\n", total, z[i]);
        }
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_gives_the_same_results(box, eager, compiler):
    names = ", ".join(f"f{number}" for number in range(len(NESTS)))
    box.write({"nests.c": HEAD + FUNCTIONS, "main.c": HEAD + MAIN % (names, names)})
    same_output(box, [compiler, "-O2", "nests.c", "main.c", "-lm"])


@pytest.mark.needs("gcc")
def test_each_is_rewritten(box, eager):
    rows = explained(box, HEAD + FUNCTIONS)["nests"]
    for number, word in enumerate(NESTS.values()):
        own = [row for row in rows if row["function"] == f"f{number}"]
        assert any(word in (row["schedule"] or "") for row in own), own


@pytest.mark.needs("gcc")
def test_a_maximum_that_could_be_either_zero_is_left(box):
    code = f"{HEAD}void f(int n, double *x) {{ {EACH_I} x[i] = fmax(x[i] / 3, 0); }}"
    [row] = explained(box, code)["nests"]
    assert row["reason"].startswith("compilers differ on which zero `fmax` gives")


@pytest.mark.needs("clang-19")
def test_a_product_that_clang_may_know_is_not_fused(box):
    code = f"""static double less(double x, double y) {{ return x - y * 0.3; }}
    void f(int n, double *x, double *y) {{
        {EACH_I} {{ double sum = 0; {EACH_J} sum += less(x[i * n + j], 0.333); y[i] = sum; }}
    }}"""
    rows = explained(box, code, "-march=haswell", compiler="clang-19")["nests"]
    assert not any(row["schedule"] for row in rows)
    assert "might work out a product and sum" in rows[0]["reason"]


@pytest.mark.needs("clang-19")
def test_clang_may_know_an_array_in_a_local_record(box, eager):
    code = f"""void f(int n, double *y) {{
        struct {{ double at[4096]; }} x = {{{{0.1, 0.7}}}};
        {EACH_I} y[i] = (x.at[i] * x.at[i] + y[i]) / 3;
    }}"""
    [row] = explained(box, code, "-march=haswell", compiler="clang-19")["nests"]
    assert "might work out a product and sum" in row["reason"]


@pytest.mark.needs("gcc")
def test_a_complex_update_is_left_to_a_compiler_that_pairs_its_halves(box):
    code = f"typedef _Complex double c; void f(int n, c *y, c *x, c by) {{ {EACH_I} y[i] -= x[i] * by; }}"
    [row] = explained(box, code)["nests"]
    assert row["reason"] == "no schedule is predicted to beat your flags by enough"


@pytest.mark.needs("gcc")
def test_a_sweep_over_one_colour_is_left_since_its_vectors_would_wait_for_its_stores(box, eager):
    code = "void f(int n, double *u) { for (int k = 1; k < n; k += 2) u[k] = (u[k - 1] + u[k + 1]) / 3; }"
    assert not any(row["schedule"] for row in explained(box, code)["nests"])
    assert any(row["schedule"] for row in explained(box, code.replace("u[k - 1]", "u[k]"))["nests"])

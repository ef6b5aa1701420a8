"""Nests whose outermost loop OpenMP shares among threads."""

import pytest

from tests.loops.programs import COMPILERS, explained, same_output
from tests.sandbox import needs_avx2

pytestmark = needs_avx2

ROWS = """for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += sqrt(x[i * n + j]) * y[j];
    z[i] = sum;%s
}
"""
HEAD = "#include <errno.h>\n#include <math.h>\n#include <omp.h>\n#include <stdio.h>\n"
# A thread's errno tells whether it met the row with the negative element.
PROGRAM = f"""{HEAD}
double combined(int n, const double *x, const double *y, double *z) {{
    double most = 0;
#ifdef _OPENMP
#pragma omp parallel for num_threads(3) default(none) \\
    shared(n, x, y, z) reduction(max: most)
#endif
    {ROWS % " if (fabs(sum) > most) most = fabs(sum);"}
    return most;
}}
void within(int n, const double *x, const double *y, double *z) {{
#pragma omp for nowait
    {ROWS % ""}
#pragma omp barrier
}}
int differences(int n, const int *given, int total) {{
#pragma omp parallel for num_threads(3) reduction(+: total)
    for (int i = 0; i < n; i++) total += (given[i] ^ i) >> 1;
    return total;
}}
void crowded(int n, const double *x, double *z) {{
#pragma omp parallel for num_threads(40)
    for (int i = 1; i < n; i++)
        for (int d = -1; d <= 1; d++) if (i + d != i) z[i] += x[i + d] / x[i];
}}
static int whole[1000];
static double x[10000], y[100], z[100];
static void tell(void) {{
#pragma omp for ordered schedule(static, 1)
    for (int thread = 0; thread < 3; thread++) {{
#pragma omp ordered
        printf("%d %a\\n", errno == EDOM, z[thread * 9 + 1]), errno = 0;
    }}
}}
int main(void) {{
    for (int i = 0; i < 10000; i++) x[i] = i % 7 + 0.3, y[i % 100] = i % 11 * 0.3;
    crowded(60, x, z);
    printf("%d %a\\n", differences(1000, whole, 1000000), z[59]);
    for (int n = 22; n < 100; n += 38)
        for (int row = n / 3 - 1; row < n / 3 + 2; row++) {{
            x[row * n] = -1;
            printf("%a\\n", combined(n, x, y, z));
#pragma omp parallel num_threads(3)
            {{
                tell();
                within(n, x + 1, y, z);
                tell();
            }}
            x[row * n] = 1;
        }}
}}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_thread_keeps_its_iterations(box, compiler, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    rows = explained(box, PROGRAM, "-fopenmp", compiler=compiler)["nests"]
    shared = {row["function"] for row in rows if "the `i` loop" in (row["schedule"] or "")}
    # clang vectorises the sum of integers itself.
    assert {"combined", "within", *["differences"] * (compiler == "gcc")} <= shared
    printed = same_output(box, [compiler, "-O2", "-fopenmp", "nest.c", "-lm"])
    assert b"\n1 " in printed


@pytest.mark.needs("gcc")
def test_what_threads_would_do_differently_is_left(box):
    cases = {
        "parallel for schedule(dynamic)": "a thread does not know its iterations ahead",
        "parallel for firstprivate(own)": "each thread has its own `own`",
        "parallel for lastprivate(last)": "cannot follow the `lastprivate`",
        "for": "all threads must meet the barrier",
        "parallel for": "all threads set `last`",
        "parallel for private(last)": "belongs to one thread",
    }
    rows = ROWS % " z[i] *= own[0] + local; last = z[i];"
    rows = rows.replace("sqrt", "")  # The inner loop then gains nothing by itself.
    functions = (
        f"double f{number}(int n, double *x, double *y, double *z) {{ double own[2] = {{*x, *y}}, last = 0;\n"
        f"#pragma omp {directive}\n{rows if 'private(last)' in directive else rows.replace('local', '1')}"
        "return last; }\n"
        for number, directive in enumerate(cases)
    )
    found = explained(box, f"{HEAD}__thread double local;\n{''.join(functions)}", "-fopenmp")["nests"]
    for number, cause in enumerate(cases.values()):
        own = [row for row in found if row["function"] == f"f{number}"]
        assert not any("`i` loop" in (row["schedule"] or "") for row in own)
        assert any(cause in (row["reason"] or "") for row in own), [row["reason"] for row in own]

"""Distribution, packing and time tiling; and sums in any order."""

from pathlib import Path

import pytest

from ctcc.loops import polyhedra
from ctcc.loops.ir import Refusal
from ctcc.loops.polynomial import Polynomial
from tests.loops.programs import PRODUCT, explained, same_output
from tests.sandbox import CTCC, needs_avx2

pytestmark = needs_avx2

SWEEP = "for (int i = %d; i < n - %d; i++) for (int j = 1; j < n - 1; j++) %s[i * n + j] = %s;"
# The variable makes generated code take the cache for that small.
MAIN = """#include <stdio.h>
long ctcc_nest_second_level = 4096;
void nest(int, double *, double *, double *);
static double a[75 * 75], b[75 * 75], c[75 * 75];
int main(void) {
    for (int n = 68; n < 75; n += 3) {
        for (int i = 0; i < n * n; i++) a[i] = i % 17 * 0.1, b[i] = i % 13 * 0.3, c[i] = i % 7;
        nest(n, a, b, c);
        for (int i = 0; i < n * n; i++) printf("%a %a %a\\n", a[i], b[i], c[i]);
    }
}
"""
SCALED_TRIANGLE = """for (int i = 0; i < n; i++) {
    for (int j = 0; j <= i; j++) c[i * n + j] *= 0.3;
    for (int k = 0; k < n; k++) for (int j = 0; j <= i; j++) c[i * n + j] += a[i * n + k] * b[j * n + k];
}"""
THREE_LEVELS = f"""for (int t = 0; t < n; t++) {{
    {SWEEP % (2, 2, "c", "(b[(i - 2) * n + j] + b[(i + 2) * n + j]) / 2 - a[i * n + j] * 0.1")}
    double *oldest = a; a = b; b = c; c = oldest;
}}"""


def source(body):
    return f"void nest(int n, double *a, double *b, double *c) {{\n{body}\n}}\n"


def schedules(box, body):
    return " ".join(row["schedule"] or "" for row in explained(box, source(body))["nests"])


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (SCALED_TRIANGLE, ["distribute the `i` loop", "pack `b[j * n + k]`"]),
        (THREE_LEVELS, ["skew and tile"]),
    ],
    ids=["product", "stencil"],
)
def test_a_nest_is_tiled_and_keeps_its_bits(box, body, steps):
    found = schedules(box, body)
    assert all(step in found for step in steps), found
    box.write({"main.c": MAIN})
    assert box.compare("gcc -O2 -c nest.c").status == 0
    box.check("gcc nest.o main.c -o ours")
    box.check("gcc -O2 nest.c main.c -o own")
    assert box.check("./ours").stdout == box.check("./own").stdout


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("read", ["a[(n - 1 - i) * n + j]", "a[(i + 5) * n + j]"])
def test_sweeps_that_reach_too_far_are_not_fused(box, read):
    sweeps = SWEEP % (0, 5, "a", "b[i * n + j] / 3") + SWEEP % (0, 5, "b", f"{read} / 3")
    found = schedules(box, f"for (int t = 0; t < n; t++) {{ {sweeps} }}")
    assert "vectorise" in found and "skew" not in found


@pytest.mark.needs("gcc")
def test_threads_with_small_stacks_each_get_a_buffer_or_do_without(box):
    main = """#include <pthread.h>
    #include <string.h>
    #include <sys/resource.h>
    long ctcc_nest_second_level = 1;
    void product(int, double *, const double *, const double *);
    static struct { double a[3600], first[3600], later[3600]; } own[4];
    static pthread_barrier_t ready;
    static void *work(void *given) {
        __typeof__(own + 0) it = given;
        pthread_barrier_wait(&ready);
        for (int round = 0; round < 300; round++) {
            product(60, it->later, it->a, it->a);
            if (memcmp(it->first, it->later, sizeof it->first)) return it;
        }
        return 0;
    }
    int main(void) {
        pthread_t threads[4];
        pthread_attr_t small;
        struct rlimit usual, none;
        void *failed = 0;
        getrlimit(RLIMIT_AS, &usual), none = usual, none.rlim_cur = 0;
        setrlimit(RLIMIT_AS, &none);
        for (int t = 0; t < 4; t++) {
            for (int i = 0; i < 3600; i++) own[t].a[i] = 1.0 / (i + t + 3);
            product(60, own[t].first, own[t].a, own[t].a);
        }
        setrlimit(RLIMIT_AS, &usual);
        pthread_attr_init(&small), pthread_attr_setstacksize(&small, 16384);
        pthread_barrier_init(&ready, 0, 4);
        for (int t = 0; t < 4; t++) pthread_create(threads + t, &small, work, own + t);
        for (int t = 0; t < 4 && !failed; t++) pthread_join(threads[t], &failed);
        return failed != 0;
    }"""
    box.write({"product.c": PRODUCT.replace("i < 4", "i < n"), "main.c": main})
    box.check([CTCC, "gcc", "-O2", "-c", "product.c"])
    assert b"_vectors_large" in (box / "product.o").read_bytes()
    box.check("gcc -pthread product.o main.c")
    box.check("./a.out")


@pytest.mark.needs("gcc")
def test_a_sum_is_reordered_only_where_the_user_allows_it(box):
    """Whole numbers add up alike in any order. A total that the loop reads keeps its order."""
    code = """#include <stdio.h>
    __attribute__((noinline)) float dot(int n, const float *x, const float *y) {
        float sum = 5, less = 0;
        for (int i = 0; i < n; i++) { sum += x[i] * y[i]; less -= x[i]; sum = y[i] + sum; }
        return sum + 2 * less;
    }
    __attribute__((noinline)) void running(int n, const float *x, float *y) {
        float sum = 0;
        for (int i = 0; i < n; i++) y[i] = (sum += x[i] * y[i]) / 4;
    }
    float x[999], y[999];
    int main(void) {
        for (int n = 0; n < 999; n += 37) {
            for (int i = 0; i < n; i++) x[i] = i % 7, y[i] = i % 5;
            printf("%a ", dot(n, x, y));
            running(n, x, y);
            printf("%a\\n", y[n / 2]);
        }
    }"""
    assert "any order" not in str(explained(box, code)["nests"])
    box.check(["gcc", "-O2", "nest.c"])
    exact = box.check("./a.out").stdout
    fast = {"CTCC_MATH": "fast"}
    lines = box.check([CTCC, "gcc", "--explain", "-O2", "nest.c"], fast).stdout.splitlines()
    assert [b"in dot()" in line for line in lines if b"any order" in line] == [True]
    box.check([CTCC, "gcc", "-O2", "nest.c"], fast)
    assert box.check("./a.out").stdout == exact


def test_a_question_that_takes_isl_too_long_ends_in_a_refusal(monkeypatch):
    x, y = map(Polynomial.of, "xy")
    assert polyhedra.is_possible([x * 3 - y * 7, y - 2], [[-x + 9]])
    monkeypatch.setattr(polyhedra, "MOST_OPERATIONS", 5)
    with pytest.raises(Refusal, match="too long"):
        polyhedra.is_possible([x * 3 - y * 7, y - 3], [[-x + 9]])


def test_copies_of_one_loop_do_not_get_lanes_inside_lanes(box):
    """Its time loop is unrolled by two for the swap, and the two copies have different best steps."""
    source = Path(__file__).parents[2] / "kernels/loops/phase_field_c.c"
    same_output(box, ["gcc", "-O2", source, "-lm"])

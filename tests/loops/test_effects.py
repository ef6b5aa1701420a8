"""Generated code leaves the errno, the exceptions and the roundings that the user's loop would."""

import shutil

import pytest

from ctcc.loops.ir import DOUBLE, INT, Const, Op, cast
from tests.loops.programs import COMPILERS, CXX, is_rewritten, same_output
from tests.sandbox import CTCC, needs_avx2

pytestmark = needs_avx2

HEAD = """#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#define APART __attribute__((noinline))
double x[4000], y[4000];
"""


def run(box, compiler, code, rewritten=True, flags=()):
    box.write({"main.c": HEAD + code})
    return same_output(box, [compiler, "-O2", *flags, "main.c", "-lm"], rewritten).split()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_guarded_operation_raises_nothing_in_the_lanes_that_skip_it(box, compiler):
    code = """APART void invert(int n, double *to, const double *from) {
        for (int i = 0; i < n; i++) to[i] = from[i] > 0 ? sqrt(from[i])
            / from[i] : from[i] == 0 ? 0 : 1 / from[i];
    }
    int main(int count, char **words) {
        for (int i = 0; i < 4000; i++) x[i] = rand() % 5 - 2;
        feenableexcept(FE_INVALID | FE_DIVBYZERO);
        invert(3998 + count, y, x);
        printf("%d %a %a\\n", errno, y[7], y[3998]);
    }"""
    assert run(box, compiler, code)[0] == b"0"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_guarded_access_touches_no_page_that_the_loop_does_not(box, compiler):
    code = """APART void scale(int n, const double *wanted, double *to, const double *from) {
        for (int i = 0; i < n; i++) if (wanted[i] != 0) to[i] = from[i] / 3 + wanted[i] / 7;
    }
    int main(int count, char **words) {
        double *pages = mmap(0, 4 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages + 512, 4096, PROT_NONE), mprotect(pages + 1536, 4096, PROT_READ);
        for (int i = 0; i < 509; i++) x[i] = rand();
        scale(999 + count, x, pages + 1024 + 3, pages + 3);
        printf("%a\\n", pages[1535]);
    }"""
    run(box, compiler, code)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_errno_holds_the_last_failure_in_the_order_of_the_source(box, compiler):
    code = """APART void roots(int n) { for (int i = 0; i < n; i++) y[i] = sqrt(x[i]); }
    APART void both(int n, int m) {
        for (int j = 0; j < n; j++) {
            double s = log(y[j]);
            for (int k = 0; k < m; k++) s += x[j * m + k];
            y[j] = exp(s);
        }
    }
    int main(int count, char **words) {
        x[77] = -1, roots(3999 + count), printf("%d\\n", errno == EDOM);
        for (int j = 0; j < 40; j++) y[j] = j == 39 ? -1 : 1;
        x[38 * 100] = 1e6, both(39 + count, 99 + count), printf("%d\\n", errno == EDOM);
    }"""
    assert run(box, compiler, code) == [b"1", b"1"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_formula_of_constants_keeps_the_compilers_own_rounding(box, compiler):
    code = """static void fill(int n, double a, double b, double c) {
        for (int i = 0; i < n; i++) y[i] = (a * b + c) / (x[i] + 3);
    }
    APART void other(int n) { for (int i = 0; i < n; i++) x[i] /= y[i]; }
    int main(int count, char **words) { fill(3999 + count, 0.1, 10, -1); printf("%a\\n", y[5]);
        other(count); }"""
    run(box, compiler, code)


@pytest.mark.needs("clang-19")
def test_a_formula_beside_a_nest_is_worked_out_as_before(box):
    """With the call in it, `step` is too large to inline, and its formula would not be worked out fused."""
    code = """double residue;
    void step(int n, double a, double b, double c) {
        residue = a * b + c;
        for (int j = 0; j < n; j++) { double s = 0; for (int k = 0; k < n; k++) s += x[k * n + j]; y[j] = s; }
    }
    int main(int count, char **words) { step(count + 50, 0.1, 10, -1); printf("%a\\n", residue); }"""
    assert run(box, "clang-19", code, rewritten=False, flags=["-mllvm", "-inline-threshold=50"]) == [
        b"0x1p-54"
    ]


@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_the_compiles_themselves_compare_gccs_constants(box, flags):
    """With the call in it, gcc no longer inlines `step`, and the library's cube root of 27 is not exact."""
    code = """double residue;
    static inline void step(int n, double a) {
        residue += cbrt(a);
        FILLER
        for (int j = 0; j < n; j++) { double s = 0; for (int k = 0; k < n; k++) s += x[k * n + j]; y[j] = s; }
    }
    APART void both(int n) { step(n + 50, 27); step(n + 51, 0.3); }
    int main(int count, char **words) { both(count); printf("%a\\n", residue); }"""
    run(box, "gcc", code.replace("FILLER", "x[n++] += a;" * 8), rewritten=False, flags=flags)
    # Where nothing changes, the two compiles that any new unit takes have done the comparison too.
    box.write({"small.c": HEAD + code.replace("FILLER", "")})
    box.check([CTCC, box.spy(), "-O2", *flags, "-c", "small.c"])
    assert is_rewritten(box / "small.o")
    assert (
        sum("-E" not in call and any(x.endswith("small.c") for x in call) for call in box.calls("-O2")) == 2
    )


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize("operand", ["i", "from[i]"])
def test_the_iterations_left_over_from_clangs_vectors_are_worked_out_as_before(box, operand):
    code = f"""static const double table[1001] = {{1, 2, 3, 4, 5, 6, 7, 8, [1000] = 1000}};
    static void fill(const double *from) {{ for (int i = 0; i < 1001; i++)
        y[i] = ({operand} * 0.1 - 100) / x[i]; }}
    int main(int count, char **words) {{ x[1000] = count; fill(table); printf("%a\\n", y[1000]); }}"""
    assert run(box, "clang-19", code, rewritten=False) != [b"0x0p+0"]


@pytest.mark.needs("clang-19")
def test_an_element_that_equals_a_constant_is_one_to_the_compiler(box):
    code = """APART void mark(int n) { for (int i = 0; i < n; i++) if (x[i] == 0.1) y[i] /= x[i] * 10 - 1; }
    int main(int count, char **words) { x[5] = 0.1, y[5] = 1, mark(3999 + count), printf("%a", y[5]); }"""
    run(box, "clang-19", code, rewritten=False)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_integers_may_become_floats_in_their_own_memory(box, compiler):
    code = """APART void convert(int n, int m, double *to, const long *from) {
        for (int j = 0; j < n; j++) { double s = 0; for (int k = 0; k < m; k++) s += from[j * m + k];
            to[j] = s / 3; }
    }
    int main(int count, char **words) {
        long *both = malloc(8 * 4000);
        for (int i = 0; i < 4000; i++) both[i] = rand();
        convert(39 + count, 99 + count, (double *)both, both);
        printf("%a\\n", ((double *)both)[39]);
    }"""
    run(box, compiler, code)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_constant_with_no_definition_still_links(box, compiler):
    code = """#include <cstdio>
    struct Filter {
        static constexpr double gain = 0.3;
        static const int taps = 40;
        static constexpr double weights[2] = {0.3, 0.7};
        void mix(int n, double *to) const { for (int j = 0; j < n; j++)
            to[j] = to[j] / weights[0] + to[j] / weights[1]; }
        __attribute__((noinline)) void run(int n, double *to, const double *from) const {
            for (int j = 0; j < n; j++) { double s = 0; for (int k = 0; k < taps; k++)
                s += from[j + k]; to[j] = s * gain; }
        }
    };
    double x[999] = {1, 2, 3}, y[999];
    int main(int count, char **) { Filter().run(900 + count, y, x); Filter().mix(900 + count, y);
        std::printf("%a\\n", y[1]); }"""
    box.write({"main.cpp": code})
    same_output(box, [CXX[compiler], "-O2", "-std=c++14", "main.cpp"])


def test_a_loop_under_an_openmp_attribute_stays_the_compilers(box):
    code = """double x[4000], y[4000];
    int main(int count, char **) {
        [[omp::directive(parallel for)]] for (int i = 0; i < 3999 + count; i++) y[i] = x[i] / 3;
    }"""
    box.write({"main.cpp": code})
    same_output(box, "g++ -O2 -fopenmp main.cpp", rewritten=False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'switch (int q = k; q) { default: printf("%d", q); }'),
        ("", 'for (int q = k; int z : {1}) printf("%d", q * z);'),
        ("auto last = [&q = k] { return q; };", 'printf("%d", last());'),
        ("", '\n#pragma omp parallel num_threads(k)\nprintf("*");\n'),
    ],
)
def test_a_variable_keeps_its_last_value_for_a_use_that_libclang_does_not_list(box, before, after):
    code = f"""#include <cstdio>
    #include <initializer_list>
    double x[999], y[999];
    int main(int count, char **) {{
        int k = 1; {before}
        for (int i = 0; i < 998 + count; i++) {{ y[i] = x[i] / 3; k = 2; }}
        {after}
        for (int i = 0; i < 998 + count; i++) x[i] = y[i] / 3;
    }}"""
    box.write({"main.cpp": code})
    assert same_output(box, "g++ -O2 -std=c++20 -fopenmp main.cpp") in (b"2", b"**")


def test_a_cleanup_function_sees_the_last_value(box):
    code = """static void tell(int *last) { printf("%d", *last); }
    int main(int count, char **words) {
        int last __attribute__((cleanup(tell))) = -1;
        for (int i = 0; i < 3999 + count; i++) { y[i] = x[i] / 3; last = i; }
    }"""
    box.write({"main.c": HEAD + code})
    box.compare("gcc -O2 main.c")
    assert box.check(["./a.out"]).stdout == b"3999"


def test_a_maths_call_beside_a_nest_is_worked_out_as_before(box):
    code = """static double step(int n, double t) { for (int i = 0; i < n; i++) y[i] = x[i] / 3;
        return cbrt(t); }
    int main(int count, char **words) { printf("%a %a", step(3999 + count, 27), step(2999 + count, 3)); }"""
    box.write({"main.c": HEAD + code})
    box.compare("gcc -O2 main.c -lm")
    assert box.check(["./a.out"]).stdout.split()[0] == b"0x1.8p+1"


@pytest.mark.skipif(not shutil.which("gcc-15"), reason="not installed")
def test_a_guarded_conversion_that_all_lanes_share_is_not_done_ahead(box):
    code = """float a[18][19];
    int b[16][34], c[17][19][31];
    APART void sweep(int n, int m, int p, float (*a)[19], int (*b)[34], int (*c)[19][31]) {
        for (int i = 2; i < n; i++) for (int j = 0; j < m; j++) for (int k = 0; k < p; k++) {
            a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i + 1][j] + a[i + 1][j]) / 5 + b[i - 1][k];
            c[i][j][k] = a[i - 1][j + 1] > -200 && a[i - 1][j + 1] < 200 ? (short)a[i - 1][j + 1] : 0;
        }
    }
    int main(int count, char **words) {
        for (int j = 0; j < 19; j++) a[1][j] = 1e30f;
        sweep(16 + count, 17 + count, 30 + count, a, b, c);
        printf("%d %d\\n", fetestexcept(FE_INVALID), c[5][5][5]);
    }"""
    box.write({"main.c": HEAD + code})
    box.check([CTCC, "gcc-15", "-O2", "main.c", "-lm"])
    # gcc 15 alone converts ahead here, so it is no reference.
    assert box.check(["./a.out"]).stdout.split()[0] == b"0"


def test_a_constant_is_converted_to_an_integer_ahead_as_the_compiler_does():
    assert [cast(INT, Const(DOUBLE, each)) for each in (0.5, -2.75)] == [Const(INT, 0), Const(INT, -2)]
    assert isinstance(cast(INT, Const(DOUBLE, 1e10)), Op)

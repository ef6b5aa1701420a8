"""A plain compile changes neither a program's output nor what its objects link with."""

import re

import pytest

from tests.sandbox import CTCC, MARKED, NEWEST_GCC, SUM, needs_avx2


def needing(*names):
    return [pytest.param(name, marks=pytest.mark.needs(name)) for name in names]


COMPILERS = pytest.mark.parametrize("compiler", needing("gcc", "clang-14", "clang-19"))
# Naming the CPU lets rewritten nests count on it. The rest of the unit stays the user's.
TARGETS = pytest.mark.parametrize("env", [{}, {"CTCC_TARGET": "native"}], ids=["portable", "native"])
FUSIBLE = """double fused(double a, double b, double c) { return a * b + c; }
void multiply(double *restrict c, double *restrict a, double *restrict b) {
  c[0] = a[0] * b[0] - a[1] * b[1];
  c[1] = a[0] * b[1] + a[1] * b[0];
}
void add(double *restrict a, double *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
"""
FUSED = re.compile(r"vfn?m(add|sub)")


def output(box, command, source, env=None, name="p.c"):
    """Of ctcc's program, once it has matched that of the plain compiler's."""
    box.write({name: source})
    assert box.compare(f"{command} {name} -lm -o p", env).status == 0
    printed = box.check("./p").stdout.decode()
    assert printed == box.check([box.plain("p")]).stdout.decode()
    return printed


@COMPILERS
@TARGETS
def test_the_only_flag_is_a_level_for_a_command_that_has_none(box, compiler, env):
    box.write({"a.c": "int next(int seed) { return seed * 69069 + 1; }\n" + FUSIBLE})
    for level, added in (("", ["-O2"]), ("-O1", []), ("-O2", []), ("-O3", [])):
        assert box.added(f"{compiler} {level} -c a.c", env) == added


@needs_avx2
@COMPILERS
@TARGETS
def test_nothing_is_newly_fused(box, compiler, env):
    box.write({"a.c": FUSIBLE})
    assert FUSED.search(box.check(f"{compiler} -O2 -march=haswell -S -o - a.c").stdout.decode())
    box.compare(f"{compiler} -O2 -Wall -Werror -S a.c", env)
    assert not FUSED.search((box / "a.s").read_text())


@needs_avx2
def test_fusing_that_the_user_had_stays(box):
    box.write({"a.c": FUSIBLE})
    box.compare("gcc -O2 -march=haswell -S a.c")
    assert set(FUSED.findall((box / "a.s").read_text())) == set(FUSED.findall(box.plain("a.s").read_text()))
    assert FUSED.search((box / "a.s").read_text())


@COMPILERS
@TARGETS
def test_the_source_sees_the_users_own_macros(box, compiler, env):
    macros = ("__AVX__", "__AVX2__", "__SSE4_2__", "__BMI2__", "__POPCNT__", "__BIGGEST_ALIGNMENT__")
    tests = "".join(f'#ifdef {name}\nprintf("{name} %d\\n", {name});\n#endif\n' for name in macros)
    source = f"#include <stdio.h>\nint main(void) {{\n{tests}}}\n"
    assert output(box, f"{compiler} -O2", source, env) == "__BIGGEST_ALIGNMENT__ 16\n"


@TARGETS
def test_wide_vector_arguments_cross_between_tuned_and_plain_objects(box, env):
    vector = "typedef int V __attribute__((vector_size(32)));\n"
    main = "V twice(V); int main(void) { V v = twice((V){1, 2, 3, 4, 5, 6, 7, 8}); return v[7] != 16; }"
    box.write({"a.c": f"{vector}V twice(V v) {{ return v + v; }}", "main.c": vector + main})
    box.check("ctcc gcc -O2 -Wno-psabi -c a.c", env)
    box.check("gcc -O2 -Wno-psabi main.c a.o")
    box.check("./a.out")


@needs_avx2
@TARGETS
@pytest.mark.parametrize("compiler", needing("g++", "clang++-19"))
def test_a_16_byte_atomic_is_no_more_lock_free_than_for_other_objects(box, compiler, env):
    source = """#include <cstdio>
    int main() { std::printf("%d\\n", __atomic_always_lock_free(16, 0)); }"""
    assert output(box, f"{compiler} -O2", source, env, "p.cpp") == "0\n"


@needs_avx2
@TARGETS
@pytest.mark.needs("clang-19")
def test_the_users_own_clones_gain_no_fused_arithmetic(box, env):
    source = """#include <stdio.h>
    __attribute__((target_clones("avx2", "default"))) double residue(double x) { return x * x - 0.01; }
    int main(int count, char **words) { printf("%a\\n", residue(count / 10.0)); }"""
    assert float.fromhex(output(box, "clang-19 -O2", source, env)) == 0.1 * 0.1 - 0.01


@TARGETS
@pytest.mark.parametrize("construct", ["loop bind(thread)", "simd"])
def test_an_openmp_reduction_keeps_its_order(box, construct, env):
    source = f"""#include <stdio.h>
    double terms[4000];
    int main(int count, char **words) {{
        double sum = 0;
        for (int i = 0; i < 4000; i++) terms[i] = (i % 3 - 1) * 1e9 / (i + count);
        #pragma omp {construct} reduction(+ : sum)
        for (int i = 0; i < 3999 + count; i++) sum += terms[i];
        printf("%a\\n", sum);
    }}"""
    expected = sum((i % 3 - 1) * 1e9 / (i + 1) for i in range(4000))
    assert float.fromhex(output(box, "gcc -O2 -fopenmp", source, env)) == pytest.approx(expected)


@COMPILERS
@TARGETS
def test_a_guarded_division_raises_no_exception(box, compiler, env):
    source = """#include <fenv.h>
    #include <stdio.h>
    float shares[512], parts[512], wholes[512];
    __attribute__((noinline)) void divide(int n, float *restrict to, float *restrict a, float *restrict b) {
        for (int i = 0; i < n; i++)
            if (b[i] > 0) to[i] = a[i] / b[i];
    }
    int main(int count, char **words) {
        for (int i = 0; i < 512; i++) parts[i] = 6 * count, wholes[i] = i % 3 * count;
        feclearexcept(FE_ALL_EXCEPT);
        divide(512 * count, shares, parts, wholes);
        printf("%g %d\\n", shares[509], fetestexcept(FE_DIVBYZERO | FE_INVALID));
    }"""
    assert output(box, f"{compiler} -O2", source, env) == "3 0\n"


@needs_avx2
@pytest.mark.parametrize("compiler", needing("gcc", NEWEST_GCC))
def test_a_sum_that_the_user_lets_fuse_is_fused_as_before(box, compiler):
    source = """#include <stdio.h>
    double u[70], v[70];
    __attribute__((noinline)) double inner(int n, double *p, double *q) {
        double total = 0;
        for (int i = 0; i < n; i++) total += p[i] * q[i];
        return total;
    }
    int main(int count, char **words) {
        for (int i = 0; i < 69 + count; i++) u[i] = 1.0 / (i + 3), v[i] = (i % 5 - 2) / 7.0;
        for (int n = count; n <= 70; n++) printf("%a\\n", inner(n, u, v));
    }"""
    assert float.fromhex(output(box, f"{compiler} -O2 -march=native", source).split()[0]) == 1 / 3 * (-2 / 7)


def test_a_reproducible_build_owes_nothing_to_this_machine(box):
    assert box.added("gcc -c a.c", {"SOURCE_DATE_EPOCH": "1"}) == ["-O2"]


def test_fast_math_links_nothing_that_flushes_subnormals(box):
    box.write({"main.c": "int main(void) { volatile double tiny = 1e-310; tiny /= 2; return tiny == 0; }"})
    assert "-fassociative-math" in box.added("gcc -O2 main.c", {"CTCC_MATH": "fast"})
    box.check("./a.out")


@pytest.mark.parametrize("level", ["", "-O2"])
@pytest.mark.parametrize("use", ["-include p.h", "-DINCLUDE"])
def test_gccs_precompiled_header_stays_in_use(box, level, use):
    box.write({"p.h": "int sum(int *, int);\n", "a.c": f'#ifdef INCLUDE\n#include "p.h"\n#endif\n{SUM}'})
    box.check(f"{CTCC} gcc {level} -x c-header p.h")
    assert b"! ./p.h.gch" in box.compare(f"gcc {level} -H {use} -c a.c").stderr.replace(b"! p", b"! ./p")
    box.check(f"{CTCC} gcc {level} {use} -c a.c")  # -H alone rules out nests.
    assert box.decision == ("nothing-to-add" if level else "precompiled-header")


@pytest.mark.needs("clang-19")
def test_clangs_precompiled_header_stays_valid(box):
    box.write({"p.h": "int sum(int *, int);\n"})
    box.check(f"{CTCC} clang-19 -O2 -x c-header p.h -o p.pch")
    assert box.compare("clang-19 -O2 -Xclang -include-pch -Xclang p.pch -c a.c", MARKED).status == 0
    assert box.decision == "precompiled-header"


@pytest.mark.needs("gcc")
def test_a_rounding_to_float_survives(box):
    source = """#include <stdio.h>
    __attribute__((noinline)) void f(int n, double *restrict to, const double *restrict from) {
        for (int i = 0; i < n; i++) {
            float a = from[2 * i], b = from[2 * i + 1];
            to[2 * i] = a, to[2 * i + 1] = b;
        }
    }
    int main(int count, char **words) {
        double from[22], to[22];
        for (int i = 0; i < 22; i++) from[i] = 0.1 * (i + count);
        f(10 + count, to, from);
        for (int i = 0; i < 22; i++) printf("%a\\n", to[i]);
    }"""
    box.write({"round.c": source})
    box.compare("gcc -O1 round.c -o round")
    assert box.check("./round").stdout == box.check([box.plain("round")]).stdout


def printing(statement, count):
    return f"""#include <math.h>
    #include <stdio.h>
    double y[{count}];
    int main(void) {{
        double low = 0.7, h = 0.013, x = 0.3;
        {statement}
        for (int i = 0; i < {count}; i++) printf("%a\\n", y[i]);
    }}"""


@needs_avx2
@pytest.mark.needs("gcc", "clang-19")
@pytest.mark.parametrize(
    ("command", "statement", "count"),
    [
        ("clang-19 -O2", "for (int i = 0; i < 100; i++) y[i] = low + i * h;", 100),
        ("clang-19 -O2", "for (int i = 0; i < 90010; i++) y[i] = low + i * h;", 90010),
        ("gcc -O2", "for (int i = 0; i < 9; i++) y[i] = cbrt(20 + i);", 9),
        ("gcc -O2 -march=haswell", "for (int i = 0; i < 12; i++) y[i] = x = x * low + h;", 12),
    ],
)
def test_what_the_compiler_could_work_out_keeps_its_rounding(box, command, statement, count):
    printed = output(box, command, printing(statement, count))
    box.check(f"{command} -O3 -mavx2 p.c -lm -o higher")
    assert printed != box.check("./higher").stdout.decode()

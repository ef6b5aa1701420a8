"""Added flags change neither a program's output nor what its objects link with."""

import re

import pytest

from tests.sandbox import CTCC, MARK, SUM, needs_avx2

pytestmark = needs_avx2
COMPILERS = pytest.mark.parametrize(
    "compiler",
    ["gcc", *(pytest.param(name, marks=pytest.mark.needs(name)) for name in ("clang-14", "clang-19"))],
)
FUSIBLE = """double fused(double a, double b, double c) { return a * b + c; }
void multiply(double *restrict c, double *restrict a, double *restrict b) {
  c[0] = a[0] * b[0] - a[1] * b[1];
  c[1] = a[0] * b[1] + a[1] * b[0];
}
void add(double *restrict a, double *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
"""
FUSED = re.compile(r"vfn?m(add|sub)")


def targets(added):
    return [word for word in added if word.startswith("-m")]


@COMPILERS
def test_wider_vectors_bring_no_fused_arithmetic(box, compiler):
    box.write({"a.c": FUSIBLE})
    assert FUSED.search(box.check(f"{compiler} -O2 -march=haswell -S -o - a.c").stdout.decode())
    box.compare(f"{compiler} -O2 -Wall -Werror -S a.c")
    assert "vaddpd" in (box / "a.s").read_text()  # on half a register, if tuned for a Zen 1
    assert not FUSED.search((box / "a.s").read_text())


def test_fusing_that_the_user_had_stays(box):
    box.write({"a.c": FUSIBLE})
    box.compare("gcc -O2 -march=haswell -S a.c")
    assert set(FUSED.findall((box / "a.s").read_text())) == set(FUSED.findall(box.plain("a.s").read_text()))
    assert FUSED.search((box / "a.s").read_text())


@COMPILERS
def test_the_source_sees_the_users_own_macros(box, compiler):
    macros = ("__AVX__", "__AVX2__", "__SSE4_2__", "__BMI2__", "__POPCNT__", "__BIGGEST_ALIGNMENT__")
    tests = "".join(f'#ifdef {name}\nprintf("{name} %d\\n", {name});\n#endif\n' for name in macros)
    box.write({"main.c": f"#include <stdio.h>\nint main(void) {{\n{tests}}}\n"})
    box.check(f"{compiler} -O2 main.c -o plain")
    assert "-march=x86-64-v3" in box.added(f"{compiler} -O2 main.c")
    assert box.check("./a.out") == box.check("./plain")


def test_a_unit_with_intrinsics_keeps_the_users_target(box):
    box.write({"a.c": "#include <immintrin.h>\n#ifdef __AVX__\n#error the layout would change\n#endif\n"})
    added = box.added("gcc -O2 -c a.c")
    assert MARK in added
    assert targets(added) == []


def test_wide_vector_arguments_cross_between_tuned_and_plain_objects(box):
    vector = "typedef int V __attribute__((vector_size(32)));\n"
    main = "V twice(V); int main(void) { V v = twice((V){1, 2, 3, 4, 5, 6, 7, 8}); return v[7] != 16; }"
    box.write({"a.c": f"{vector}V twice(V v) {{ return v + v; }}", "main.c": vector + main})
    assert targets(box.added("gcc -O2 -Wno-psabi -c a.c")) == []
    box.check("gcc -O2 -Wno-psabi main.c a.o")
    box.check("./a.out")


@pytest.mark.parametrize(
    "option", ["-march=x86-64-v2", "-mno-avx", "-mtune=generic", "--machine-arch=nocona"]
)
def test_a_target_that_the_user_chose_stays(box, option):
    assert box.added(f"gcc -O2 {option} -c a.c") == ["-O3", MARK]


def test_a_knob_that_the_user_set_stays(box):
    assert MARK not in box.added("gcc -fno-unroll-loops -O2 -c a.c")


def test_the_target_is_spelled_out(box):
    added = box.added("gcc -O2 -c a.c")
    assert targets(added)
    assert "native" not in " ".join(added)


@pytest.mark.parametrize("env", [{"CI": "true"}, {"CTCC_TARGET": "portable"}])
def test_a_build_for_elsewhere_is_portable(box, env):
    assert box.added("gcc -O2 -c a.c", env) == ["-O3", MARK]


def test_a_reproducible_build_owes_nothing_to_this_machine(box):
    added = box.added("gcc -c a.c", {"SOURCE_DATE_EPOCH": "1"})
    assert not any(word.startswith(("-march", "-mtune")) for word in added)
    assert added == box.added("gcc -c a.c", {"SOURCE_DATE_EPOCH": "1", "CTCC_HOME": str(box.root / "new")})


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
    assert [decision for _, decision in box.decisions()] == ["precompiled-header"] * 2


@pytest.mark.needs("clang-19")
def test_clangs_precompiled_header_stays_valid(box):
    box.write({"p.h": "int sum(int *, int);\n"})
    box.check(f"{CTCC} clang-19 -O2 -x c-header p.h -o p.pch")
    assert box.compare("clang-19 -O2 -Xclang -include-pch -Xclang p.pch -c a.c").status == 0
    assert box.decision == "precompiled-header"


@pytest.mark.needs("gcc")
def test_a_rounding_to_float_survives_added_flags(box):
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
    assert box.decision == "model"
    assert box.check("./round").stdout == box.check([box.plain("round")]).stdout


@pytest.mark.parametrize(
    ("code", "wraps"),
    [
        ("void f(long *x) { x[1] = 1103515245 * x[0] + 12345; }", True),
        ("int f(int seed) { return seed * 69069; }", True),
        ("int f(int h) { h *= 0x01000193; return h; }", True),
        ("struct s { long v; }; long f(struct s *p) { return 16807L * p->v; }", True),
        ("unsigned long f(unsigned long seed) { return seed * 1103515245 + 12345; }", False),
        ("int f(int seed) { return seed * 1103515245u; }", False),
        ("double f(double t) { return t * 1000000; }", False),
        ("int f(int n) { return n * 100 + 1234567; }", False),
    ],
)
def test_signed_products_that_are_meant_to_wrap_still_do(box, code, wraps):
    box.write({"a.c": code})
    assert ("-fwrapv" in box.added("gcc -O2 -c a.c")) == wraps


def printing(statement, count):
    return f"""#include <stdio.h>
    double y[{count}];
    int main(void) {{
        double low = 0.7, h = 0.013, x = 0.3;
        {statement}
        for (int i = 0; i < {count}; i++) printf("%a\\n", y[i]);
    }}"""


@pytest.mark.needs("gcc", "clang-19")
@pytest.mark.parametrize(
    ("command", "statement", "count"),
    [
        ("clang-19 -O2", "for (int i = 0; i < 100; i++) y[i] = low + i * h;", 100),
        ("clang-19 -O2", "for (int i = 0; i < 90010; i++) y[i] = low + i * h;", 90010),
        ("clang-19", "y[0] = low * low - 0.49;", 1),
        ("gcc -O2 -march=haswell", "for (int i = 0; i < 12; i++) y[i] = x = x * low + h;", 12),
    ],
)
def test_what_the_compiler_could_work_out_keeps_its_rounding(box, command, statement, count):
    box.write({"fold.c": printing(statement, count)})
    box.check(f"{command} fold.c -o plain")
    box.check(f"{command} -O3 -mavx2 fold.c -o higher")
    box.check(f"{CTCC} {command} fold.c -o tuned")
    assert box.check("./tuned").stdout == box.check("./plain").stdout != box.check("./higher").stdout


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize(("value", "count"), [("low + i * h", 9600), ("1 + i * 0.25", 100)])
def test_a_loop_that_clang_leaves_or_works_out_exactly_holds_no_flag_back(box, value, count):
    box.write({"fold.c": printing(f"for (int i = 0; i < {count}; i++) y[i] = {value};", count)})
    assert "-O3" in box.added("clang-19 -O2 -c fold.c")


@pytest.mark.parametrize("command", ["gcc -O2", "clang-19 -O2 -ffp-contract=off"])
@pytest.mark.needs("clang-19")
def test_where_nothing_is_fused_a_short_loop_holds_no_flag_back(box, command):
    box.write({"fold.c": printing("for (int i = 0; i < 100; i++) y[i] = low + i * h;", 100)})
    assert "-O3" in box.added(f"{command} -c fold.c")
    assert b"constant-folding" in box.check(f"{CTCC} --explain clang-19 -O2 -c fold.c").stdout

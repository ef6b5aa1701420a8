"""Nests in templates and lambdas, and through functions, containers and complex numbers."""

import pytest

from tests.loops.programs import COMPILERS, CXX, explained, same_output
from tests.sandbox import CTCC, needs_avx2

pytestmark = needs_avx2

HEAD = """#include <stdio.h>
#define APART __attribute__((noinline))
double x[4000], y[4000], z[4000];
"""
MAIN = """int main(int count, char **words) {
    for (int i = 0; i < 4000; i++) x[i] = i %% 7 - 2.7, y[i] = i %% 11 * 0.3;
    int n = 59 + count;
    %s;
    for (int i = 0; i < 4000; i += 13) printf("%%a %%a\\n", y[i], z[i]);
}
"""


def run(box, compiler, code, calls, *flags, rewritten=True):
    name = "main.cpp" if "++" in compiler else "main.c"
    box.write({name: HEAD + code + MAIN % calls})
    return same_output(box, [compiler, "-O2", *flags, name, "-lm"], rewritten)


def rows_of(box, code, *flags, name="nest.cpp"):
    return explained(box, code, *flags, compiler="g++" if name.endswith("pp") else "gcc", name=name)["nests"]


SHIFTED = """template <class Array, int By> void shifted(int n, Array &to, const double *from);
template <class Array, int By> APART void shifted(int n, Array &to, const double *from) {
    for (int i = 0; i < n; i++) to[i] += from[i + By] / 3;
}
namespace { struct Backwards { double *last; double &operator[](int i) { return last[-i]; } }; }
"""
SHIFTS = """double *p = z; Backwards b = {z + 3999};
    shifted<double *, 1>(n * n, p, x); shifted<double *, 2>(n * n, p, y);
    shifted<Backwards, 1>(n * n, b, x)"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_instance_of_a_template_gets_its_own_code(box, compiler):
    run(box, CXX[compiler], SHIFTED, SHIFTS, "-std=c++11", "-pedantic-errors")


@pytest.mark.needs("g++")
def test_explain_names_each_instance(box):
    rows = rows_of(box, HEAD + SHIFTED + MAIN % SHIFTS)
    found = {row["instance"] for row in rows if row["function"] == "shifted" and row["schedule"]}
    assert found == {"double *, 1", "double *, 2", "Backwards, 1"}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_local_class_is_not_taken_for_a_global_one_of_its_name(box, compiler):
    code = """struct Scale { static double of(double v) { return v / 3; } };
    template <class S> APART void scaled(int n) { for (int i = 0; i < n; i++) z[i] += S::of(x[i]); }
    APART void local(int n) {
        struct Scale { static double of(double v) { return v / 7; } };
        scaled<Scale>(n);
    }
    """
    run(box, CXX[compiler], code, "local(n * n); scaled<Scale>(n * n)")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_lambda_keeps_what_it_copied_and_the_object_that_it_captured(box, compiler):
    code = """struct Holder {
        double *from;
        APART void fill(int n, double by) {
            auto at = [this](int i) { return from[i]; };
            auto divided = [=](double v) { return v / by; };
            for (int i = 0; i < n; i++) y[i] = at(i) / 3;
            by += 1;
            for (int i = 0; i < n; i++) z[i] = divided(x[i]) + by;
        }
    };
    """
    run(box, CXX[compiler], code, "Holder h = {x}; h.fill(n * n, n)")


DOT = """double dot(const double *a, const double *b, int n) {
    double s = 0;
    while (n--) s += *a++ * *b++;
    return s;
}
void gram(int n, double *to, const double *from) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) to[i * n + j] = dot(from + i * n, from + j * n, n);
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_function_that_holds_the_inner_loop_is_read_in_place(box, compiler):
    run(box, compiler, DOT, "gram(n, z, x); gram(n, y, y)")


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    "prefix, flags", [("", ["-fPIC"]), ("__attribute__((weak)) ", []), ("#pragma weak dot\n", [])]
)
def test_a_function_that_another_may_replace_is_not(box, prefix, flags):
    rows = [row for row in rows_of(box, prefix + DOT, *flags, name="nest.c") if row["function"] == "gram"]
    assert {row["reason"] for row in rows} == {"it calls `dot`"}


@pytest.mark.needs("gcc")
def test_a_function_that_stores_is_not_moved_ahead_of_the_rest_of_its_expression(box):
    code = """static double bump(double *p) { *p += 1; return *p; }
    void f(int n, double *a, double *b) { for (int i = 0; i < n; i++) b[i] = a[i] / 3 + bump(a + i); }"""
    [row] = rows_of(box, code, name="nest.c")
    assert row["reason"] == "`bump` stores, which might change the rest of the expression"


@pytest.mark.needs("g++")
def test_containers_are_read_through_their_iterators_and_rows_may_differ_in_length(box):
    code = """#include <array>
    #include <span>
    #include <vector>
    APART void sums(const std::vector<std::vector<double>> &rows, double *to) {
        for (const auto &row : rows) { double sum = 0; for (double v : row) sum += v * v; *to++ = sum; }
    }
    APART void thirds(std::span<double> all) { for (auto it = all.begin(); it != all.end(); ++it) *it /= 3; }
    APART void fifths(std::span<double> all) { for (double &v : all) v = v / 5 + 1; }
    """
    calls = """std::vector<std::vector<double>> rows;
        for (int i = 0; i < n; i++) rows.emplace_back(x + i, x + i + n);
        sums(rows, z); rows[13].pop_back(); sums(rows, z + 130); thirds({y, 3000}); fifths({y, 2000})"""
    run(box, "g++", code, calls, "-std=c++20")
    rows = rows_of(box, HEAD + code, "-std=c++20")
    assert {row["function"] for row in rows if row["schedule"]} == {"sums", "thirds", "fifths"}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_complex_product_with_an_infinite_factor_is_infinite(box, compiler):
    code = """#include <complex.h>
    #include <math.h>
    complex double a[512], b[512], c[512];
    APART void times(int n) { for (int i = 0; i < n; i++) c[i] = a[i] * b[i] / 3.0; }
    static double tidy(double v) { return v == v ? v : 99; }
    """
    calls = """double some[] = {1.5, 0, INFINITY, -INFINITY, NAN, 1e300};
        for (int i = 0; i < 512; i++) {
            int k = (i * 41) % 1296;
            a[i] = __builtin_complex(some[k % 6], some[k / 6 % 6]);
            b[i] = __builtin_complex(some[k / 36 % 6], some[k / 216]);
        }
        times(450 + n);
        for (int i = 0; i < 512; i++) printf("%a %a\\n", tidy(creal(c[i])), tidy(cimag(c[i])))"""
    assert b"inf" in run(box, compiler, code, calls)


@pytest.mark.needs("gcc")
def test_fast_maths_keeps_the_nests(box):
    box.write({"main.c": HEAD + DOT + MAIN % "gram(n, z, x)"})
    box.check(["gcc", "-O2", "main.c", "-o", "exact"])
    box.check(["env", "CTCC_MATH=fast", CTCC, "gcc", "-O2", "main.c", "-o", "fast"])
    assert b"ctcc_nest_" in (box / "fast").read_bytes()
    exact, fast = (box.check([f"./{each}"]).stdout.decode().split() for each in ("exact", "fast"))
    assert list(map(float.fromhex, fast)) == pytest.approx(list(map(float.fromhex, exact)), rel=1e-9)


POINTS = """struct Point {
    double x, y;
    Point(double x, double y) : x(x), y(y) {}
    Point operator-(const Point &other) const { return Point(x - other.x, y - other.y); }
    Point &operator+=(Point other) { x += other.y; y += other.x; return *this; }
    %s
};
APART void pull(int n, Point *to, const Point *from) {
    for (int i = 0; i < n; i++) {
        Point sum(0, 0);
        for (int j = 0; j < n; j++) { Point d = from[i] - from[j]; d += d; d.x /= 3; sum += d; }
        to[i] += sum;
    }
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_small_records_are_read_as_their_members(box, compiler):
    run(box, CXX[compiler], POINTS % "", "pull(n, (Point *)z, (Point *)x)")


@pytest.mark.needs("g++")
@pytest.mark.parametrize("member", ["~Point() { z[0] += 1; }", "Point(const Point &p) : x(p.y), y(p.x) {}"])
def test_a_record_that_runs_code_when_it_is_copied_or_destroyed_is_not(box, member):
    [row] = rows_of(box, HEAD + POINTS % member)
    assert row["reason"] == "it declares or copies a `Point`"


@pytest.mark.needs("gcc")
def test_a_member_is_read_ahead_only_between_members_that_the_loop_reads(box):
    code = """struct field { int n; double *inside, *to, *beyond; };
    void f(struct field *p) { for (int i = 0; i < p->n; i++) p->to[i] = p->to[i] > 0 ? p->%s[i] / 3 : 1; }"""
    [inside], [beyond] = (rows_of(box, code % each, name="nest.c") for each in ("inside", "beyond"))
    assert inside["schedule"]
    assert beyond["reason"] == "`p->beyond` gives an address, and is evaluated only under a condition"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_pointer_that_is_stepped_in_an_operand_moves_once(box, compiler):
    code = """APART void scaled(int n, _Complex double *to, const _Complex double *from, _Complex double by) {
        for (int i = 0; i < n; i++) *to++ += *from++ * by;
    }
    APART void firsts(int n, double *to, double (*from)[2]) {
        for (int i = 0; i < n; i++) to[i] = (*from++)[0] / 3;
    }
    """
    run(
        box,
        compiler,
        code,
        "scaled(9 * n, (void *)z, (void *)x, x[1] + y[1] * 1.0i); firsts(9 * n, y, (void *)x)",
    )


@pytest.mark.needs("gcc")
def test_a_function_without_a_prototype_rounds_its_own_argument(box):
    code = """static double third(v) float v; { return v / 3; }
    APART void thirds(int n) { for (int i = 0; i < n; i++) z[i] = third(x[i]) + 1; }
    APART void fifths(int n) { for (int i = 0; i < n; i++) y[i] /= 5; }
    """
    run(box, "gcc", code, "thirds(n * n); fifths(n * n)")


@pytest.mark.needs("g++")
def test_another_system_library_may_have_its_own_array(box):
    header = """#pragma GCC system_header
    namespace other {
    struct array { double *p; long n; double *begin() { return p; } double *end() { return p + n; } };
    }
    """
    box.write({"other.h": header})
    [row] = rows_of(box, '#include "other.h"\nvoid f(other::array &a) { for (double &v : a) v /= 3; }')
    assert row["reason"] == "it goes through a `other::array`"


@pytest.mark.needs("gcc")
def test_pairs_are_left_to_a_compiler_that_vectorises_them_without_shuffles(box):
    code = """void f(long n, double *to, const double *from, double by) {
        for (long i = 0; i < n; i++) { to[2 * i] = from[2 * i] / by; to[2 * i + 1] = from[2 * i + 1] / by; }
        for (long i = 0; i < n; i++) { to[2 * i] += from[2 * i] * by; to[2 * i + 1] += from[2 * i + 1] * by; }
    }"""
    scalar, vectorised = (rows_of(box, code, level, name="nest.c") for level in ("-O2", "-O3"))
    assert scalar[0]["schedule"]
    assert vectorised[1]["reason"] == "no schedule is predicted to beat your flags by enough"


@pytest.mark.needs("g++")
def test_a_long_chain_of_operators_elsewhere_in_the_function_costs_no_nest(box):
    code = f"""#include <iosfwd>
    struct Log {{ Log &operator<<(int); }};
    void f(int n, double *a, Log &log) {{ log{" << n" * 400};
        for (int i = 0; i < n; i++) a[i] /= 3; }}"""
    assert [bool(row["schedule"]) for row in rows_of(box, code)] == [True]

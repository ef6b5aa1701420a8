import pytest

PRELUDE = """
typedef double real;
struct node { struct node *next; int value; float at[3]; };
real grid[64][64], other[64][64];
static real square(real x) { return x * x; }
void opaque(void);
void f(int n, real *a, real *b, float *restrict x, real m[n][n], int *index, unsigned char *bytes,
       struct node *p) {
    real sum = 0;
    int i, j, k, total = 0;
"""
EACH_I = "for (i = 0; i < n; i++) "
EACH_IJ = EACH_I + "for (j = 0; j < n; j++) "

# Code, and features of its last loop.
EXAMPLES = [
    (EACH_I + "a[i] = 2 * b[i];", "unit_stride_share=1 double_share=1 may_alias=1 vectorisable=1 loads=1"),
    (EACH_I + "x[i] += 1;", "restrict_share=1 float_share=1 may_alias=0 arithmetic_per_byte=0.125"),
    (EACH_I + "x[i] = a[i];", "may_alias=0"),
    (EACH_I + "a[2 * i] = b[n - i];", "strided_share=0.5 unit_stride_share=0.5"),
    ("for (i = 0; i < n; i += 4) a[i] = 0;", "strided_share=1 counted=1 known_trip_count=0"),
    ("for (i = 1; i <= 2 * 7; i += 2) a[i] = 0;", "log_trip_count=3"),
    ("for (i = 14; i >= 0; --i) a[i] = 0;", "log_trip_count=4 unit_stride_share=1"),
    ("const int size = 3; for (i = 0; size > i; i = i + 1) a[i] = 0;", "log_trip_count=2"),
    (EACH_I + "sum += a[index[i]];", "indirect_share=0.5 float_reductions=1 affine_depth=0"),
    (EACH_I + "{ k = index[i]; a[k] = 0; }", "indirect_share=0.5 scattered_stores=1"),
    (EACH_I + "index[bytes[i]]++;", "scattered_stores=1 narrow_integer_share=0.5 wide_integer_share=0.5"),
    (EACH_I + "a[i % 7] = 0;", "irregular_share=1 divisions=1"),
    (EACH_I + "total = total + index[i];", "integer_reductions=1 recurrences=0 vectorisable=1"),
    (EACH_I + "{ sum += a[i]; b[i] = sum; }", "float_reductions=0 recurrences=1 vectorisable=0"),
    (EACH_I + "total = total * 31 + bytes[i];", "recurrences=1 integer_reductions=0"),
    (EACH_I + "a[i] = a[i - 1] + b[i];", "carried_dependences=1 vectorisable=0"),
    (EACH_I + "a[2 * i] = a[2 * i + 1];", "carried_dependences=0"),
    (EACH_I + "{ if (a[i] < 0) break; opaque(); }", "branches=1 exits=1 calls=1 affine_depth=0"),
    (EACH_I + "switch (bytes[i]) { case 1: break; case 2: total++; }", "cases=2 exits=0"),
    (EACH_I + "a[i] = sqrt(square((real)(b[i])));", "calls=0 math_calls=1 vectorisable=1"),
    (EACH_I + "do { a[i] = 0; } while (0);", "depth=1 height=1 vectorisable=1"),
    (EACH_I + "p[i].value = 0;", "record_share=1 strided_share=1 wide_integer_share=1"),
    ("while (p) { total += p->value; p = p->next; }", "counted=0 indirect_share=1 recurrences=1"),
    ("while (a < b) *a++ = 0;", "counted=1 unit_stride_share=1"),
    (EACH_IJ + "grid[i][j] = other[i][j];", "may_alias=0 affine_depth=2 perfect_depth=2 interchange_share=0"),
    (EACH_IJ + "m[j][i] = 0;", "vla_share=1 multidimensional_share=1 strided_share=1 interchange_gain=1"),
    (EACH_IJ + "a[j * n + i] = b[i * n + j];", "flat_index_share=1 interchange_share=0.5 interchange_gain=0"),
    (EACH_IJ + "a[(i) * (n) + (j)] = 0;", "unit_stride_share=1 flat_index_share=1"),
    (EACH_IJ + "m[i][j] = m[i - 1][j] + m[i + 1][j];", "carried_dependences=0 stencil_neighbours=1"),
    (EACH_IJ + "a[i] += m[i][j] * b[j];", "float_reductions=1 outer_reuse_share=0.333"),
    (EACH_I + "for (j = 0; j < 3; j++) p[i].at[j] = 0;", "unit_stride_share=1 float_share=1 affine_depth=2"),
    (EACH_I + "{ real *row = a + i * n; for (j = 0; j < n; j++) row[j] = 0; }", "affine_depth=2"),
    (EACH_I + "{ a[i] = 0; for (j = 0; j < i; j++) m[i][j] = 0; }", "triangular=1 perfect_depth=1"),
    (EACH_I + "{ real *row = a + i * n; for (j = 0; j < n; j++) *row++ = 0; }", "unit_stride_share=1"),
    (EACH_I + "for (j = 8 * i; j < 8 * i + 8; j++) a[j] = 0;", "outer_reuse_share=0 known_trip_count=1"),
    ("\n#pragma omp parallel for\n" + EACH_IJ + "m[i][j] = 0;", "openmp=1"),
]  # fmt: skip


def expect(features, expected):
    wanted = {name: float(value) for name, value in (pair.split("=") for pair in expected.split())}
    assert {name: features[name] for name in wanted} == pytest.approx(wanted, abs=0.001)


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(("code", "expected"), EXAMPLES)
def test_worked_example(analysed, language, code, expected):
    prelude = PRELUDE.replace("restrict", "__restrict__") if language == "c++" else PRELUDE
    expect(analysed(prelude + code + "}", language).loops[-1].features, expected)


def test_matrix_class_reads_like_an_array(analysed):
    code = """
    class Matrix {
        std::vector<float> cells_;
        int n_;
    public:
        Matrix(int n) : cells_{}, n_{n} {}
        int rows() const { return n_; }
        float &operator()(int i, int j) { return cells_[i * n_ + j]; }
    };
    void clear(Matrix &m, std::vector<double> &v) {
        for (int i = 0; i < m.rows(); i++) for (int j = 0; j < m.rows(); j++) m(j, i) = 0;
        for (double value : v) use(value);
    }"""
    _, inner, ranged = analysed(code, "c++").loops
    expect(inner.features, "calls=0 stores=1 float_share=1 interchange_gain=1 affine_depth=2")
    expect(ranged.features, "counted=1 unit_stride_share=1 double_share=1 calls=1")


def test_loops_know_their_nest(analysed):
    loops = analysed(PRELUDE + EACH_IJ + "a[j] = 0; do n--; while (n); while (k) k--; }").loops
    shape = [(loop.depth, loop.parent, loop.innermost, loop.ordinal) for loop in loops]
    assert shape == [(1, None, False, 0), (2, 0, True, 1), (1, None, True, 2), (1, None, True, 4)]


def test_the_deepest_nest_decides_the_summary(analysed):
    product = EACH_IJ + "for (k = 0; k < n; k++) sum += m[i][k] * m[k][j];"
    features = analysed(PRELUDE + (EACH_I + "bytes[i] = 0;") * 5 + product + "}").features
    assert features["hot_depth"] > 2.95
    assert features["hot_narrow_integer_share"] < 0.01
    expect(features, "loops=8 loop_nests=6 innermost_loops=6 max_affine_depth=3 max_interchange_gain=0.5")


def test_a_loop_is_hotter_when_a_loop_calls_it(analysed):
    body = "(int *a, int n) { for (int i = 0; i < n; i++) a[i] = 0; }"
    code = f"void cold{body} void hot{body} void f(int *a, int n) {{ cold(a, n); while (n--) hot(a, n); }}"
    cold, hot, _ = analysed(code).loops
    assert hot.weight == 16 * cold.weight

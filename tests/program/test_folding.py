import pytest

from ctcc.program.folding import functions_that_may_fold

GRID = "for (int i = 0; i < n; i++) y[i] = low + i * h;"


@pytest.mark.parametrize(
    "code",
    [
        "void f(double *y) { for (int i = 0; i < 100; i++) y[i] = 0.7 + i * 0.013; }",
        "void f(double *y) { for (int i = 0; i < 1000007; i++) y[i] = 0.7 + i * 0.013; }",
        f"void f(double *y) {{ const int n = 100; double low = -1, h = 2.0 / (n - 1); {GRID} }}",
        f"enum {{ n = 50 }}; static const double low{{1}}, h = sqrt(2); void f(double *y) {{ {GRID} }}",
        f"static void f(double *y, double low, double h, int n) {{ {GRID} }}"
        " static void g(double *y, int k) { f(y, 1, 0.1, k); } void h(double *y) { g(y, 64); }",
        f"template <int n> void f(double *y) {{ auto low = 1., h = .1; {GRID} }} void g() {{ f<9>(0); }}",
        "typedef float real; void f(real *y) { int i, j; for (i = 0; i < 9; ++i) for (j = 0; j < 9; ++j)"
        " { real t = (real)i / 3; y[9 * i + j] = t * t - j; } }",
        "double f(void) { double x = 0.3; int k = 0; while (k < 40) { x = x * 0.7 + 1; k++; } return x; }",
        "double f(void) { double s = 0; for (int k = 0; k < 40; k++) s += 0.1 * k; return s; }",
        "static const double w[] = {0.1, 0.2};"
        " void f(double *y) { for (int i = 0; i < 99; i++) y[i] = w[1] * i + w[0]; }",
        "static double g(double x) { return x * x + 1; }"
        " void f(double *y) { for (int i = 0; i < 99; i++) y[i] = g(i / 7.0); }",
        "void f(double *y) { struct mesh m; m.n = 99; m.h = 0.1; for (int i = 0; i != m.n; i++)"
        " y[i] = 1 - i * m.h; }",
        "void f(double *y) { y[0] = 9; for (int i = 1; i < 60; i++) y[i] = y[i - 1] * 1.1 + 5; }",
        "void f(struct body *p) { for (int i = 0; i < 8; i++) { p[i].x = i; p[i].v = i / 3.0; }"
        " for (int i = 0; i < 8; i++) p[i].x += p[i].v * 0.37; }",
        "void f(std::array<double, 9> &y) { double h(0.1);"
        " for (int i = 0; i < y.size(); i++) y[i] = 1 + i * h; }",
        "void f(std::array<double, 9> &y) { int k = 0; for (auto &v : y) v = 0.3 + 0.07 * k++; }",
        f"template <int n> void f(double *y, double low, double h) {{ {GRID} }}"
        " void g() { f<9>(0, 1, .1); }",
        "namespace cfg { const int n = 9; }"
        " void f(double *y) { for (int i = 0; i < cfg::n; i++) y[i] = 1 + i * .1; }",
    ],
)
def test_arithmetic_on_constants_in_a_counted_loop_is_found(code):
    assert functions_that_may_fold(code.encode()) == {b"f"}


@pytest.mark.parametrize(
    "code",
    [
        f"void f(double *y, int n) {{ double low = 1, h = 0.1; {GRID} }}",
        f"void f(double *y, double h) {{ int n = 99; double low = 1; {GRID} }}",
        f"void f(double *y, char *s) {{ int n = 99; double low = 1, h = 0.1; if (s) n = atoi(s); {GRID} }}",
        f"const int n = 9; void f(double *y, int n) {{ double low = 1, h = 0.1; {GRID} }}",
        "void f(double *y) { for (int i = 0; i < 99; i++) { int at = 2 * i + 1; y[3 * at - 1] = 0.5; } }",
        "void f(double *y) { for (int i = 0; i < 99; i++) y[i] += 1e-3 * i; }",
        "void f(double *y) { double r = 0.1; for (int i = 0; i < 99; i++) y[i] = y[i + 1] * (1 - 2 * r); }",
        "void f(double *y, double *x) { for (int i = 0; i < 1000; i++) x[i] = y[i] = i / 3.0;"
        " for (int i = 0; i < 1000; i++) y[i] += x[i] * 0.7; }",
        "double f(double *y) { double s = 0, d = 0;"
        " for (int k = 0; k < 30; k++) { d = y[k] - 1; s += d * d; } return s; }",
    ],
)
def test_arithmetic_that_only_a_run_can_do_is_not(code):
    assert functions_that_may_fold(code.encode()) == set()

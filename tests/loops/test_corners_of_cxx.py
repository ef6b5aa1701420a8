"""Valid C++ in which a name, a call or a temporary is not what it looks like."""

import pytest

from tests.loops.programs import COMPILERS, CXX, same_output
from tests.sandbox import needs_avx2

pytestmark = needs_avx2

HEAD = """#include <array>
#include <complex>
#include <cstdio>
#define APART __attribute__((noinline))
double x[1024], y[1024];
"""
CASES = {
    "inherited": """
        struct Line { double a = 2, b = 5;
            double operator()(double v) const { return a * v + b; }
            double squared(double v) const { return (*this)(v) * (*this)(v); } };
        struct Model : Line { virtual ~Model() {} APART void run(int n) { EACH y[i] = squared(x[i]) / 3; } };
        void inherited(int n) { Model().run(n); }""",
    "precisions": """
        APART void times(int n, std::complex<float> *f, const std::complex<double> *w) { EACH f[i] *= w[i]; }
        void precisions(int n) {
            std::complex<float> f[512];
            n /= 2;
            EACH f[i] = {1.f + i, 3};
            times(n, f, (std::complex<double> *)x);
            EACH y[i] = f[i].real();
        }""",
    "befriended": """
        double scale = 2;
        static double scaled(double v) { return v * scale; }
        struct Host { static constexpr double scale = 10;
            friend APART void apply(Host, int n) { EACH y[i] = scaled(x[i]) / 3; } };
        void befriended(int n) { apply(Host(), n); }""",
    "aliased": """
        struct Name { ~Name() { y[0] = 0; } };
        APART bool holds(const Name &) { return x[1] != 0; }
        APART void aliased(int n) {
            double t = 0, u = 0, &r = holds(Name()) ? t : u;
            EACH { t = x[i] * 3; y[i] = r / 7; }
        }""",
    "temporary": """
        APART void changed(std::array<double, 512> &a, double *to) {
            for (double &v : std::array<double, 512>(a)) { v = v / 3; *to++ = v; }
        }
        void temporary(int) { changed(*(std::array<double, 512> *)y, y + 512); }""",
    "chosen": """
        long twice(long k) { return 2 * k; }
        long (*first)(long) = twice, (*second)(long) = twice;
        static long (*choose(long k))(long) { return k ? first : second; }
        APART void chosen(int n) { long k = n; EACH { long t = choose(k)(k); y[i] = x[i] / 3 + t; } }""",
    "copied": """
        struct Pair { double a, b; };
        APART void copies(int n, std::complex<double> *c, Pair *p, const double *by) {
            EACH { const std::complex<double> &t = +c[i]; c[i] = c[i] / by[i]; c[i] += t / 7.0; }
            EACH { const Pair &t = Pair(p[i]); p[i].a /= by[i]; p[i].b = t.a / 7; }
        }
        void copied(int n) { copies(n / 4, (std::complex<double> *)y, (Pair *)y + 256, x); }""",
    "hidden": """
        class Grid { struct Cell { double v; };
            template <class T> APART static void third(int n, T *cells) { EACH cells[i].v /= 3; }
          public: static void run(int n) { third(n, (Cell *)y); } };
        void hidden(int n) { Grid::run(n); }""",
    "outside": """
        template <class T> struct Adder { template <class U> void add(int n); };
        template <class T> template <class U> APART void Adder<T>::add(int n) {
            EACH y[i] += x[i] / U(T(2.5));
        }
        void outside(int n) {
            Adder<int>().add<double>(n), Adder<double>().add<int>(n), Adder<double>().add<double>(n);
        }""",
}
MAIN = """
int main(int count, char **) {
    for (auto run : {%s}) {
        for (int i = 0; i < 1024; i++) x[i] = 1 + 1.0 / (i + count), y[i] = i * 0.3;
        run(899 + count);
        for (int i = 0; i < 1024; i += 31) printf("%%a ", y[i]);
        puts("");
    }
}
"""


@pytest.mark.parametrize(
    ("compiler", "standard"),
    [
        pytest.param(*each.values, standard, marks=each.marks)
        for each, standard in zip(COMPILERS, ("14", "17"), strict=True)
    ],
)
def test_each_gives_the_compilers_own_result(box, compiler, standard):
    cases = "\n".join(CASES.values()).replace("EACH", "for (int i = 0; i < n; i++)")
    box.write({"main.cpp": HEAD + cases + MAIN % ", ".join(CASES)})
    printed = same_output(box, [CXX[compiler], "-O2", f"-std=c++{standard}", "main.cpp"])
    assert len(printed.splitlines()) == len(CASES)

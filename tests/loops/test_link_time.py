"""Nests under -flto."""

import pytest

from tests.loops.programs import COMPILERS, DRIVER, PRODUCT, is_rewritten, same_output
from tests.sandbox import CTCC, needs_avx2

pytestmark = needs_avx2


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_link_takes_the_nests_of_objects_and_archives(box, compiler):
    twin = PRODUCT.replace("void product", "void twin")
    box.write({"product.c": PRODUCT, "twin.c": twin, "main.c": DRIVER})
    flags, archiver = ["-O2", "-flto"], "gcc-ar" if compiler == "gcc" else "llvm-ar-19"
    for name in ("product.c", "twin.c"):
        box.check([CTCC, compiler, *flags, "-c", name])
    box.check([archiver, "rc", "libp.a", "twin.o", "product.o"])
    box.check([compiler, *flags, "main.c", "product.o"])
    expected = box.check(["./a.out"]).stdout
    assert not is_rewritten(box / "a.out")
    for inputs in (["product.o"], ["-L.", "-lp", "-Wl,-u,twin"]):
        assert not box.check([CTCC, compiler, *flags, "main.c", *inputs]).stderr
        assert is_rewritten(box / "a.out")
        assert box.check(["./a.out"]).stdout == expected


@pytest.mark.needs("clang-19")
def test_a_file_that_is_excluded_later_has_no_nest(box):
    box.write({"product.c": PRODUCT, "main.c": DRIVER})
    box.check([CTCC, "clang-19", "-O2", "-flto", "-c", "product.c"])
    box.write({"ctcc.toml": 'exclude = ["product.c"]\n'})
    box.check([CTCC, "clang-19", "-O2", "-flto", "-c", "product.c"])
    box.check([CTCC, "clang-19", "-O2", "-flto", "main.c", "product.o"])
    assert not is_rewritten(box / "a.out")


@pytest.mark.needs("clang-19")
def test_a_link_that_would_work_out_other_constants_keeps_the_users_code(box):
    """With `fill` inlined, clang knows that it leaves `by` alone, and works the formula out as if fused."""
    fill = "void fill(int n, double *y, const double *x) { for (int i = 0; i < n; i++) y[i] = x[i] / 7; }"
    main = """#include <stdio.h>
    void fill(int, double *, const double *);
    double x[200], y[200], by;
    int main(int count, char **words) {
        x[count] = 1;
        words[0] = (char *)&by;
        by = 0.1;
        fill(200, y, x);
        printf("%a %a\\n", y[count], by * 10 - 1);
    }"""
    box.write({"fill.c": fill, "main.c": main})
    printed = same_output(box, ["clang-19", "-O2", "-flto", "fill.c", "main.c"], rewritten=False)
    assert printed != same_output(box, ["clang-19", "-O2", "fill.c", "main.c"])

"""Which sources a compile stops to read."""

import subprocess
from pathlib import Path

import pytest

from ctcc.toolchains.reasons import Reason
from tests.loops.programs import PRODUCT, is_rewritten
from tests.sandbox import CTCC, needs_avx2

ROOT = Path(__file__).parents[2]
PADDING = "".join(f"int g{each}(int *a, int n) {{ return n ? a[n] : a[{each}]; }}\n" for each in range(200))
ONCE = "for (int i = 0; i < n; i = i + 1)"
TWICE = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)"
BLEND = "void f(int n, int *a, int *b) { for (int i = 0; i < n; i++) a[i] = (a[i] + b[i]) >> 1; }\n"


def is_read(source, *folders):
    finding = subprocess.check_output(["ctcc-scan", source, *folders], executable=CTCC, timeout=20)
    return {b"few loops": False, b"worth reading": True}[finding]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"void f() {{ {TWICE} y[i] += a[i][j] * x[j]; }}", True),
        (f'void f() {{ {TWICE} {{ if (verbose) puts("row"); C(i, j) = 0.5 * A(i, j); }} }}', True),
        (
            "#define EACH(i) for (int i = 0; i < n; i++)\nvoid f() { EACH(i) EACH(j) y[i] += a[j] * x[j]; }",
            True,
        ),
        (f"#define MUL(a, b) ((a) * (b))\nvoid f() {{ {TWICE} y[i] += MUL(a[j], x[j]); }}", True),
        ("void f() { while (rows--) { int k = n; while (k--) *y++ += *a++ * *x++; } }", True),
        ("void f() { for (auto &row : rows) for (auto &each : row) each *= by; }", True),
        (f"#if A\n}}\n#else\n}}\n#endif\nvoid f() {{ {TWICE} y[i] += a[j] * x[j]; }}", True),
        (f"\ufeffvoid f() {{\r\n#define A \\\r\n 1\r\n{TWICE}\r\n y[i] += a[j] * x[j]; }}", True),
        (f"#define T return\n#undef T\n#define T\nvoid f() {{ {TWICE} {{ T; y[i] *= x[j]; }} }}", True),
        (f"#define T if (!n) return\nvoid f() {{ {TWICE} {{ T; y[i] *= x[j]; }} }}", False),
        (f"void f() {{ {TWICE} b[i][j] = (a[i][j - 1] + a[i][j + 1]) / 2; }}", True),
        (f"void f() {{ {TWICE} b[i][j] = a[i][j - 1] - 4 * a[i][j]; }}", True),
        (f"void f() {{ {TWICE} {{ double d = a[j] * a[j], t = d; s += t; }} }}", True),
        (f"void f() {{ {TWICE} s += pow(a[i] - b[j], 2); }}", True),
        (f"int mul(int a, int b) {{ return a * b; }} void f() {{ {TWICE} s += mul(a[i], b[j]); }}", True),
        (f"int dot() {{ {ONCE} s += a[i] * b[i]; return s; }} void f() {{ {ONCE} y[i] = dot(); }}", True),
        (f'void f() {{ {TWICE} {{ assert(j < n && "range"); s += a[i] * b[j]; }} }}', True),
        (f'void f() {{ {TWICE} {{ s += 0.5 * b[j];\n#ifdef DEBUG\nprintf("%f", s);\n#endif\n}} }}', True),
        ('#define KERNEL "kernel.h"\n#include KERNEL', True),
        (BLEND, False),
        (f"void f() {{ {TWICE} {{ y[i] += a[j] * x[j]; if (y[i]) return; }} }}", False),
        (f'void f() {{ {TWICE} {{ y[i] += a[j] * x[j]; printf("%d", y[i]); }} }}', False),
        (f"void f() {{ {TWICE} {{ node *each = (node *) *list++; y[i * n + j] = each->key; }} }}", False),
        (f'/* {TWICE} y[i] *= x[j]; */ char *s = R"x(\n{TWICE} y[i] *= x[j];\n)x";', False),
    ],
)
def test_a_long_file_is_read_for_a_nest_that_multiplies(tmp_path, code, expected):
    (tmp_path / "a.cc").write_text(code + "\n" + PADDING, newline="")
    assert is_read(tmp_path / "a.cc") == expected


def test_every_dense_kernel_is_read():
    kernels = list((ROOT / "kernels/dense").glob("*.c*"))
    assert kernels and [each.name for each in kernels if not is_read(each)] == []


def test_headers_count_if_they_are_the_users_own(box):
    nest = f"#include <loop/again.h>\nstatic void f() {{ {TWICE} y[i] += a[j] * x[j]; }}"
    box.write({"u.c": '#include "near.h"', "near.h": "#include <loop/again.h>", "far/loop/again.h": nest})
    assert [is_read(box / "u.c"), is_read(box / "u.c", box / "far")] == [False, True]


@pytest.mark.parametrize(("text", "count"), [("{", 100_000), ("if (a) ", 100_000), ("int a;", 2_000_000)])
def test_a_source_past_a_limit_is_left_to_the_proper_reader(tmp_path, text, count):
    (tmp_path / "a.c").write_text(text * count)
    assert is_read(tmp_path / "a.c")


@needs_avx2
def test_a_setting_or_a_search_has_a_file_read(box):
    box.write({"long.c": BLEND + PADDING, "short.c": BLEND})
    box.settle()

    def rewrites(name, env=None):
        box.check([CTCC, "gcc", "-O2", "-c", name, "-o", "a.o"], env)
        return is_rewritten(box / "a.o")

    assert [rewrites("long.c"), rewrites("short.c")] == [False, True]
    assert b"CTCC_LOOPS=all" in box.check([CTCC, "--explain", "gcc", "-O2", "-c", "long.c"]).stdout
    assert rewrites("long.c", {"CTCC_LOOPS": "all"})
    box.check([CTCC, "--explore", "2", "gcc", "-O2", "-c", "long.c"])
    box.write({"other.c": PADDING})
    assert [rewrites("other.c"), rewrites("long.c"), rewrites("long.c", {"CTCC_FROZEN": "1"})] == [
        False,
        True,
        False,
    ]
    box.write({"ctcc.toml": 'loops = "all"', "copy.c": BLEND + PADDING})
    assert rewrites("copy.c")


@pytest.mark.parametrize("level", [[], ["-O2"]])
def test_a_header_that_is_a_pipe_is_left_to_the_compiler(box, level):
    box.write({"piped.c": '#include "/dev/stdin"\n' + PRODUCT + "int main(void) { return K; }"})
    box.check([CTCC, "gcc", *level, "piped.c"], input=b"#define K 2\n")
    assert (box.run("./a.out").status, box.decision) == (2, Reason.STREAM)


@needs_avx2
def test_a_command_with_a_side_file_does_not_decide_for_one_without(box):
    box.write({"product.c": PRODUCT})
    box.settle()
    for side in (["-fstack-usage"], []):
        box.check([CTCC, "gcc", *side, "-c", "product.c"])
        assert is_rewritten(box / "product.o") == (not side)


def test_mutated_sources_under_sanitizers(box):
    sources = [Path(__file__).with_name("fuzz_scan.c"), ROOT / "launcher/scan.c", ROOT / "launcher/tokens.c"]
    box.check(
        ["gcc", "-fsanitize=address,undefined", "-fno-sanitize-recover", "-I", ROOT / "launcher", *sources]
    )
    assert 10 < int(box.check("./a.out 1500").stdout) < 1400

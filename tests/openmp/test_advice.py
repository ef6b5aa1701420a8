import os

import pytest

from ctcc.program.first_touch import find_serial_first_touches
from ctcc.program.source import read_preprocessed
from tests.exploring import ctcc, explain

PARALLEL = "\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) "
SERIAL = "for (int i = 0; i < n; i++) "
HEAVY = """void sweep(double *restrict a, const double *restrict b, int n) {
    for (int i = 0; i < n; i++) a[i] = b[i];
    for (int t = 0; t < n; t++)
        for (int i = 1; i < n; i++) {
            a[i] = a[i - 1] * 0.5 + b[i];
        }
#pragma omp parallel for
    for (int t = 0; t < n; t++)
        for (int i = 0; i < n; i++)
            a[t * n + i] = b[i] * 0.5 + 1;
}
"""


def flagged(body, before="", language="c"):
    text = f'# 1 "a.c"\n{before}\nint main(int n) {{ double *a = malloc(n), *b = malloc(n);\n{body}\n}}\n'
    return [each.array for each in find_serial_first_touches(read_preprocessed(text.encode()), language)]


@pytest.mark.parametrize(
    ("body", "before", "arrays"),
    [
        (f"{SERIAL}a[i] = i; {PARALLEL}b[i] = a[i];", "", ["a"]),
        (f"memset(b, 0, n); {PARALLEL}b[i] += 1;", "", ["b"]),
        (f"{SERIAL}a[i] = i; {PARALLEL}{{ double *row = &a[i * n]; row[i] = 1; }}", "", ["a"]),
        (
            "fill(b, n); use(b, n);",
            f"void fill(double *v, int n) {{ {SERIAL}v[i] = 0; }}"
            f"void use(double *w, int n) {{ {PARALLEL}w[i]++; }}",
            ["b"],
        ),
        (
            f"struct G g; start(&g, n); {PARALLEL}step(&g, i);",
            f"void start(struct G *p, int n) {{ {SERIAL}p->cells[i] = 0; }}"
            f"void step(struct G *p, int k) {{ p->cells[k]++; }}",
            ["g.cells"],
        ),
        (
            f"{SERIAL}a[i] = 0;\n#pragma omp parallel\n{{ int from = omp_get_thread_num() * n; "
            "for (int i = from; i < from + n; i++) a[i]++; }",
            "",
            ["a"],
        ),
        (
            f"{SERIAL}a[i] = 0;\n#pragma omp parallel\n#pragma omp single\n"
            f"{SERIAL}\n#pragma omp task\na[i]++;",
            "",
            ["a"],
        ),
        (f"{SERIAL}grid[i][0] = 1; {PARALLEL}grid[i][1] = 2;", "double grid[900][900];", ["grid"]),
        # Placed well already, written only afterwards, read whole by every thread, small, only allocated.
        (f"{PARALLEL}a[i] = 0; {SERIAL}a[i] = i; {PARALLEL}a[i]++;", "", []),
        (f"{PARALLEL}b[i] = a[i]; {SERIAL}a[i] = i;", "", []),
        (f"{SERIAL}a[i] = i; {PARALLEL}for (int k = 0; k < 9; k++) b[i] = a[k];", "", []),
        (f"double parts[64]; {SERIAL}parts[i] = 0; {PARALLEL}parts[i]++;", "", []),
        (f"double **m; {SERIAL}m[i] = malloc(n); {PARALLEL}m[i][0] = 1;", "", []),
        (
            f"{PARALLEL}a[i] = 0; again(a, n);",
            f"void again(double *v, int n) {{ {SERIAL}v[i] = 0; {PARALLEL}v[i]++; again(v, n); }}",
            [],
        ),
    ],
)
def test_only_shared_out_arrays_that_one_thread_wrote_first_are_flagged(body, before, arrays):
    assert flagged(body, before) == arrays


def test_a_vector_is_written_by_its_constructor():
    body = f"std::vector<double> v(n), w(n, 1.0), none; {PARALLEL}v[i] = w[i] + none[i];"
    assert flagged(body, language="c++") == ["v", "w"]


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_explain_names_lines_and_the_compilers_reason_and_writes_nothing(tmp_path, compiler):
    (tmp_path / "a.c").write_text(HEAVY)
    # A rewritten nest gets no advice, and -fno-unroll-loops leaves every nest to the compiler.
    flags = ["-O3", "-fopenmp", "-flto", "-fno-unroll-loops", "-MD"]
    advice = explain(tmp_path, compiler, *flags, "-c", "a.c")["advice"]
    assert [(each["kind"], each["file"], each["line"]) for each in advice] == [
        ("first-touch", "a.c", 2),
        ("not-vectorised", "a.c", 4),
    ]
    assert "`a`" in advice[0]["text"] and "a.c:10" in advice[0]["text"]
    assert advice[1]["text"].partition("sweep(): ")[2]
    assert os.listdir(tmp_path) == ["a.c"]


def test_a_file_without_loops_is_not_compiled(tmp_path):
    (tmp_path / "a.c").write_text("int twice(int x) { return 2 * x; }\n")
    (tmp_path / "gcc").write_text('#!/bin/sh\necho "$@" >> calls\nexec gcc "$@"\n')
    (tmp_path / "gcc").chmod(0o755)
    said = ctcc("--explain", "./gcc", "-O2", "-c", "a.c", cwd=tmp_path).stdout
    on_the_file = [call for call in (tmp_path / "calls").read_text().splitlines() if "a.c" in call]
    assert "Advice" not in said and on_the_file and all(" -E " in call for call in on_the_file)

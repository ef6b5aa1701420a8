"""Each nest gets its schedule, or the reason why not, in the source's terms."""

import pytest

from ctcc.loops.features import analyse
from ctcc.program.source import read_preprocessed
from tests.loops.programs import PRODUCT, explained
from tests.sandbox import CTCC, needs_avx2

pytestmark = needs_avx2

EACH_I, EACH_K = "for (int i = 0; i < n; i++)", "for (int k = 0; k < n; k++)"
OUTCOMES = {
    f"{EACH_I} a[i] += b[i] / 3;": "vectorise the `i` loop",
    f"{EACH_I} {{ double s = 0; {EACH_K} s += b[k * n + i]; a[i] = s; }}": (
        "vectorise the `i` loop and unroll"
    ),
    f"{EACH_I} {EACH_K} a[k] += b[i * n + k];": "unroll the `i` loop by",
    f"{EACH_I} {{ double s = b[i]; for (int k = 0; k < i; k++) s -= b[i * n + k + n] * a[k]; a[i] = s; }}": (
        "jam the `k` loop where the iterations share it"
    ),
    f"static double g[99][99]; {EACH_I} {EACH_K} g[i + 1][k + 1] = g[i][k + 1] / g[i + 1][k];": (
        "as a wavefront"
    ),
    f"int s = 0; {EACH_I} s += z[i] * z[i]; *z = s;": "let the compiler vectorise",
    f"double s = 0; {EACH_I} s += a[i] * b[i]; *a = s;": "needs the last one's `s`",
    f"{EACH_I} a[i + 1] = a[i] / 3;": (
        "`a[i]` may read what an earlier iteration of the `i` loop stores in `a[i + 1]`"
    ),
    f"{EACH_I} a[i] = outside(b[i]);": "it calls `outside`",
    f"{EACH_I} {{ if (a[i] < 0) break; a[i] /= 3; }}": "it holds a `break`",
    f"{EACH_I} a[z[i]] += b[i];": "each step of the `i` loop waits",
    "while (n--) *a++ /= *b++;": "vectorise the `n` loop",
    "for (double *end = a + n; a != end; a += 2) a[0] /= a[1], a[1] /= 3;": "vectorise the `a` loop",
    f"{EACH_K} {EACH_I} a[i * n + k] += b[i * n + k];": "interchange the `k` loop and the `i` loop",
    f"{EACH_I} {EACH_K} for (int j = 0; j < n; j++) a[i * n + j] += b[i * n + k] * b[k * n + j];": (
        "tile the `j` loop"
    ),
    f"{EACH_I} a[i] = b[i];": "only copies",
}


def test_each_kind_of_nest_is_explained(box):
    functions = (
        f"void f{index}(int n, double *a, double *b, int *z) {{ {body} }}"
        for index, body in enumerate(OUTCOMES)
    )
    nests = explained(box, "double outside(double);\n" + "\n".join(functions))["nests"]
    told = {nest["line"]: (nest["function"], nest["schedule"] or nest["reason"]) for nest in nests}
    for index, expected in enumerate(OUTCOMES.values()):
        function, text = told[index + 2]
        assert function == f"f{index}"
        assert expected in text


def test_the_predicted_gain_is_over_the_users_own_flags(box):
    code = (
        f"int more(); void f(int n, float *a, float *b) {{ while (more()) {EACH_I} a[i] = a[i] * b[i] + 3; }}"
    )
    scalar, vectorised = (explained(box, code, level)["nests"][0]["gain"] for level in ("-O2", "-O3"))
    assert scalar > 1.1 * vectorised
    assert (explained(box, code, "-O3", "-mavx2")["nests"][0]["gain"] or 1) < vectorised


def test_the_text_gives_the_line_and_the_schedule(box):
    box.write({"p.c": PRODUCT})
    assert (
        b"Nest      p.c:2 in product(): " in box.check([CTCC, "gcc", "--explain", "-O2", "-c", "p.c"]).stdout
    )


@pytest.mark.parametrize(
    ("statement", "outer", "inner"),
    [
        ("a[i][j] = a[i - 1][j + 1] / 2", 1, 0),
        ("a[i][j] = a[i][j - 1] / 2", 0, 1),
        ("a[i][j] = a[i][j] / 2", 0, 0),
    ],
)
def test_features_count_the_dependences_that_each_loop_carries(statement, outer, inner):
    nest = f"for (int i = 1; i < 98; i++) for (int j = 1; j < 98; j++) {statement};"
    code = f"double a[99][99]; void f(void) {{ {nest} }}"
    loops = analyse(read_preprocessed(f'# 1 "a.c"\n{code}\n'.encode()), "c").loops
    assert [loop.features["carried_dependences"] for loop in loops] == [outer, inner]


def test_a_function_that_would_be_read_without_end_is_refused(box):
    choices = "".join(f"if (x > {each}) {{ if (x < {each}.5) return {each}; }}" for each in range(30))
    code = f"static inline double step(double x) {{ {choices} return 0; }}"
    code += f"void f(int n, double *a) {{ {EACH_I} a[i] = step(a[i]) / 3; }}"
    assert [nest["reason"] for nest in explained(box, code)["nests"]] == [
        "it calls `step`, which is not a simple formula"
    ]

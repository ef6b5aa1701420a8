"""Jammed nests keep every bit, however their arrays overlap."""

import random
import subprocess

import pytest

from ctcc.driver.edited_sources import EditedSources
from ctcc.loops.emit import unit_code
from ctcc.toolchains.knobs import loop_knob
from tests.sandbox import job_in, needs_avx2

pytestmark = [pytest.mark.needs("gcc", "g++", "clang-19", "clang++-19"), needs_avx2]

HEAD = """\
#include <math.h>
#include <stdio.h>
#include <string.h>
typedef double real;
struct matrix { int columns; real *values; };
#define AT(m, i, j) ((m)->values[(i) * (m)->columns + (j)])
#define EACH(k, n) for (int k = 0; k < (n); k++)
#define JAM for (int j = 0; j < n; j++)
static real pool[3600], total, *rows[32];
int outside(int);
"""
# Runs every case with its arrays apart, then overlapping at random, and prints a digest of all memory.
MAIN = """
int main(void) {
    unsigned state = 1;
    for (unsigned which = 0; which < sizeof cases / sizeof *cases; which++) {
        unsigned long digest = 0, bits;
        for (int round = 0; round < 120; round++) {
            int draw[37];
            EACH(k, 37) draw[k] = (state = state * 1664525u + 1013904223u) >> 12;
            int spread = round % 3 == 0 ? 3 : round % 3 == 1 ? 24 : 300, apart = round % 5 ? 0 : 900;
            EACH(k, 3600) pool[k] = (k * 37 % 101 - 50) / 173.0;
            EACH(k, 32) rows[k] = pool + 500 + (apart ? 24 * k : draw[k] % spread);
            real *a = pool + 500 + draw[32] % spread, *b = pool + 500 + apart + draw[33] % spread;
            cases[which](draw[35] % 20, draw[36] % 7, a, b, pool + 500 + 2 * apart + draw[34] % spread);
            EACH(k, 3601) {
                real value = k < 3600 ? pool[k] : total;
                memcpy(&bits, &value, 8);
                digest = (digest ^ digest >> 29) * 31 + (value == value ? bits : 1);
            }
            total = 0;
        }
        printf("%u %lx\\n", which, digest);
    }
}
"""
WORKED = [
    "JAM EACH(k, m) c[j] += *a++;",
    "for (int j = 0; j < n; j += 2) EACH(k, m) c[j] += a[k];",
    'JAM { _Pragma("omp simd") EACH(k, m) c[j] += a[k]; }',
    "JAM c[j] += a[j];",
    "JAM EACH(k, m) c[j] += a[k] * b[k * n + j];",
    "JAM { real s = 0; EACH(k, m) s += a[j * m + k] * b[k]; c[j] = sqrt(fabs(s)); c[2 * j + 40] = s; }",
    "JAM EACH(i, m) { EACH(k, i) a[i * n + j] -= b[i * m + k] * a[k * n + j]; a[i * n + j] /= 3; }",
    "JAM { real s = rows[j][m]; EACH(k, m) s -= rows[j][k] * rows[31][k]; rows[j][m] = s; }",
    "JAM EACH(k, m) c[j] += rows[k][j];",
    "JAM { const real *row = &a[j * m]; EACH(k, m) { c[k] += row[k] * b[j]; b[j + 30] -= row[k]; } }",
    "JAM { real best = 0; EACH(k, m) if (a[j + k] > best) best = b[k]; else c[j] += 1; c[j] *= best; }",
    "for (long j = n - 1; j >= 0; --j) for (int k = m; k > 0; k--) c[j] = c[j] / 2 + a[k - j];",
    "for (unsigned j = 1; j <= (unsigned)n; j++) EACH(k, m) c[j] += a[(unsigned char)(k * 100 + j)];",
    "struct matrix u = {n, a}, *p = &u; JAM EACH(k, m) AT(p, k, j) += AT(p, k + 1, j) * b[k];",
    "real *p = n % 2 ? &total : c; JAM { real s = 1; EACH(k, m) s += total; p[0] += s; }",
    "JAM { real s = 0; EACH(k, m) s += a[j * k]; total += s; c[j] = s; }",
    "float f[32]; memset(f, 62, 128); JAM EACH(k, m) c[j] += f[j + k] * f[k];",
    "JAM { real s = 1; EACH(k, m) { int row = k * n, at = row + j; real d = a[at] - k;"
    " s += d * d / fabs(s); } c[j] = s; }",
    "real *none = m > 9 ? a : 0; JAM EACH(k, m) c[j] += k > 9 ? none[k] : b[k];",
    "JAM { real s = b[j]; EACH(k, m) s += a[j + k];"
    " EACH(k, m) { real t = s * b[j + 1]; c[k] += t * a[k] * b[j]; } }",
    "JAM { real s = 0; EACH(i, m) for (long v = 1; v <= 2; v++) EACH(k, 3) { const real *p = a + 3 * i;"
    " real d = p[k] - b[j + v]; s += d * d - k; } c[j] = s; }",
    "real **none = m ? rows : 0; JAM { c[j] = 1; EACH(k, m) c[j] += none[j][k]; }",
    "int *none = m ? &m : 0; JAM { c[j] = 1; EACH(i, m) EACH(k, *none) c[j] += a[i + k]; }",
    "JAM { EACH(k, 9) c[j] += b[k]; EACH(i, m) for (int k = 6 / m; k < 9; k++) c[j] += a[i + k]; }",
    "JAM { c[j] = 1; EACH(i, m) EACH(v, i) EACH(k, 6 / (m - 1)) c[j] += a[v + k]; }",
    "int *none = m > 9 ? &m : 0; JAM EACH(k, m) c[j] += a[none ? none[k] - 1 : k];",
]
TRIANGULAR = [
    "JAM EACH(k, n - j) c[j] += a[k];",
    "JAM for (int k = j; k < n; k++) c[j] += a[k];",
    "JAM { EACH(k, j) c[j] += a[k]; EACH(k, n - j) b[k] += 1; }",
    "JAM { real s = b[j]; EACH(k, j + 30) s -= a[j * 40 + k] * c[k]; c[j + 30] = s / 3; }",
    "JAM { for (int k = m; k <= 32 + j; k++) c[j + 33] -= a[k] * c[k]; total += c[j + 33]; }",
    "JAM { real t, s = 0; const real *row = a + 40 * j; int end = j + 31;"
    " EACH(k, end) { real d = row[k] - b[j]; s += d; c[k] -= d; }"
    " t = s / 9; EACH(k, j) t += b[k]; c[end] += t; }",
    "for (long j = n; j > 0; j--) { EACH(i, m) c[j] += a[i];"
    " for (int k = 52; k > j; k--) c[j] -= c[k] * b[k]; }",
    "for (unsigned j = 0; j < (unsigned)n; j++) EACH(k, (unsigned char)(j + 240 + m)) c[j] += a[k];",
]
WAVEFRONTS = [
    "JAM EACH(k, 30 + m) c[40 * j + k] = (c[40 * j + k - 1] + c[40 * j + k - 39] + c[40 * j + k + 39])"
    " / 4 + a[k];",
    "JAM { real s = b[j]; EACH(k, 33) { c[k] = (c[k - 1] + c[k + 1] + a[k]) / 3; s += c[k]; } b[j] = s; }",
    "JAM for (long k = 30 + m; k >= 0; k--) c[20 * k + j] += (c[20 * k + j + 20] - c[20 * k + j - 1]) / 2;",
]
ONLY_C = [
    "int j, k = -1; real s = 5, t = 7; for (j = 0; j < n; j++) { s = 0; for (k = 0; k < j + 30; k++)"
    " { t = a[k]; s += t * c[k]; } c[j + 30] = s; } total = s + t + j * k;",
    "int k = -1; real t = 7; JAM for (k = 1; k <= 30 + m; k++) { t = c[k - 1] + a[j]; c[k] = t / 2; }"
    " total = t + k;",
    "int j, k = -1; real s = 5; for (j = 0; j < n; j++) { s = 0; for (k = 0; k < m; k++) s += a[j + k];"
    " c[j] = s; } total = s + j * k;",
    "real t = 7; JAM EACH(k, m) { t = a[j + k]; c[j] += t * t; } total = t;",
    "real (*x)[n + 1] = (void *)a; JAM EACH(k, m) x[k + 1][j] += x[k][j] * b[j];",
]
ONLY_CPP = [
    "std::vector<std::vector<real>> v(20, std::vector<real>(a, a + m)); const std::vector<real> w = v[0];"
    " JAM for (std::size_t k = 0; k < w.size(); ++k) v[j][k] += std::max(w[k], b[j]);"
    " total = m ? v[9][0] : 0;",
    "real &scale = c[2]; enum { two = 2 }; JAM EACH(k, m) c[j] += scale * static_cast<real>(k) * two;",
]
# These are refused, or fail their guard, or pass it only sometimes.
DOUBTFUL_CPP = [
    "std::vector<std::vector<real>> v(20, std::vector<real>(a, a + m)); const auto &w = v[0];"
    " JAM for (std::size_t k = 0; k < w.size(); ++k) v[j][k] += std::max(w[k], b[j]);"
    " total = m ? v[9][0] : 0;",
    "struct B { real w; }; struct D : virtual B {} *none = 0; JAM EACH(k, m) c[j] += none ? none->w : a[k];",
    "struct D { real &w; } *none = 0; JAM EACH(k, m) c[j] += none ? none->w : a[k];",
]
DOUBTFUL = [
    "JAM EACH(k, m) c[j] += 'a';",
    "for (size_t j = 0; j < (size_t)n; j++) EACH(k, m) a[k * n + j] += a[k * n + 19] * (real)(k);",
    "int zero = m / 9; JAM EACH(k, m) c[j] += a[k + (zero && j / zero * 2)] * b[!zero || k / zero + 1];",
    "JAM EACH(k, 33) rows[j][16 * j + k] = rows[j][16 * j + k - 1] / 2 + rows[j + 1][16 * (j + 1) + k];",
    "union { int count; real x[9]; } u = {0}; JAM EACH(k, u.count) u.x[j] += 1;",
    "JAM { float s = 0; EACH(k, m) s += a[j + k] * 0.1; c[j] = s; }",
    "int z[32] = {3}; JAM EACH(k, z[0]) z[j] += k - 1; total = z[0] + z[1];",
    "unsigned char *z = (unsigned char *)c; JAM EACH(k, z[0] % 5) c[j] += 0.37;",
    "JAM EACH(k, (int)(c[0] * 9) % 5) c[j] += 0.37;",
]
REFUSED = [
    "JAM EACH(i, m) EACH(k, 3) { c[j] += a[i + k]; k++; }",
    "JAM EACH(k, m) { c[k + 1] = c[k] / 2; total += c[k]; }",
    "JAM EACH(k, m) c[j] += outside(k);",
    "JAM EACH(k, m) { if (a[k] < 0) break; c[j] += a[k]; }",
    "JAM EACH(k, m) { if (a[k] < 0) return; c[j] += a[k]; }",
    "JAM EACH(k, m) total += a[j + k];",
    "real s = 0; JAM { EACH(k, m) s += a[k]; c[j] = s; }",
    "real s = 0; JAM { c[j] = s; s = 0; EACH(k, m) s += a[k]; }",
    "real s = 0; JAM EACH(k, m) { if (a[j] > 0) s = 1; c[j] += s; }",
    "real s, *p = &s; JAM { s = 0; EACH(k, m) s += a[k]; c[j] = *p; }",
    "int k, *p = &k; JAM for (k = 0; k < m; k++) c[j] += a[*p];",
    "int k = 0; JAM { c[j] = k; for (k = 0; k < m; k++) c[j] += a[k]; }",
    "JAM { volatile real s = 0; EACH(k, m) s += a[k]; c[j] = s; }",
    "JAM { static real s; EACH(k, m) s += a[k]; c[j] = s; }",
    "JAM EACH(k, m) { c[j] += a[k]; k++; }",
    "JAM { EACH(k, m) c[j] += a[k]; j++; }",
    "JAM { EACH(k, m) c[j] += a[k]; n--; }",
    "JAM { EACH(k, m) c[j] += a[k]; a = b; }",
    "JAM EACH(k, m) if (k) c[j] += a[n / k];",
    "JAM if (a[j] > 0) EACH(k, m) c[j] += a[k];",
    "real (*exp)(real) = sqrt; JAM EACH(k, m) c[j] += exp(a[k]);",
]


def program(bodies, head=HEAD):
    """The code, and the key of the first loop of each body."""
    signature = "(int n, int m, real *a, real *b, real *c)"
    functions = "".join(f"void case{index}{signature} {{ {body} }}\n" for index, body in enumerate(bodies))
    table = f"void (*cases[]){signature} = {{{', '.join(f'case{index}' for index in range(len(bodies)))}}};"
    first = head.count("\n") + 1
    return head + functions + table + MAIN, list(range(first, first + len(bodies)))


@pytest.fixture(autouse=True)
def every_nest_is_taken_and_tells(monkeypatch):
    """However small it is, and however many there are."""
    before_loops = unit_code.Calls.before_loops

    def telling(calls):
        report = 'if (ctcc_done) __builtin_printf("ran {}\\n"); ctcc_done; }}))'
        lines = before_loops(calls)
        return [
            (each, line.replace("ctcc_done; }))", report.format(each.place.key[1]))) for each, line in lines
        ]

    monkeypatch.setattr(unit_code.Calls, "before_loops", telling)
    monkeypatch.setattr("ctcc.loops.optimise._require_work", lambda *_: None)
    monkeypatch.setattr("ctcc.loops.optimise._least_work", lambda *_: (1, 0))
    monkeypatch.setattr("ctcc.loops.survey.MOST_NESTS", 100)


def jammed(box, compiler, bodies, lanes):
    """The job, the settings that jam the first loop of each body, and each body's line."""
    name = "unit.cpp" if "++" in compiler else "unit.c"
    code, lines = program(bodies, "#include <algorithm>\n#include <vector>\n" * ("++" in compiler) + HEAD)
    box.write({name: code})
    job = job_in(box.folder, [compiler, "-O1", "-ffp-contract=off", name, "-lm"])
    keys = {(name, line, 0) for line in lines}
    knobs = [
        loop_knob(0, index, "guarded_jam") for index, loop in enumerate(job.loops(0)) if loop.key in keys
    ]
    return job, dict.fromkeys(knobs, str(lanes)), lines


def compare(box, compiler, bodies, lanes):
    """Checks the jammed program against the plain one, and returns the bodies whose guard ever passed."""
    job, settings, lines = jammed(box, compiler, bodies, lanes)
    words = job.invocation.rewritten(["-w"], "program")
    printed = []
    for each in (
        words,
        EditedSources(job.edits(settings), job.compiler.family, str(box.tools)).command(
            job.invocation, words
        ),
    ):
        subprocess.run([compiler, *each], check=True)
        printed.append(subprocess.check_output(["./program"], text=True).splitlines())
    assert [line for line in printed[1] if "ran" not in line] == printed[0]
    return [body for body, line in zip(bodies, lines, strict=True) if f"ran {line}" in printed[1]]


@pytest.mark.parametrize(("compiler", "lanes"), [("gcc", 2), ("clang-19", 2), ("g++", 4), ("clang++-19", 8)])
def test_results_are_identical_however_the_arrays_overlap(box, compiler, lanes):
    bodies = WORKED + TRIANGULAR + WAVEFRONTS + (ONLY_CPP if "++" in compiler else ONLY_C)
    ran = compare(box, compiler, bodies + DOUBTFUL + DOUBTFUL_CPP * ("++" in compiler), lanes)
    assert [body for body in bodies if body not in ran] == []


def generated_nest(rng):
    def place(counters, must_use=()):
        used = [*must_use, *(each for each in counters if each not in must_use and rng.random() < 0.6)]
        if used and rng.random() < 0.15:
            return f"rows[{used[0]}][{' + '.join(used[1:]) or 1}]"
        terms = [f"{each} * {rng.choice(['1', '1', '1', '-1', '2', 'n', 'm', '20'])}" for each in used]
        return f"{rng.choice('abc')}[{' + '.join([*terms, str(rng.randrange(3))])}]"

    def statement(counters):
        target = rng.choice(["s", place(counters, ["j"]), place(counters, ["j"])])
        value = f"{place(counters)} / 2 + {rng.choice(['s / 4', '0.1'])}"
        text = f"{target} {rng.choice(['=', '+=', '-='])} {value};"
        return f"if (s > 0) {text}" if "rows" not in text and rng.random() < 0.15 else text

    def loop(counters):
        counter = "ik"[len(counters) - 1]
        bound = rng.choice(["m", "3", *counters[1:]])
        header = rng.choice(
            [f"EACH({counter}, {bound})", f"for (int {counter} = {bound}; {counter} > 0; {counter}--)"]
        )
        inside = [*counters, counter]
        parts = [statement(inside) for _ in range(rng.randint(1, 2))]
        parts += [loop(inside)] if counter == "i" and rng.random() < 0.3 else []
        parts += ["c[i] += s;"] if len(parts) == 1 and counter == "i" and rng.random() < 0.4 else []
        return f"{header} {{ {' '.join(rng.sample(parts, len(parts)))} }}"

    parts = [loop(["j"]), *(rng.choice([statement, statement, loop])(["j"]) for _ in range(rng.randrange(2)))]
    return f"JAM {{ real s = 0.5; {' '.join(rng.sample(parts, len(parts)))} pool[3570 + j] = s; }}"


def generated_triangle(rng):
    def place(*indices):
        return f"{rng.choice('abc')}[{rng.choice(indices)} + {rng.choice([0, 1, 29, 30, 31])}]"

    load = place("k", "k + j", "k - j", "40 * j + k", "0")
    update = f"{rng.choice(['s', 's', place('j'), place('k')])} += {load} / 9;"
    header = f"for (int k = {rng.choice('0m')}; k {rng.choice(['<', '<='])} j + 30; k++)"
    last = rng.choice([f"{place('j', '0')} = s;", f"EACH(k, {rng.choice('jm')}) {place('k', 'j')} -= s;"])
    return f"JAM {{ real s = {place('j', '0')}; {header} {update} {last} pool[3570 + j] = s; }}"


def generated_wavefront(rng):
    row, column = rng.choice([(40, 1), (33, 1), (0, 1), (1, 20), (2, 1), (40, -1), (-1, 3)])
    header, step = rng.choice([("EACH(k, 30 + m)", 1), ("for (int k = 30 + m; k > 0; k--)", -1)])

    def place(array, rows, steps):
        return f"{array}[{row} * (j + {rows}) + {column} * (k + {step * steps})]"

    near = [place(rng.choice("abc"), rng.randint(-1, 1), rng.randint(-4, 4)) for _ in range(2)]
    update = f"{place('c', 0, 0)} = ({place('c', 0, -1)} + {place('c', -1, 0)} + {near[0]} + s) / 4;"
    other = rng.choice(["", f"s += {near[1]};", f"{near[1]} += 0.1;"])
    return f"JAM {{ real s = {rng.choice('abc')}[j]; {header} {{ {update} {other} }} pool[3570 + j] = s; }}"


@pytest.mark.parametrize(
    ("generate", "compiler", "lanes"),
    [
        (generated_nest, "gcc", 2),
        (generated_triangle, "clang-19", 4),
        (generated_wavefront, "gcc", 2),
        (generated_wavefront, "clang-19", 4),
    ],
)
def test_generated_nests_keep_their_results(box, compiler, lanes, generate):
    rng = random.Random(lanes)
    bodies = [generate(rng) for _ in range(24)]
    assert len(compare(box, compiler, bodies, lanes)) >= len(bodies) / 4


def test_loops_that_do_not_qualify_are_left_alone(box):
    job, settings, lines = jammed(box, "gcc", REFUSED, 4)
    rewritten = {row["line"] for row in job.nests(settings) if row["schedule"]}
    assert [body for body, line in zip(REFUSED, lines, strict=True) if line in rewritten] == []

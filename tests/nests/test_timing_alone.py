"""A nest is timed on inputs made from its IR, and each schedule's results are compared with the loop's."""

import pytest
from msgspec.structs import replace

from ctcc.driver.nest_conditions import options_for_timing
from ctcc.loops.emit.function import Version
from ctcc.loops.ir import Const, Op, Refusal
from ctcc.loops.optimise import with_only
from ctcc.loops.walk import loops, with_parts
from ctcc.tuners.nests import bench
from ctcc.tuners.nests.bench import USERS_LOOP, Builder
from ctcc.tuners.nests.trials import Trials, candidates_here
from tests.nests.programs import MATRIX_VECTOR
from tests.sandbox import needs_avx2

pytestmark = [needs_avx2, pytest.mark.needs("gcc", "g++", "clang-19")]

ELIMINATION = """void f(int n, int k, double **a) {
    for (int i = k + 1; i < n; i++) for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
}"""
PITCHED = """void f(int m, int n, double *c, int ldc, const double *a, int lda, const double *x, int incx) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) c[ldc * i + j] += a[lda * i + j] * x[i * incx];
}"""
GATHER = """void f(int n, const int *index, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = __builtin_sqrt(x[index[i]]) / 3;
}"""
VECTORS = """#include <vector>
struct Layer {
    std::vector<std::vector<double>> w;
    std::vector<double> in, out;
    void run();
};
void Layer::run() {
    for (unsigned long i = 0; i < w.size(); i++)
        for (unsigned long j = 0; j < w[i].size(); j++) out[i] += w[i][j] * in[j];
}"""


def builder_for(nests, folder):
    problem, job = nests.nests[0][1].problem, nests.job
    return problem, Builder(problem, job.compiler, options_for_timing(job.invocation, problem.build), folder)


@pytest.mark.parametrize(
    ("code", "command", "name"),
    [
        (ELIMINATION, "gcc -O2", "nest.c"),
        (PITCHED, "clang-19 -O2 -march=x86-64-v3", "nest.c"),
        (GATHER, "gcc -O3", "nest.c"),
        (VECTORS, "g++ -O2", "nest.cpp"),
    ],
    ids=["rows", "pitched and fused", "indices", "members"],
)
def test_made_up_inputs_pass_the_guard_at_each_size(nests_of, tmp_path, code, command, name):
    problem, builder = builder_for(nests_of(code, command, name), tmp_path)
    builder.add(versions := Trials(problem).take(candidates_here(problem), 1))
    timings = builder.bench.time(list(versions), rounds=2)
    assert not timings.wrong
    assert [list(each) for each in timings.sizes] == [[USERS_LOOP, *versions]] * 3
    assert [each.name for each in problem.sizes] == ["small", "middle", "large"]
    assert builder.bench.memory[0][0] < 64 << 10 < 2 << 20 < builder.bench.memory[2][0] < 64 << 20


def test_other_results_and_a_crash_are_caught_and_the_rest_is_still_timed(nests_of, tmp_path):
    problem, builder = builder_for(nests_of(MATRIX_VECTOR), tmp_path)
    right = with_only(problem, candidates_here(problem)[0])

    def spoilt(change):
        nest = replace(problem.nest, body=change(problem.nest.body))
        return replace(right, versions=(Version(nest),)), False

    def one_unit_off(part):
        is_product = isinstance(part, Op) and part.operator == "*" and part.type.is_float
        return Op(part.type, "*", (part, Const(part.type, 1 + 2**-23))) if is_product else part

    versions = {
        "rounded": spoilt(lambda body: with_parts(body, one_unit_off)),
        "overruns": spoilt(lambda body: (replace(loops(body)[0], stop=loops(body)[0].stop * 100_000),)),
        "right": (right, False),
    }
    builder.add(versions)
    timings = builder.bench.time(list(versions), rounds=1)
    assert timings.wrong == {"rounded", "overruns"}
    assert set(timings.sizes[0]) == {USERS_LOOP, "right"}


def test_every_number_of_lanes_does_the_rows_that_are_left_over(nests_of, tmp_path):
    code = """void f(double x[][130], const double *a) {
        for (int i = 0; i < 20; i++) for (int j = 0; j < 130; j++) x[i][j] += a[j] * a[i];
    }"""
    problem, builder = builder_for(nests_of(code), tmp_path)
    jams = [each for each in candidates_here(problem) if len(each.lanes) == 1 and not each.order.steps]
    versions = Trials(problem).take((each for each in jams if "jam" in str(each.lanes[0])), 10)
    builder.add(versions)
    timings = builder.bench.time(list(versions), rounds=1)
    assert {f"jam.0.{lanes}.0" for lanes in (2, 3, 4, 6, 8)} <= timings.sizes[0].keys()
    assert (len(timings.sizes), timings.wrong) == (1, set())


def test_every_shape_of_a_product_keeps_its_bits(nests_of, tmp_path):
    code = """void f(int n, float *c, const float *a, const float *b) {
        for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
            c[i * n + j] += a[k * n + i] * b[k * n + j];
    }"""
    problem, builder = builder_for(nests_of(code), tmp_path)
    blocked = [
        each for each in problem.space.legal_shapes() if each.blocking.tilings and len(each.lanes) == 2
    ]
    builder.add(versions := Trials(problem).take(blocked, 10), workers=2)
    timings = builder.bench.time(list(versions), rounds=1, prunes=True)
    assert not timings.wrong and set(versions) <= timings.sizes[2].keys()
    assert any("stripmine" in name and "pack" in name for name in versions)


def test_a_nest_with_no_finite_results_is_left_to_a_workload(nests_of, tmp_path):
    code = "void f(int n, double *x) { for (int i = 0; i < n; i++) x[i] = __builtin_sqrt(-1 - x[i] * x[i]); }"
    _, builder = builder_for(nests_of(code), tmp_path)
    builder.add({})
    with pytest.raises(Refusal, match="not finite"):
        builder.bench.time([], rounds=1)


def test_a_version_that_does_not_compile_takes_no_other_with_it(nests_of, tmp_path, monkeypatch):
    problem, builder = builder_for(nests_of(PITCHED), tmp_path)
    versions = Trials(problem).take((x for x in candidates_here(problem) if not x.needs_vectoriser), 3)
    # All three together fail, and then the first alone.
    fails, assemble = iter([True, True]), bench.assembly_of
    monkeypatch.setattr(
        bench, "assembly_of", lambda *x, **y: None if next(fails, False) else assemble(*x, **y)
    )
    builder.add(versions)
    timings = builder.bench.time(list(versions), rounds=1)
    assert not timings.wrong and list(timings.sizes[1]) == [USERS_LOOP, *list(versions)[1:]]

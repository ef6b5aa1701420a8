"""Particular settings, built as a search builds them and recalled as a plain compile recalls them."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from ctcc.driver.target import this_machine
from ctcc.toolchains.knobs import KNOBS, NEST_KNOBS
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.explore import find_hot_loops, with_remarks, workbench
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.file.space import build_space
from ctcc.tuners.file.summary import summarise
from ctcc.tuners.file.winners import keep_winners
from ctcc.tuning.results import Comparison, Confirmed, Result, TimeAccount, Timings
from ctcc.tuning.subject import BuildFailure, Rules
from tests.exploring import METRIC, ctcc, explain, explore, output_of, program

COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-19")]
WORKLOADS = Workloads(rules=Rules(metric=METRIC[1]))
SUMS = """#include <stdio.h>
#include "size.h"
static float x[SIZE], y[SIZE];
int main(int argc, char **argv) {
    float sum = 0;
    for (int i = 0; i < SIZE; i++) x[i] = 1.0f / (float)(i + argc);
    for (int round = 0; round < 50; round++)
        for (int i = 0; i < SIZE - argc; i++)
            sum += x[i] + y[i];
    printf("%a at %s:%d\\ncost 1\\n", sum, __FILE__, __LINE__);
}
"""
# Polly miscompiles rows(), which only a run with an argument reaches.
HOT_AND_COLD = """#include <stdio.h>
double left[40][40], right[40][40], out[40][40];
__attribute__((noinline)) void product(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) out[i][j] += left[i][k] * right[k][j];
}
__attribute__((noinline)) void rows(int n, int m, double *a, double *x, double *y) {
    int q = m > 5 ? 0 : 3;
    for (int i = 0; i < n; i++) {
        double s = 0;
        for (int j = 0; j < m; j++)
            if (q) s += a[i * m + j] * x[m / q];
            else s += a[i * m + j];
        y[i] = s;
    }
}
int main(int count, char **words) {
    double a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, x[] = {1, 2, 3};
    if (count > 1) {
        rows(count + 1, count + 1, a, x, x);
        return printf("%g %g %g\\n", x[0], x[1], x[2]) < 0;
    }
    product(39 + count);
    printf("%g\\n", out[3][4]);
}
"""
has_avx2 = pytest.mark.skipif(this_machine().x86_level < 3, reason="needs an x86-64 CPU with AVX2")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    @contextmanager
    def opened(compiler, source=SUMS, *flags):
        (tmp_path / "p.c").write_text(source)
        (tmp_path / "size.h").write_text("#define SIZE 1000\n")
        monkeypatch.chdir(tmp_path)
        with workbench(read_sources("ctcc", [compiler, "-O2", *flags, "p.c"]), WORKLOADS) as pair:
            yield pair

    return opened


def crown(builds, runner, knobs):
    """As if a search had confirmed these."""
    settings = builds.sources.baseline | knobs
    build = builds.build(settings, runner)
    runner.run(build)
    comparison = Comparison(2.0, (1.9, 2.1), (2.0,), Timings({}, (), ()))
    partition = {settings["compiler"]: Confirmed(settings, build, comparison)}
    result = Result(
        settings,
        build,
        2.0,
        (1.9, 2.1),
        True,
        comparison,
        None,
        (1.0,),
        (),
        TimeAccount(0, 0, 0),
        partition=partition,
    )
    keep_winners(builds, result, runner)
    return build, summarise(builds, WORKLOADS, result, [])


def test_the_portfolio_names_only_known_knobs():
    assert all(
        value in KNOBS[name]
        for entries in PORTFOLIO.values()
        for entry in entries
        for name, value in entry.items()
    )


@pytest.mark.needs("gcc", "clang-19", "clang-14")
@has_avx2
def test_every_cpu_knob_is_spelled_for_some_compiler(tmp_path, monkeypatch):
    (tmp_path / "p.c").write_text(program(1))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CTCC_TARGET", "native")
    with workbench(read_sources("ctcc", ["p.c"]), WORKLOADS) as (builds, _):
        space = build_space(builds, Rules(tolerance=0.1), [], workers=2)
    assert {"clang-14", "clang-19"} < set(space.knobs["compiler"].values)
    assert NEST_KNOBS.isdisjoint(space.knobs)  # since this program has no nest to rewrite
    for name in KNOBS.keys() - {"level", *NEST_KNOBS} - {name for name in KNOBS if name.startswith("gpu_")}:
        assert space.knobs[name].values == KNOBS[name]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_users_own_knobs_and_compiler_stay_out_of_the_space(bench, compiler):
    with bench(compiler, SUMS, "-fno-unroll-loops", "-mtune=generic") as (builds, runner):
        space = build_space(builds, Rules(), find_hot_loops(builds, runner), workers=2)
    assert len(space.knobs["compiler"].values) == 1
    assert not [name for name in space.knobs if name in ("target", "math") or name.split(".")[-1] == "unroll"]


@pytest.mark.needs("gcc")
def test_a_program_that_reads_errno_keeps_its_maths_errors(bench):
    with bench("gcc", program(1, "errno", "#include <errno.h>")) as (builds, _):
        assert "math_errors" not in build_space(builds, Rules(), [], workers=2).knobs


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_hot_loop_is_found_with_its_remarks(bench, compiler, tmp_path):
    with bench(compiler) as (builds, runner):
        hot = find_hot_loops(builds, runner)
        [loop] = with_remarks(hot, builds, builds.sources.baseline | {"level": "3"}, runner)
    assert (loop.loop.line, loop.share > 0.9) == (8, True)
    assert any("vector" in remark for remark in loop.remarks)
    assert sorted(os.listdir(tmp_path)) == ["p.c", "size.h"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_directive_is_reapplied_while_everything_names_the_real_source(bench, compiler, tmp_path):
    with bench(compiler) as (builds, runner):
        plain = builds.artefact(builds.sources.baseline)
        expected = output_of(plain.program)
        build, summary = crown(builds, runner, {"loop.0.2.unroll": "16"})
        assert build.fingerprint != plain.build.fingerprint

    flags = ["-O2", "-g", "-Wall", "-Wextra", "-MD", "-c", "p.c"]
    own = subprocess.run([compiler, *flags], capture_output=True, text=True)
    own_object, own_dependencies = (tmp_path / "p.o").read_bytes(), (tmp_path / "p.d").read_text()
    tuned = ctcc(compiler, *flags, cwd=tmp_path)
    assert "argv" in own.stderr
    assert (tuned.stderr, (tmp_path / "p.d").read_text()) == (own.stderr, own_dependencies)
    assert (tmp_path / "p.o").read_bytes() != own_object
    assert b"ctcc-" not in (tmp_path / "p.o").read_bytes()
    assert (tmp_path / "p.c").read_text() == SUMS
    subprocess.run([compiler, "p.o"], check=True)
    assert output_of("./a.out") == expected

    subprocess.run(["patch", "-p1"], input=summary["patch"], text=True, check=True)
    assert "16" in (tmp_path / "p.c").read_text().splitlines()[7]


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize("lto", [{}, {"lto": "on"}])
def test_a_vector_hint_does_not_reorder_a_float_sum(bench, lto):
    with bench("clang-19") as (builds, runner):
        settings = builds.sources.baseline | {"loop.0.2.vector_width": "8", **lto}
        builds.build(settings, runner)
        plain, hinted = (builds.artefact(each).program for each in (builds.sources.baseline, settings))
        assert output_of(hinted) == output_of(plain)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_profile_serves_the_same_whole_program_only(bench, compiler, tmp_path):
    from ctcc.searching.machine_code import fingerprint_and_size

    with bench(compiler) as (builds, runner):
        unguided = builds.build(builds.sources.baseline | {"lto": "on"}, runner)
        build, summary = crown(builds, runner, {"pgo": "on", "lto": "on"})
    assert build.fingerprint != unguided.fingerprint
    assert ctcc(compiler, "-O2", "p.c", "-o", "again", cwd=tmp_path).stderr == ""
    assert fingerprint_and_size(tmp_path / "again")[0] == build.fingerprint
    assert not {"-flto", "-fprofile-use"} & set(explain(tmp_path, compiler, "-O2", "-c", "p.c")["added"])

    subprocess.run(["sh", "-ec", "\n".join(summary["reproduce"])], check=True, capture_output=True)
    assert fingerprint_and_size(tmp_path / "a.out")[0] == build.fingerprint

    (tmp_path / "p.c").write_text(SUMS.replace("50", "51"))
    assert not [word for word in explain(tmp_path, compiler, "-O2", "p.c")["added"] if "profile" in word]


@pytest.mark.needs("gcc", "objdump")
@has_avx2
def test_the_full_target_brings_no_fused_instruction_even_where_no_run_reaches(bench, monkeypatch):
    monkeypatch.setenv("CTCC_TARGET", "native")
    unreached = """void product(double *restrict c, double *restrict a, double *restrict b) {
        c[0] = a[0] * b[0] - a[1] * b[1]; c[1] = a[0] * b[1] + a[1] * b[0]; }"""
    with bench("gcc", program(1, extra=unreached)) as (builds, runner):
        settings = builds.sources.baseline | {"level": "3", "target": "full"}
        # AVX-512 has fused instructions that -mno-fma leaves on.
        if isinstance(builds.build(settings, runner), BuildFailure):
            assert builds.sources.own.machine.x86_level == 4
        else:
            assert "vfm" not in output_of("objdump", "-d", builds.artefact(settings).program)


@pytest.mark.needs("gcc")
@has_avx2
def test_a_winner_with_the_full_target_serves_that_target_alone(bench, tmp_path, monkeypatch):
    def recalled(target):
        monkeypatch.setenv("CTCC_TARGET", target)
        return explain(tmp_path, "gcc", "-O2", "p.c")["settings"]

    for target, knobs in (("native", {"target": "full"}), ("portable", {"level": "3", "lto": "on"})):
        monkeypatch.setenv("CTCC_TARGET", target)
        with bench("gcc") as (builds, runner):
            crown(builds, runner, knobs)
    assert recalled("native") == {"level": "2", "target": "full"}
    assert recalled("") == {"level": "3", "lto": "on"}
    assert "target" not in recalled("nehalem")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_by_default_no_knob_names_a_cpu_or_a_polyhedral_optimiser(bench, compiler):
    with bench(compiler) as (builds, _):
        knobs = build_space(builds, Rules(), [], workers=2).knobs.values()
        flags = builds.sources.own.flags
        words = " ".join(
            word for knob in knobs for value in knob.values for word in flags({knob.name: value})
        )
    assert "-O3" in words
    assert not re.search("-m(arch|cpu|tune|avx)|polly|graphite|loop-nest", words)


@pytest.mark.needs("clang-19")
def test_a_search_starts_from_the_nests_and_leaves_code_that_it_never_ran_right(tmp_path):
    (tmp_path / "p.c").write_text(HOT_AND_COLD)
    run = "{} && cost=100; nm -j {} | grep -q ctcc_ && cost=50; echo cost $cost"
    command = ["clang-19", "-O2", "p.c", "-o"]
    summary = explore(tmp_path, *METRIC, "--run", run, *command, "searched", trials=3)
    assert summary["without_search"] == {"settings": summary["best"], "gain": None}
    assert summary["candidates"][0]["settings"] == {"compiler": "clang-19", "nests": "on"}
    assert summary["speedup"] == pytest.approx(2)
    assert explain(tmp_path, *command, "later")["source"] == "measured"
    assert ctcc(*command, "later", cwd=tmp_path).returncode == 0
    assert {output_of(tmp_path / name, "cold") for name in ("searched", "later")} == {"12 30 720\n"}


@pytest.mark.needs("gcc", "clang-19")
def test_each_family_keeps_its_own_best(tmp_path):
    by_family = "#ifdef __clang__\n#define COST 20\n#else\n#define COST (built_at_o3() ? 50 : 100)\n#endif"
    (tmp_path / "p.c").write_text(program("COST", extra=by_family))
    summary = explore(tmp_path, *METRIC, "p.c", trials=8)
    assert summary["best"]["compiler"].startswith("clang")
    plan = explain(tmp_path, "-c", "p.c")
    assert (plan["command"][0], plan["source"], "-O3" in plan["added"]) == ("cc", "measured", True)


@pytest.mark.needs("gcc")
def test_the_size_objective_finds_a_smaller_program(tmp_path):
    unused = "".join(f"int unused{n}(int *a) {{ return a[{n}] * a[1] + rand(); }}\n" for n in range(30))
    (tmp_path / "p.c").write_text(program(1, extra=unused))
    summary = explore(tmp_path, "--objective", "size", "gcc", "p.c", trials=4)
    assert summary["speedup"] > 1.3
    assert explain(tmp_path, "gcc", "p.c")["source"] != "measured"

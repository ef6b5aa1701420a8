"""What a project's search accepts, refuses and leaves behind."""

import json
import os
import signal
import subprocess

import pytest

from ctcc.toolchains.knobs import without
from ctcc.tuners.project.builds import ProjectBuilds
from ctcc.tuners.project.hot import find_hot_code
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.space import build_space
from ctcc.tuning.local import LocalRunner
from tests.project.projects import (
    GCC,
    MAKE,
    MAKEFILE,
    METRIC,
    SOURCES,
    THROUGH_CTCC,
    apart_from_the_lock,
    cost,
    explain,
    lay_out,
    snapshot,
    tune,
    tuned_cost,
)
from tests.sandbox import CTCC

NEST = """void apply(int n, double *out, const double *matrix, const double *in) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = 0; k < n; k++) sum += matrix[k * n + i] * in[k];
    out[i] = sum;
  }
}
"""


@pytest.fixture
def project(box):
    lay_out(box, {"Makefile": MAKEFILE})
    return box


def test_a_trial_for_a_hot_file_compiles_only_that_file(project, monkeypatch):
    monkeypatch.setenv("CC", project.spy())
    (scratch := project.root / "scratch").mkdir()
    builds = ProjectBuilds(Project(project.folder, "make", ("./prog",)), scratch)
    with LocalRunner(builds) as runner:
        runner.build([builds.baseline])
        find_hot_code(builds, runner)
        assert [(hot.path, [each.loop.line for each in hot.loops]) for hot in builds.hot] == [
            ("lib/mix.c", [4])
        ]
        assert {"file.0.unroll", "loop.0.0.unroll"} <= build_space(builds).knobs.keys()
        whole = builds.baseline | {"level": "3"}
        [first] = runner.build([whole])
        (project.tools / "calls").unlink()
        [second] = runner.build([whole | {"file.0.align": "64", "loop.0.0.unroll": "4"}])
        compiled = {os.path.basename(word) for call in project.calls("-c") for word in call}
        assert {name for name in compiled if name.endswith(".c")} == {"mix.c"}
        assert first.fingerprint != second.fingerprint
        # Each loads its own library, though both name the same place.
        libraries = []
        for build in (first, second):
            runner.train(build.launches[0])
            libraries.append((builds.builder.trees.place / "libmix.so").read_bytes())
        assert [b"-falign-loops=64" in library for library in libraries] == [False, True]


def test_by_default_a_search_tries_the_nests_first_and_names_no_cpu(project):
    project.write({"lib/answer.c": f"int answer(void) {{ return 42; }}\n{NEST}"})
    summary = tune(project, *MAKE, budget=3)
    tried = [without(each["settings"], {"compiler"}) for each in summary["candidates"]]
    assert tried[0] == {"nests": "on"}
    assert all("nests" in settings and "target" not in settings for settings in tried[:2])
    assert summary["confirmed"]
    assert json.loads((project / "ctcc.lock").read_text())["instructions"] == "portable"


@pytest.mark.parametrize(
    ("with_nests", "settings"), [(25, {"nests": "on"}), (100, {"nests": "on"}), (200, {})]
)
def test_a_lock_keeps_the_nests_of_a_plain_compile_unless_they_lose(project, with_nests, settings):
    project.write({"lib/answer.c": f"int answer(void) {{ return 42; }}\n{NEST}", "lib/new.c": NEST})
    run = f"./prog | grep result; nm lib/answer.o | grep -q ctcc && echo cost {with_nests} || echo cost 100"
    summary = tune(project, "--build", "make", "--run", run, *METRIC)
    assert summary["speedup"] == pytest.approx(max(1, 100 / with_nests))
    assert ("without_search" in summary) == bool(settings)
    timed, new = (
        explain(project, f"-O2 -frecord-gcc-switches -fPIC -c lib/{name}.c") for name in ("answer", "new")
    )
    assert (timed["source"], timed["settings"]) == ("lock", settings)
    assert (new["source"], new["settings"], new["added"]) == ("lock", {"nests": "on"}, [])


def test_the_files_that_run_get_a_profile_in_place_of_nests_that_gain_nothing(project):
    names = ("mix", "answer", "idle")
    project.write(
        {
            f"lib/{each}.c": SOURCES.get(f"lib/{each}.c", "") + NEST.replace("apply", f"{each}_nest")
            for each in names
        }
    )
    build = "make && $CC -O2 -c lib/idle.c -o lib/idle.o"
    run = "./prog | grep result; grep -qa -e -fprofile-use lib/mix.o && echo cost 50 || echo cost 100"
    assert tune(project, "--build", build, "--run", run, *METRIC, budget=3)["speedup"] == pytest.approx(2)
    project.check(["sh", "-c", build], THROUGH_CTCC)
    assert [each for each in names if b"ctcc_nest_" in (project / f"lib/{each}.o").read_bytes()] == ["idle"]


def test_a_small_gain_does_not_cost_the_nests_that_do_the_work(project):
    source = """#include <stdio.h>
    double x[999];
    __attribute__((noinline)) void scale(int n, double *a) {
        for (int i = 0; i < n; i++)
            a[i] = a[i] / 3 + 1;
    }
    int main(int count, char **words) { scale(998 + count, x); printf("result %a\\n", x[7]); }
    """
    project.write({"busy.c": source})
    run = "./busy; grep -qa -e -fprofile-use busy && echo cost 95 || echo cost 100"
    summary = tune(
        project, "--build", "$CC -O2 -frecord-gcc-switches busy.c -o busy", "--run", run, *METRIC, budget=3
    )
    assert summary["best"]["nests"] == "on"
    assert any("so they are kept" in note for note in summary["notes"])


def test_an_earlier_lock_stays_only_while_it_is_sound(project):
    assert tune(project, *MAKE)["confirmed"]
    path, flat = (
        project / "ctcc.lock",
        ("--build", "make", "--run", "./prog | grep result; echo cost 1", *METRIC),
    )
    earlier = path.read_text()
    assert not tune(project, *flat)["confirmed"]
    assert path.read_text() == earlier

    assert "up to date" in project.check([CTCC, "status"], GCC).stdout.decode()
    next(project.folder.glob("ctcc-profiles/**/*.gcda")).write_bytes(b"cut short")
    assert "is damaged" in project.check([CTCC, "status"], GCC).stdout.decode()

    lock = json.loads(earlier)
    lock["builds"]["gcc"] |= {"settings": {"polyhedral": "tile"}, "profile": ""}
    path.write_text(json.dumps(lock))
    assert not tune(project, *flat)["confirmed"]
    assert "polyhedral" not in path.read_text()


def test_a_makefile_that_reads_the_compilers_name_keeps_its_flags(project):
    choice = "CC ?= gcc\nifeq ($(CC),gcc)\nCFLAGS += -DNEEDED\nendif\n"
    project.write({"Makefile": MAKEFILE + choice})
    project.write({"lib/answer.c": "int answer(void) { return 41 + NEEDED; }\n"})
    summary = tune(project, *MAKE)
    assert summary["confirmed"]
    recipe = "\n".join(summary["reproduce"])
    project.check(["sh", "-c", recipe], GCC | {"PATH": f"{os.path.dirname(CTCC)}:{os.environ['PATH']}"})
    assert cost(project, "./prog") == tuned_cost(summary)


def test_if_no_trial_builds_the_first_error_is_an_error(project):
    noise = "; ".join(f"echo note {number} >&2" for number in range(20))
    failure = f"echo 'a.c:1: error: no room' >&2; {noise}; false"
    build = f"if grep -q 'settings.: {{}}' ctcc.lock; then make; else {failure}; fi"
    project.write({"ctcc.toml": f'build = "{build}"\n'})
    outcome = project.run([CTCC, "tune", "--budget", "3", "--run", "./prog", *METRIC], GCC)
    lines = outcome.stderr.decode().splitlines()
    assert outcome.status == 1
    assert not (project / "ctcc.lock").exists()
    assert "ctcc.toml" in lines[0]
    assert build in lines[1]
    assert "the build exited with status 1: a.c:1: error: no room" in map(str.strip, lines)
    assert any(line.startswith("Dropping") and "pgo=on" in line for line in lines)
    assert any("No trial could be built" in line for line in lines)


def test_no_trial_writes_through_a_link_that_leaves_the_project(project):
    (outside := project.root / "outside").mkdir()
    (outside / "log").write_text("mine")
    (outside / "home").symlink_to(project.folder)
    for name, target in {"obj": outside, "log": outside / "log", "later": outside / "not-yet"}.items():
        (project / name).symlink_to(target)
    before = snapshot(outside), snapshot(project.folder)
    build = "grep -q mine log && for f in obj/a.o obj/home/b.o log later; do echo trial > $f; done && make"
    assert tune(project, "--build", build, "--run", "./prog", *METRIC)["confirmed"]
    assert (snapshot(outside), apart_from_the_lock(snapshot(project.folder))) == before


def test_paths_that_name_the_project_lead_to_the_copy(project):
    project.write({"Makefile": MAKEFILE.replace("-o $@ app", f"-o {project.folder}/prog app")})
    (project / "back").symlink_to(project / "lib")
    before = snapshot(project.folder)
    build = f"touch back/made {project.folder}/made && make"
    assert tune(project, "--build", build, "--run", f"{project.folder}/prog", *METRIC)["confirmed"]
    assert apart_from_the_lock(snapshot(project.folder)) == before


def test_wrong_output_is_rejected_and_the_lock_keeps_the_users_flags(project):
    project.write({"ctcc.toml": 'build = "make"\nrun = ["./prog 2>&1"]\n'})
    summary = tune(project, *METRIC, "--report", project.root / "report.html")
    assert (summary["rejected"], summary["speedup"]) == (1, 1)
    plan = explain(project, "-O2 -c lib/mix.c")
    assert (plan["source"], plan["added"]) == ("lock", [])
    assert "Nothing beat the baseline" in (project.root / "report.html").read_text()


def test_a_winner_that_slows_the_held_out_workload_is_not_kept(project):
    slower = "./prog | awk '/cost/ { $2 = 200 - $2 } { print }'"
    (project / "Makefile").rename(project / "rules")
    summary = tune(project, *MAKE, "--held-out", slower, "--configure", "cp rules Makefile")
    assert summary["candidates"][0]["speedup"] > 1.2
    assert summary["held_out"]["speedup"] < 1
    assert not summary["confirmed"]
    assert json.loads((project / "ctcc.lock").read_text())["builds"]["gcc"]["settings"] == {}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_search_leaves_the_tree_and_the_earlier_lock(project, number):
    project.write({"ctcc.lock": "earlier"})
    before = snapshot(project.folder)
    environment = os.environ | GCC | {"TMPDIR": str(project.tools)}
    command = [CTCC, "tune", *MAKE, "--budget", "11"]
    with subprocess.Popen(
        command, cwd=project.folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as search:
        assert any(b"1/11" in line for line in search.stderr)
        search.send_signal(number)
        assert b"Traceback" not in search.stderr.read()
    assert search.returncode != 0
    assert snapshot(project.folder) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--build", "make"], "one that runs it"),
        (["--build", "make nothing", "--run", "./prog"], "No rule to make target"),
        (["--build", "true", "--run", "./prog"], "--clean"),
        (["--build", "make CFLAGS=-O0", "--run", "./prog"], "optimised build"),
        (["--emit", "make"], "no lock"),
    ],
)
def test_a_request_that_cannot_work_says_why(project, options, message):
    before = snapshot(project.folder)
    outcome = project.run([CTCC, "tune", *options])
    assert outcome.status == 1
    assert message in outcome.stderr.decode()
    assert snapshot(project.folder) == before

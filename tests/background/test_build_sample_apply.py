import os

import pytest

from ctcc.driver.lock import Lock, LockedBuild, instructions_of
from ctcc.driver.lock_file import write_lock
from ctcc.driver.lock_plan import code_digest
from ctcc.driver.target import this_machine
from ctcc.searching.installed import installed_compilers
from ctcc.tuners.background import winners
from ctcc.tuners.background.state import folder_of
from tests.exploring import ctcc, explain, refusal
from tests.sandbox import job_in, needs_avx2

COMPILE = ("-O2", "-c", "work.c")


def lock_of(project, family, **settings):
    """As if a search had checked work.c."""
    compilers = {each.family: each for each in reversed(installed_compilers())}
    builds = {name: LockedBuild(compilers[name].version, settings) for name in ("gcc", family)}
    for name, build in builds.items():
        build.checked = {"work.c": [code_digest(job_in(project.root, [compilers[name].name, *COMPILE]))]}
        build.speedup, build.interval = 1.5, [1.4, 1.6]
    return Lock(family, builds, "any", instructions_of(this_machine() if "target" in settings else None))


def promote(project, lock):
    winners.promote(folder_of(project.root), lock, {}, "gcc")


def plan(project):
    return explain(project.root, *COMPILE)


def test_a_build_leads_to_a_winner_that_apply_puts_in_use(project, monkeypatch):
    monkeypatch.setenv("CTCC_CC", "gcc")
    assert "make clean" in project.on()
    project.make()
    assert project.cost() == 100
    before = project.files()

    project.wait_for_the_worker()

    status = project.status()
    assert status["last_round"] == "confirmed a winner"
    assert (status["state"], status["winner"]["speedup"]) == ("on, with nothing queued", 2)
    assert project.files() == before
    assert not list(project.scratch.iterdir())
    assert "A rebuild would pay" in ctcc("status", cwd=project.root).stdout
    project.make()
    assert project.cost() == 100

    project.succeed("apply")

    assert project.cost() == 50
    assert plan(project)["source"] == "lock"
    assert not [note for note in plan(project)["notes"] if "left out" in note]
    project.wait_for_the_worker()
    after = project.status()
    assert (after["applied"], after["trials"]) == (status["winner"], status["trials"])
    assert not after["rebuild_pays"]


@needs_avx2
@pytest.mark.needs("clang-19")
def test_until_a_clean_build_only_what_mixes_with_old_objects_applies(project, monkeypatch):
    monkeypatch.setenv("CTCC_TARGET", "native")
    project.battery("Discharging")
    project.on()
    project.make()
    promote(project, lock_of(project, "clang", level="3", lto="on", target="full"))

    cautious = plan(project)
    assert cautious["settings"] == {"level": "3", "nests": "on"}
    assert "clang" not in cautious["command"][0]
    (project.root / "work.o").unlink()
    project.make()
    assert project.cost() == 50

    project.succeed("apply")
    applied = plan(project)
    assert (applied["settings"]["lto"], applied["settings"]["target"]) == ("on", "full")
    assert "clang" in applied["command"][0]

    promote(project, lock_of(project, "gcc", level="3"))
    assert plan(project)["command"] == applied["command"]


def test_a_committed_lock_or_a_frozen_build_comes_first(project, monkeypatch):
    project.on()
    promote(project, lock_of(project, "gcc", level="3"))
    assert plan(project)["settings"] == {"level": "3"}

    with monkeypatch.context() as frozen:
        frozen.setenv("CTCC_FROZEN", "1")
        assert plan(project)["source"] != "lock"
    write_lock(project.root, lock_of(project, "gcc", unroll="on"), {})
    assert plan(project)["settings"] == {"unroll": "on"}
    assert "takes precedence" in refusal(project.background("apply"))


def test_off_keeps_the_winner_until_told_to_forget_it(project):
    project.on()
    promote(project, lock_of(project, "gcc", level="3"))
    project.succeed("off")
    project.make()
    assert (project.cost(), project.workers()) == (50, [])

    project.succeed("off", "--forget")
    assert plan(project)["source"] != "lock"
    assert not (project.home / "background").exists()
    assert sorted(os.listdir(project.root)) == ["Makefile", "app", "main.c", "main.o", "work.c", "work.o"]


def test_a_failed_rebuild_sets_the_winner_aside(project):
    project.battery("Discharging")
    project.on("--build", "make main.o && false")
    promote(project, lock_of(project, "gcc", level="3", lto="on"))
    assert "set aside" in refusal(project.background("apply"))
    assert not (project.root / "main.o").exists()
    assert plan(project)["source"] != "lock"


def test_a_winner_that_never_met_the_rewritten_nests_is_not_applied(project):
    project.on()
    product = "for (int k = 0; k < n; k++) out[i] += matrix[k * n + i] * in[k];"
    with (project.root / "work.c").open("a") as source:
        source.write(
            "void apply(int n, double *out, const double *matrix, const double *in) {\n"
            f"  for (int i = 0; i < n; i++)\n    {product}\n}}\n"
        )
    promote(project, lock_of(project, "gcc", level="3"))
    assert not project.status()["rebuild_pays"]
    refused = project.background("apply")
    assert (refused.returncode, "ctcc background now" in refused.stderr) == (1, True)

"""The files in retired/ were written by ctcc at commit 92f6060, and name the wide target, Polly and Graphite.

Their speed-ups are of costs that the programs made up.
"""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from ctcc.learning.model import load_model
from ctcc.searching.records import Records
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, write_records
from ctcc.store.history import history
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.retired import retired_in
from ctcc.tuners.background import winners
from ctcc.tuners.background.state import folder_of
from tests.project.projects import METRIC, explain
from tests.sandbox import CTCC, box, job_in, needs_avx2  # noqa: F401
from tests.store.synthetic import CLANG, experiment

FILES = Path(__file__).with_name("retired")
LOCKED_SOURCE = '#include <stdio.h>\nint main(void) { puts("answer 42"); }\n'
COMPILE = "gcc -O2 -frecord-gcc-switches -c p.c"
LINK = "gcc -O2 -frecord-gcc-switches p.c"
TARGETS = pytest.mark.parametrize("env", [{}, {"CTCC_TARGET": "native"}], ids=["portable", "native"])


def unpacked(name):
    return gzip.decompress((FILES / f"{name}.gz").read_bytes())


@pytest.fixture
def store(ctcc_home):
    (ctcc_home / "store.sqlite").write_bytes(unpacked("store.sqlite"))
    return Store()


@pytest.fixture
def project(box):  # noqa: F811
    box.write({"p.c": LOCKED_SOURCE, "Makefile": "p: p.c\n"})
    return box


def put_lock(folder, **settings):
    lock = json.loads((FILES / "lock.json").read_text())
    lock["builds"]["gcc"]["compiler_version"] = identify([shutil.which("gcc")]).version
    lock["builds"]["gcc"]["settings"] |= settings
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ctcc.lock").write_text(json.dumps(lock))


def put_program_winner(project):
    path = Path(job_in(project.folder, LINK).program_winner_path(full_target=False))
    path.parent.mkdir(parents=True)
    return Path(shutil.copy(FILES / "program-winner.json", path))


def assert_built_without_them(project, env, source):
    plan = explain(project, COMPILE, env)
    assert (plan["source"], plan["settings"]["nests"], retired_in(plan["settings"])) == (source, "on", [])
    assert "×" not in plan["reason"]
    assert "target=wide" in " ".join(plan["notes"])
    assert project.check(f"{CTCC} {COMPILE}", env).stderr == b""
    assert not re.search(b"x86-64-v|vector-width|loop-nest|tile-size", (project / "p.o").read_bytes())
    project.check("gcc p.o")
    assert project.check("./a.out").stdout == b"answer 42\n"
    return plan["added"]


def test_a_store_and_its_export_open_whole_and_are_written_back_unchanged(store, tmp_path):
    problems = Problems()
    exported = list(read_records([FILES / "export.jsonl.gz"], problems))
    assert (len(exported), problems.count, store.add(exported)) == (16, 0, 0)
    write_records(tmp_path / "again.jsonl", store.records())
    assert (tmp_path / "again.jsonl").read_bytes() == unpacked("export.jsonl")


def test_a_search_neither_resumes_from_such_trials_nor_borrows_their_knobs(store):
    records = list(store.records())
    resumed = Records(records[0].experiment, {"clang-19": records[0].compiler}).trials(records)
    assert [trial.settings["target"] for trial in resumed] == ["full"] * 2
    borrowed = [settings for each in history(store, experiment(baseline=CLANG)) for settings, _ in each]
    assert {"level": "3", "nests": "on", "unroll": "on"} in borrowed
    assert not any(map(retired_in, borrowed))


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_model_ranks_only_what_can_be_built(ctcc_home, family):
    (ctcc_home / "model.json").write_bytes(unpacked("model.json"))
    model = load_model(frozen=False)
    assert (model.description["source"], model.description["warning"]) == ("local", None)
    ranked = model.rank(family, {}, {})
    assert not any(retired_in(entry) for entry, _ in ranked)
    assert max(gain for entry, gain in ranked if "nests" in entry) > 1.2


@TARGETS
def test_a_winner_keeps_its_other_knobs_and_claims_no_gain(project, env):
    [path] = project.crown(COMPILE, {})
    shutil.copy(FILES / "unit-winner.json", path)
    assert assert_built_without_them(project, env, "measured") == ["-O3", "-funroll-loops"]


def test_a_winner_is_dropped_where_other_flags_could_change_results(project):
    [path] = project.crown(command := f"{COMPILE} -ffast-math", {})
    shutil.copy(FILES / "unit-winner.json", path)
    assert explain(project, command)["reason_name"] == "loose-math"


@TARGETS
def test_a_winner_with_the_full_target_is_dropped_whole(project, env):
    put_program_winner(project)
    assert explain(project, LINK, env)["added"] == []


@needs_avx2
def test_one_that_names_no_retired_knob_needs_its_target_to_be_named(project):
    path = put_program_winner(project)
    path.write_text(path.read_text().replace('"polyhedral": "tile",', ""))
    assert explain(project, LINK)["added"] == []
    assert "3.06×" in explain(project, LINK, {"CTCC_TARGET": "native"})["reason"]


def test_a_new_search_that_finds_no_gain_replaces_such_winners(project):
    for path in (put_program_winner(project), *project.crown(LINK, {})):
        shutil.copy(FILES / "unit-winner.json", path)
    assert "-funroll-loops" in explain(project, LINK)["added"]
    project.check([CTCC, "--explore", "2", *METRIC, "--run", "{} && echo cost 1", *LINK.split()])
    for command in (LINK, COMPILE):
        plan = explain(project, command)
        assert (plan["source"], plan["added"], plan["notes"]) == ("measured", [], [])


@TARGETS
def test_a_lock_keeps_its_other_knobs_and_claims_no_gain(project, env):
    put_lock(project.folder, unroll="on", polyhedral="tile", tile_size="64")
    assert assert_built_without_them(project, env, "lock") == ["-funroll-loops"]
    status = json.loads(project.check("ctcc status --json", env).stdout)["lock"]
    assert (status["speedup"], "tune again" in " ".join(status["stale"])) == (None, True)
    assert b"1.25" not in project.check("ctcc status", env).stdout
    project.check("ctcc tune --emit make", env)
    assert "ctcc_flags := -funroll-loops\n" in (project / "ctcc.mk").read_text()


def test_a_background_winner_does_too(project):
    project.check("ctcc background on --build make --run ./p")
    for which in (winners.FOUND, winners.APPLIED, winners.IN_USE):
        put_lock(folder_of(project.folder) / which)
    project.check("ctcc background off")
    assert assert_built_without_them(project, {}, "lock") == []
    status = json.loads(project.check("ctcc status --json").stdout)["background"]
    assert (status["winner"]["speedup"], status["rebuild_pays"]) == (None, False)
    assert b"an unknown gain" in project.check("ctcc status").stdout

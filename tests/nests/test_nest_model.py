import json
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from ctcc import cache
from ctcc.learning import nest_training
from ctcc.learning.additive_trees import AdditiveTrees
from ctcc.learning.local_training import retrained_nests
from ctcc.learning.nest_evaluation import by_fixed_rule
from ctcc.learning.nest_model import COLUMNS, MODEL_FILE, load_nest_model, model_paths
from ctcc.learning.nest_table import gains_by, is_usable, nest_table
from ctcc.locations import shipped_folder
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, shipped_nests, write_records
from ctcc.tuners.kernels import all_kernels, loop_kernels
from tests.nests.programs import MATRIX_VECTOR
from tests.sandbox import needs_avx2


@pytest.fixture(scope="module")
def records():
    return list(shipped_nests())


@pytest.fixture
def few_trees(monkeypatch):
    for settings in (nest_training._RANK, nest_training._GAIN, nest_training._RISK):
        monkeypatch.setitem(settings, "max_iter", 8)
    with threadpool_limits(1):  # More would spin for each other while other tests have the cores.
        yield


def test_the_shipped_records_are_enough_and_of_no_program_that_is_set_aside(records):
    assert all(map(is_usable, records))
    assert len({each.nest for each in records}) >= 2000
    assert len({(each.nest, name) for each in records for name in each.schedules}) >= 50_000
    kernels = (each.name for each in (*all_kernels(), *loop_kernels()) if each.held_out)
    set_aside = {*kernels, "alglib", "clustalo", "liblinear", "mrbayes", "tetgen", "vlfeat"}
    assert {each.program for each in records}.isdisjoint(map(cache.digest, set_aside))
    assert sum(each.stat().st_size for each in Path(shipped_folder("models")).iterdir()) < 10_000_000
    shipped = json.loads(Path(model_paths(frozen=True)[0]).read_text())
    assert shipped["trained_on"]["timings"] == sum(len(each.schedules) for each in records)


def test_exported_trees_predict_what_scikit_learn_does(records, few_trees):
    table = nest_table(records[::20])
    fitted, rows = nest_training.fit(table, list(range(3, len(COLUMNS)))), table.rows.tolist()
    for trees in (fitted.rank, fitted.gain, fitted.risk):
        expected = getattr(trees, "decision_function", trees.predict)(table.rows[:, fitted.columns])
        exported = AdditiveTrees(nest_training.export(trees, fitted.columns), len(COLUMNS))
        assert np.ptp(expected) > 0.1
        assert np.abs(exported.predict(rows) - expected).max() < 0.002


def test_the_shipped_ranking_beats_the_best_fixed_rule_on_its_records(records):
    table = nest_table(records[::10])
    ranks = np.array(load_nest_model(frozen=True).ranks(table.rows.tolist()))
    assert gains_by(table, ranks).mean() > gains_by(table, by_fixed_rule(table, table)).mean() + 0.05


def test_local_records_train_a_local_model_that_can_be_rolled_back(
    records,
    few_trees,
    ctcc_train,
    ctcc_home,
    monkeypatch,
):
    monkeypatch.setattr("ctcc.cli.retraining.shipped_nests", lambda: records[::20])
    Store().add_validated(replace(each, program="ab" * 8) for each in records[1:10])
    report = json.loads(ctcc_train("--only", "nests", "--force", "--json")[1])["nests"]
    assert (report["installed"], report["local_records"]) == (True, 9)
    assert load_nest_model(frozen=False) is not load_nest_model(frozen=True)
    assert "the shipped model of nests" in ctcc_train("--rollback")[1]
    assert not (ctcc_home / MODEL_FILE).exists()


def test_records_that_would_spoil_the_model_are_refused(records, few_trees):
    junk = [replace(x, speedups=[1 / each for each in x.speedups]) for x in records[::10]]
    assert "worse than the shipped model" in retrained_nests(records[::40], junk, is_gated=True).objection


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: {},
        lambda model: model | {"feature_version": 0},
        lambda model: model | {"rank": model["rank"] | {"skip": "ff7f" * (len(model["rank"]["skip"]) // 4)}},
        lambda model: (
            model | {"gain": model["gain"] | {"column": "ff00" * (len(model["gain"]["skip"]) // 4)}}
        ),
    ],
)
def test_a_damaged_local_model_is_passed_over(ctcc_home, damage):
    (ctcc_home / MODEL_FILE).write_text(
        json.dumps(damage(json.loads(Path(model_paths(True)[0]).read_text())))
    )
    assert load_nest_model(frozen=False) is load_nest_model(frozen=True)


@pytest.mark.parametrize(
    ("old", "new"), [('"schedules":["', '"schedules":["-fplugin=x '), ('"speedups":[', '"speedups":[1.0,')]
)
def test_a_record_that_holds_more_than_steps_and_numbers_is_named(tmp_path, old, new):
    write_records(path := tmp_path / "given.jsonl", islice(shipped_nests(), 2))
    path.write_text(path.read_text().replace(old, new, 1))
    problems = Problems()
    assert (len(list(read_records([path], problems))), problems.count) == (1, 1)


@needs_avx2
@pytest.mark.needs("gcc")
def test_a_compile_predicts_with_neither_scikit_learn_nor_numpy(box):
    box.write({"nest.c": MATRIX_VECTOR})
    for name in ("sklearn", "numpy"):
        box.write({f"barred/{name}.py": "import os; os._exit(9)"})
    box.own_cache()
    command = [sys.executable, "-m", "ctcc"]
    box.check([*command, "gcc", "-O2", "-c", "nest.c"], {"PYTHONPATH": str(box / "barred")})
    assert b"ctcc_nest_" in (box / "nest.o").read_bytes()

import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ctcc.errors import CtccError
from ctcc.learning.examples import collect
from ctcc.learning.forest import Forest, quantise
from ctcc.learning.model import PLAIN, Model, load_model, model_paths
from ctcc.learning.table import tabulate
from ctcc.learning.training import RISK_WEIGHT, export_trees, fit_trees, train
from ctcc.toolchains.portfolio import PORTFOLIO
from tests.store.synthetic import FOR_DEEP_NESTS, MACHINE, STEADY, UNSAFE, campaign, features

DEEP, SHALLOW = features("unseen", depth=4), features("unseen", depth=1)


@pytest.fixture(scope="module")
def text():
    return json.dumps(train(collect(campaign(), [])))


@pytest.fixture(scope="module")
def model(text):
    return Model(json.loads(text))


def choose(model, code, allowed=lambda settings: True):
    return model.choose("gcc", code, MACHINE.properties, allowed)


def test_different_programs_get_different_safe_entries(model):
    deep, shallow = choose(model, DEEP), choose(model, SHALLOW)
    assert (deep.settings, shallow.settings) == (FOR_DEEP_NESTS, STEADY)
    assert 1.3 < deep.gain < 2.0
    name, value, effect = deep.drivers[0]
    assert (name, value) == ("nest_depth", 4.0) and effect > 1.1


def test_the_fixed_choice_avoids_an_entry_that_gains_most_on_average_but_often_loses(model):
    assert model.fixed_choice("gcc", lambda settings: True) == STEADY


def test_only_allowed_entries_are_chosen(model):
    assert choose(model, DEEP, lambda settings: settings != FOR_DEEP_NESTS).settings == STEADY
    assert choose(model, DEEP, lambda settings: False) is None
    assert model.fixed_choice("gcc", lambda settings: settings == UNSAFE) is None


def test_plain_is_chosen_when_all_that_is_allowed_is_risky(model):
    assert choose(model, SHALLOW, lambda settings: settings in (FOR_DEEP_NESTS, PLAIN)).settings == PLAIN


def test_it_abstains_on_unfamiliar_code_and_compilers(model):
    assert choose(model, dict.fromkeys(DEEP, 1e6)) is None
    assert choose(model, {"renamed": 1.0}) is None
    assert model.choose("clang", DEEP, MACHINE.properties, lambda settings: True) is None


def test_a_search_gets_the_whole_portfolio_ranked(model):
    ranked = model.rank("gcc", DEEP, MACHINE.properties)
    assert [entry for entry, _ in ranked[:3]] == [UNSAFE, FOR_DEEP_NESTS, STEADY]
    assert len(ranked) == len(PORTFOLIO["gcc"])
    assert model.rank("clang", DEEP, {}) == [(entry, 1.0) for entry in PORTFOLIO["clang"]]


def test_exported_trees_predict_what_scikit_learn_does_even_beside_a_threshold():
    table = tabulate(collect(campaign(), []).examples)
    fitted = fit_trees(table)
    forest = Forest(export_trees(fitted), table.rows.shape[1], len(table.places))
    rows = table.rows.tolist()
    for number, tree in enumerate(estimator.tree_ for estimator in fitted.estimators_):
        for column, threshold in zip(tree.feature, tree.threshold, strict=True):
            for value in (math.floor(threshold), math.ceil(threshold)) if column >= 0 else ():
                rows.append(table.rows[number % len(table.rows)].tolist())
                rows[-1][column] = value
    for row, expected, leaves in zip(rows, fitted.predict(rows), fitted.apply(rows), strict=True):
        reached = [path[-1] for path in forest.paths(row)]
        assert np.subtract(reached, forest.roots).tolist() == leaves.tolist()
        gains, risks = forest.predict(reached)
        assert np.allclose(gains, expected[: len(gains)], rtol=0, atol=5e-4)
        assert np.allclose(risks, expected[len(gains) :] / RISK_WEIGHT, rtol=0, atol=5e-3)


@given(st.floats())
def test_float32_holds_every_quantised_feature(value):
    assert int(np.float32(quantise(value))) == quantise(value)


def test_the_local_model_comes_first_unless_frozen(text, shipped, ctcc_home):
    with pytest.raises(CtccError, match="Run ctcc-train"):
        load_model(frozen=False)
    for folder in (shipped, ctcc_home):
        (folder / "model.json").write_text(text)
    assert [load_model(frozen).description["source"] for frozen in (False, True)] == ["local", "shipped"]
    assert model_paths(frozen=True) == [f"{shipped}/model.json"]
    assert model_paths(frozen=False) == [f"{ctcc_home}/model.json", f"{shipped}/model.json"]


def changed(text, path, value):
    part = data = json.loads(text)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return json.dumps(data)


GCC = ("families", "gcc")
SPOILT = {
    "cut short": lambda text: text[:500],
    "foreign": lambda text: '{"format": "other"}',
    "nested": lambda text: "[" * 100_000,
    "huge": lambda text: text + " " * (3 << 20),
    "newer": lambda text: changed(text, ["version"], 2),
    "older features": lambda text: changed(text, ["feature_version"], 0),
    "cyclic": lambda text: changed(text, [*GCC, "forest", "right", 0], 0),
    "dangling": lambda text: changed(text, [*GCC, "forest", "left", 0], 10**6),
    "not a number": lambda text: changed(text, [*GCC, "forest", "gain", 3], math.nan),
    "a flag": lambda text: changed(text, [*GCC, "entries", 0], {"level": "3 -fplugin=x.so"}),
    "escape codes": lambda text: changed(text, [*GCC, "features", 0], "\x1b[2J"),
}


@pytest.mark.parametrize("spoil", SPOILT.values(), ids=SPOILT)
def test_a_bad_local_model_gives_way_to_the_shipped_one(text, shipped, ctcc_home, spoil):
    (shipped / "model.json").write_text(text)
    (ctcc_home / "model.json").write_text(spoil(text))
    model = load_model(frozen=False)
    assert model.description["source"] == "shipped"
    assert f"ignored the model {ctcc_home}" in model.description["warning"]
    assert choose(model, DEEP).settings == FOR_DEEP_NESTS


def test_a_pipe_in_place_of_the_model_is_not_opened(text, shipped, ctcc_home):
    (shipped / "model.json").write_text(text)
    os.mkfifo(ctcc_home / "model.json")
    assert load_model(frozen=False).description["source"] == "shipped"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=120)
@given(st.data(), st.sampled_from([None, -1, 0, 10**8, 10**400, 0.5, "", "x", [], [[]], {}, {"a": 1}, True]))
def test_a_model_that_loads_can_always_predict(text, shipped, ctcc_home, data, value):
    path, part = [*GCC], json.loads(text)["families"]["gcc"]
    while isinstance(part, dict | list) and part and (len(path) == 2 or data.draw(st.booleans())):
        path.append(data.draw(st.sampled_from(sorted(part) if isinstance(part, dict) else range(len(part)))))
        part = part[path[-1]]
    (shipped / "model.json").write_text(text)
    (ctcc_home / "model.json").write_text(changed(text, path, value))
    model = load_model(frozen=False)
    prediction = choose(model, DEEP)
    assert prediction is None or math.isfinite(prediction.gain)
    assert len(model.rank("gcc", DEEP, MACHINE.properties)) >= len(PORTFOLIO["gcc"])


def test_loading_a_model_imports_nothing_heavy():
    script = """import json, sys, ctcc.program.source
old = set(sys.modules)
import ctcc.learning.model
print(*set(sys.modules) - old)"""
    added = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in added.split()} <= {"ctcc", "math", "__future__"}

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
from ctcc.learning.forest import GAIN_SCALE, Forest, numbers, quantise
from ctcc.learning.model import PLAIN, Model, load_model
from ctcc.learning.table import tabulate
from ctcc.learning.training import train
from ctcc.learning.trees import export_trees, fit_trees, gains_and_risks
from ctcc.toolchains.portfolio import PORTFOLIO
from tests.store.synthetic import FOR_DEEP_NESTS, MACHINE, STEADY, UNSAFE, campaign, features, predicted_gain

DEEP, SHALLOW = features("unseen", depth=4), features("unseen", depth=1)


@pytest.fixture(scope="module")
def text():
    return json.dumps(train(collect(campaign(), [])))


@pytest.fixture(scope="module")
def model(text):
    return Model(json.loads(text))


def choose(model, code):
    return model.choose("gcc", code, MACHINE.properties)


def test_different_programs_get_different_safe_entries(model):
    assert (choose(model, DEEP), choose(model, SHALLOW)) == (FOR_DEEP_NESTS, STEADY)
    assert 1.3 < predicted_gain(model, DEEP, FOR_DEEP_NESTS) < 2.0


def test_the_fixed_choice_avoids_an_entry_that_gains_most_on_average_but_often_loses(model):
    assert model.fixed_choice("gcc") == STEADY


def test_plain_is_chosen_when_every_entry_is_risky(text):
    assert choice_of_one_split(text, [100] * 6, [40] * 6) == PLAIN


def test_it_abstains_on_unfamiliar_code_and_compilers(model):
    assert choose(model, dict.fromkeys(DEEP, 1e6)) is None
    assert choose(model, {"renamed": 1.0}) is None
    assert model.choose("clang", DEEP, MACHINE.properties) is None


def test_a_search_gets_the_whole_portfolio_ranked(model):
    ranked = model.rank("gcc", DEEP, MACHINE.properties)
    assert [entry for entry, _ in ranked[:3]] == [UNSAFE, FOR_DEEP_NESTS, STEADY]
    assert len(ranked) == len(PORTFOLIO["gcc"])
    assert model.rank("clang", DEEP, {}) == [(entry, 1.0) for entry in PORTFOLIO["clang"]]


def test_on_unlike_hardware_predictions_are_nearer_the_mean(model):
    mean = math.log(math.sqrt(2.0 * 0.8))
    usual, more_cores, narrower, unknown = (
        math.log(model.rank("gcc", DEEP, hardware)[1][1]) - mean
        for hardware in (MACHINE.properties, {"vector_bits": 256, "cores": 64}, {"vector_bits": 128}, {})
    )
    assert more_cores == usual > 0.2
    assert narrower == unknown == pytest.approx(usual / 2, abs=0.005)


def choice_of_one_split(text, gain, risk, l2_kib=1024):
    """`gain` and `risk` are of both entries at the root, then in each leaf. The code reaches the last."""
    data = json.loads(text)
    data["families"]["gcc"] |= {
        "entries": [STEADY, FOR_DEEP_NESTS],
        "properties": ["l2_kib"],
        "machines": [[quantise(1024)]],
        "held_out": {},
        "forest": {
            "roots": [0],
            "left": [1, 0, 0],
            "right": [2, 0, 0],
            "column": [0] * 3,
            "threshold": [0] * 3,
            "gain": gain,
            "risk": risk,
        },
    }
    return Model(data).choose("gcc", DEEP, {"l2_kib": l2_kib})


@pytest.mark.parametrize(("l2_kib", "is_alike"), [(1024, True), (512, True), (256, False), (4096, False)])
def test_on_unlike_hardware_only_the_fixed_entry_may_carry_the_usual_risk(text, l2_kib, is_alike):
    chosen = choice_of_one_split(text, [100, 0, 100, -700, 100, 700], [20, 50, 20, 80, 20, 20], l2_kib)
    assert chosen == (FOR_DEEP_NESTS if is_alike else STEADY)


@pytest.mark.parametrize(("lead", "expected"), [(0.005, STEADY), (0.02, FOR_DEEP_NESTS)])
def test_a_tiny_lead_does_not_displace_the_fixed_entry(text, lead, expected):
    gain = [100, 99, 100, 0, 100, 100 + round(lead * GAIN_SCALE)]
    assert choice_of_one_split(text, gain, [0] * 6) == expected


def test_exported_trees_predict_what_scikit_learn_does_even_beside_a_threshold():
    table = tabulate(collect(campaign(), []).examples)
    columns = table.varying[::-1]
    fitted = fit_trees(table.rows[:, columns], table.gains, table.weights)
    forest = Forest(export_trees(fitted, columns), table.rows.shape[1], len(table.places))
    rows, trees = table.rows.tolist(), fitted.estimators_
    for number, tree in enumerate(estimator.tree_ for estimator in trees):
        for column, threshold in zip(tree.feature, tree.threshold, strict=True):
            for value in (math.floor(threshold), math.ceil(threshold)) if column >= 0 else ():
                rows.append(table.rows[number % len(table.rows)].tolist())
                rows[-1][columns[column]] = value
    theirs = np.array(rows)[:, columns]
    leaves = [forest.leaves(row) for row in rows]
    assert ([tree.apply(theirs) for tree in trees] == np.subtract(leaves, forest.roots).T).all()
    gains, risks = np.swapaxes([forest.predict(reached) for reached in leaves], 0, 1)
    expected_gains, expected_risks = gains_and_risks(fitted.predict(theirs))
    assert np.allclose(gains, expected_gains, rtol=0, atol=5e-4)
    assert np.allclose(risks, expected_risks, rtol=0, atol=5e-3)
    assert np.allclose(forest.predict(forest.roots)[0], table.gains.mean(axis=0), rtol=0, atol=5e-4)


@given(st.floats())
def test_float32_holds_every_quantised_feature(value):
    assert int(np.float32(quantise(value))) == quantise(value)


def test_the_local_model_comes_first_unless_frozen(text, shipped, ctcc_home):
    with pytest.raises(CtccError, match="Run ctcc-train"):
        load_model(frozen=False)
    for folder in (shipped, ctcc_home):
        (folder / "model.json").write_text(text)
    assert [load_model(frozen).description["source"] for frozen in (False, True)] == ["local", "shipped"]
    assert load_model(frozen=False).description["path"] == f"{ctcc_home}/model.json"


def changed(text, path, value):
    part = data = json.loads(text)
    for key in path[:-1]:
        if isinstance(part[key], str):
            part[key] = list(numbers(part[key]))
        part = part[key]
    part[path[-1]] = value
    return json.dumps(data)


GCC = ("families", "gcc")
SPOILT = {
    "cut short": lambda text: text[:500],
    "foreign": lambda text: '{"format": "other"}',
    "nested": lambda text: "[" * 100_000,
    "huge": lambda text: text + " " * (3 << 20),
    "newer": lambda text: changed(text, ["version"], 3),
    "never released": lambda text: changed(text, ["version"], 1),
    "older features": lambda text: changed(text, ["feature_version"], 0),
    "cyclic": lambda text: changed(text, [*GCC, "forest", "right", 0], 0),
    "dangling": lambda text: changed(text, [*GCC, "forest", "left", 0], 10**6),
    "not a number": lambda text: changed(text, [*GCC, "forest", "gain", 3], math.nan),
    "not hexadecimal": lambda text: changed(text, [*GCC, "forest", "gain"], "xy"),
    "half a number": lambda text: changed(text, [*GCC, "forest", "roots"], "00"),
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
    assert choose(model, DEEP) == FOR_DEEP_NESTS


def test_a_pipe_in_place_of_the_model_is_not_opened(text, shipped, ctcc_home):
    (shipped / "model.json").write_text(text)
    os.mkfifo(ctcc_home / "model.json")
    assert load_model(frozen=False).description["source"] == "shipped"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.data(), st.sampled_from([None, -1, 0, 10**8, 10**400, 0.5, "", "x", [], [[]], {}, {"a": 1}, True]))
def test_a_model_that_loads_can_always_predict(text, shipped, ctcc_home, data, value):
    path, part = [*GCC], json.loads(text)["families"]["gcc"]
    while isinstance(part, dict | list) and part and (len(path) == 2 or data.draw(st.booleans())):
        path.append(data.draw(st.sampled_from(sorted(part) if isinstance(part, dict) else range(len(part)))))
        part = part[path[-1]]
    (shipped / "model.json").write_text(text)
    (ctcc_home / "model.json").write_text(changed(text, path, value))
    model = load_model(frozen=False)
    ranked = model.rank("gcc", DEEP, MACHINE.properties)
    assert choose(model, DEEP) in [None, PLAIN, *(entry for entry, _ in ranked)]
    assert len(ranked) >= len(PORTFOLIO["gcc"]) and all(math.isfinite(gain) for _, gain in ranked)


def test_loading_a_model_imports_nothing_heavy():
    """`ctcc status` loads it."""
    script = """import json, sys, ctcc.program.source
old = set(sys.modules)
import ctcc.learning.model
print(*set(sys.modules) - old)"""
    added = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in added.split()} <= {"ctcc", *sys.stdlib_module_names}

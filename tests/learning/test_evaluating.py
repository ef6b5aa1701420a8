import math
import random

import pytest

from ctcc.learning import candidates
from ctcc.learning.candidates import Candidate
from ctcc.learning.columns import columns_of
from ctcc.learning.evaluation import evaluate
from ctcc.learning.examples import collect
from ctcc.learning.table import tabulate
from ctcc.learning.training import train
from ctcc.store.record import Timings
from tests.store.synthetic import SAFE, STEADY, USELESS, campaign, digest, experiment, record

NEIGHBOUR, BOOSTING = (
    Candidate("nearest_neighbour"),
    Candidate("boosting", trees=12, rate=0.3, feature_share=1.0),
)
BLIND = Candidate("forest", trees=2, leaf_weight=1000)


@pytest.fixture
def offer(monkeypatch):
    return lambda *rows: monkeypatch.setattr(candidates, "CANDIDATES", rows)


def test_inner_folds_find_the_design_that_sees_a_real_pattern(offer):
    offer(BLIND, BOOSTING, NEIGHBOUR)
    data = collect(campaign(), [])
    found = evaluate(data)["gcc"]
    assert found.scores["fixed"].speedup < 1.3 and found.scores["forest"].speedup < 1.3
    assert found.scores["best"].speedup == pytest.approx(math.sqrt(1.2 * 2.0), rel=0.01)
    assert found.scores["model"] == found.scores["boosting"] and found.scores["model"].slower == 0
    assert found.closed == pytest.approx(1, abs=0.02) and found.over_fixed[0] > 1
    assert [design.chosen for design in found.designs] == [0, 5, 0]
    assert [point.programs for point in found.learning_curve] == [3, 5, 10, 19]
    assert found.learning_curve[0].score.speedup < found.learning_curve[-1].score.speedup
    assert train(data)["families"]["gcc"]["design"]["method"] == BOOSTING.name


def test_evaluation_never_learns_from_another_precision_of_the_same_program(offer):
    """Each program likes an entry that no other does, so only a leak could find it."""
    offer(BOOSTING, NEIGHBOUR)
    records = [
        record(experiment(str(n), code=digest(precision)), entry, 2.0 if entry == liked else 0.9)
        for n, liked in enumerate(SAFE)
        for precision in ("float", "double")
        for entry in SAFE
    ]
    found = evaluate(collect([], records))["gcc"]
    assert (found.programs, found.examples) == (len(SAFE), 2 * len(SAFE))
    assert found.scores["best"].speedup == pytest.approx(2.0, rel=0.001)
    assert found.scores["model"].speedup <= 1.0
    assert (found.scores["nearest_neighbour"].speedup, found.scores["nearest_neighbour"].slower) == (0.9, 1)


def test_noise_alone_does_not_raise_the_ceiling(offer):
    offer(BLIND)
    chance, records = random.Random(0), []
    for number in range(120):
        for entry in SAFE:
            seconds = (chance.lognormvariate(0, 0.2), chance.lognormvariate(0, 0.2))
            speedup = (1 / seconds[0] + 1 / seconds[1]) / 2
            records.append(record(experiment(str(number)), entry, speedup, timings=Timings(seconds, (1, 1))))
    data = collect(records, [])
    found = evaluate(data)["gcc"]
    assert sum(max(example.gains.values()) for example in data.examples) / 120 > 0.1
    assert found.scores["best"].speedup == pytest.approx(1, abs=0.05)
    assert found.noise[0] == pytest.approx(math.expm1(0.6745 * 0.2 * math.sqrt(2)), rel=0.2)


def test_a_duplicate_has_the_halves_of_the_build_it_repeats():
    timed = record(None, STEADY, 1.5, timings=Timings((1.0, 0.5), (1.0, 1.0)))
    repeat = record(None, USELESS, 1.5, outcome="duplicate", timings=Timings())
    (example,) = collect([], [timed, repeat]).examples
    assert list(example.halves.values()) == [pytest.approx((0, math.log(2)))] * 2


@pytest.mark.parametrize("subset", ["sfs", "sbs", "lr", "svd", "rough-set"])
def test_each_selector_leaves_fewer_features(subset):
    table = tabulate(collect(campaign(), []).examples)
    assert set(columns_of(table, subset)) < set(columns_of(table, "all"))
    if subset == "rough-set":
        assert [table.features[column] for column in columns_of(table, subset)] == ["nest_depth"]


def test_a_fold_chooses_features_from_its_own_programs():
    table = tabulate(collect(campaign(), []).examples)
    depth = table.features.index("nest_depth")
    assert depth in columns_of(table, "rough-set")
    assert depth not in columns_of(table.take(table.rows[:, depth] == table.rows[0, depth]), "rough-set")

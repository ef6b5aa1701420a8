"""The methods against worked examples, and against their definitions on random tables."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from ctcc import subsets
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.correlation import estimate_dimension
from ctcc.learning.subsets.rough_sets import core, dependency, discretise, equal_frequency_cuts, quick_reduct
from ctcc.learning.subsets.searches import EntropyCost

ABC = np.array([[0, 0, 1, 1], [0, 1, 2, 3], [0, 3, 1, 2]], dtype=float).T
# Diploma, experience, French, reference and decision, by initials (Komorowski and others, 1999).
HIRING = np.array(
    [list(row) for row in ["BMYEA", "BLYNR", "CLYGR", "SHYNA", "SMYNR", "SHYEA", "BHNGA", "CLNER"]]
)


def test_dimension():
    estimates = estimate_dimension(np.array([3, 1.5, 0.8, 0.3, 0.25, 0.15]))
    assert estimates == {"cumulative": 4, "kaiser": 2, "jolliffe": 3, "scree": 2}
    assert set(estimate_dimension(np.array([1.0])).values()) == {1}


def test_entropy():
    costs = [EntropyCost(ABC).of(subset) for subset in ([0], [1], [0, 1], [0, 2], [1, 2])]
    assert costs == pytest.approx([3.748806, 5.615962, 5.397690, 5.706631, 5.825462], abs=1e-6)


def test_searches_never_take_a_constant_or_a_copy():
    table = np.column_stack([ABC, 7 - 2 * ABC[:, 0], np.ones(4)])
    for selector in (subsets.ForwardSelector, subsets.BackwardSelector, subsets.PlusLTakeAwayRSelector):
        assert selector(size=2).fit(table).selected_ == [0, 1]
    assert subsets.SVDSelector(size=2).fit(table).selected_ == [2, 0]


def test_backward_steps_can_beat_forward_search():
    costs = [EntropyCost(np.random.default_rng(seed).normal(size=(12, 10))) for seed in range(30)]
    forward = [searches.forward(cost, 5).cost_by_size[5] for cost in costs]
    mixed = [searches.plus_l_take_away_r(cost, 5).cost_by_size[5] for cost in costs]
    assert np.subtract(mixed, forward).min() < -1e-6


def test_sampled_entropy_is_near_the_exact_one(monkeypatch):
    values = np.random.default_rng(0).exponential(size=(400, 3))
    exact = EntropyCost(values).of([0, 2])
    monkeypatch.setattr(searches, "pair_limit", lambda columns: 10_000)
    assert exact != EntropyCost(values).of([0, 2]) == pytest.approx(exact, rel=0.01)


def test_rough_sets():
    conditions, decisions = HIRING[:, :4], HIRING[:, 4]
    assert [dependency(conditions, decisions, [column]) for column in range(4)] == [0.25, 0.75, 0, 0]
    assert [dependency(conditions, decisions, each) for each in ([0, 1], [1, 3], range(4))] == [1, 1, 1]
    assert quick_reduct(conditions, decisions) == [1, 0]
    assert core(conditions, decisions) == [1]


@pytest.mark.parametrize("seed", range(15))
def test_reduct_and_core_agree_with_trying_every_subset(seed):
    *columns, decisions = np.random.default_rng(seed).integers(2, size=(7, 10))
    conditions = np.column_stack(columns)
    full = dependency(conditions, decisions, range(6))
    every = (each for size in range(7) for each in combinations(range(6), size))
    enough = [set(each) for each in every if dependency(conditions, decisions, each) == full]
    reducts = [each for each in enough if not any(other < each for other in enough)]
    assert set(quick_reduct(conditions, decisions)) in reducts
    assert set(core(conditions, decisions)) == set.intersection(*reducts)


def test_bins_are_equally_full_and_keep_equal_values_together():
    cuts = equal_frequency_cuts([[1, 0], [2, 0], [3, 0], [4, 0], [5, 0], [6, 9]])
    assert cuts == [[2.5, 4.5], [4.5]]
    assert discretise([[-5, 9], [3, np.nan]], cuts).tolist() == [[0, 1], [1, -1]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", subsets.__all__)
def test_scikit_learn_accepts_the_selector(name):
    check_estimator(getattr(subsets, name)())

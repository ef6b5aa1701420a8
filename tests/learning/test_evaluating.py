import math
import random

import pytest
from msgspec.structs import replace

from ctcc.learning.cross_validation import held_out
from ctcc.learning.evaluation import evaluate
from ctcc.learning.examples import collect
from ctcc.learning.model_files import numbers
from ctcc.learning.table import tabulate
from ctcc.learning.training import train
from ctcc.store.record import PairedSeconds
from tests.store.synthetic import SAFE, STEADY, USELESS, campaign, digest, experiment, record


def test_a_real_pattern_shows_on_held_out_programs():
    found = evaluate(collect(campaign(), []))["gcc"]
    assert found.scores["fixed"].speedup < 1.3
    assert found.scores["best"].speedup == pytest.approx(math.sqrt(1.2 * 2.0), rel=0.01)
    assert found.scores["model"].slower == 0
    assert found.closed == pytest.approx(1, abs=0.02) and found.over_fixed[0] > 1
    assert list(found.learning_curve) == [3, 5, 10, 19]
    assert found.learning_curve[3].speedup < found.learning_curve[19].speedup


def test_each_row_gets_its_own_result_from_a_fold_without_its_program():
    table = tabulate(collect(campaign(7), campaign(9)).examples)

    def own_rows(seen, unseen):
        known = {each.experiment.program for each in seen.examples}
        assert known and known.isdisjoint(each.experiment.program for each in unseen.examples)
        return unseen.rows

    assert (held_out(table, 4, own_rows) == table.rows).all()


def test_evaluation_never_learns_from_another_precision_of_the_same_program():
    """Each program likes an entry that no other does, so only a leak could find it."""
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


def test_noise_alone_does_not_raise_the_ceiling():
    chance, records = random.Random(0), []
    for number in range(120):
        for entry in SAFE:
            seconds = (chance.lognormvariate(0, 0.2), chance.lognormvariate(0, 0.2))
            speedup = (1 / seconds[0] + 1 / seconds[1]) / 2
            records.append(
                record(experiment(str(number)), entry, speedup, timings=PairedSeconds(seconds, (1, 1)))
            )
    data = collect(records, [])
    found = evaluate(data)["gcc"]
    assert sum(max(example.gains.values()) for example in data.examples) / 120 > 0.1
    assert found.scores["best"].speedup == pytest.approx(1, abs=0.05)
    assert found.noise[0] == pytest.approx(math.expm1(0.6745 * 0.2 * math.sqrt(2)), rel=0.2)


def test_a_duplicate_has_the_halves_of_the_build_it_repeats():
    timed = record(None, STEADY, 1.5, timings=PairedSeconds((1.0, 0.5), (1.0, 1.0)))
    repeat = record(None, USELESS, 1.5, outcome="duplicate", timings=PairedSeconds())
    (example,) = collect([], [timed, repeat]).examples
    assert list(example.halves.values()) == [pytest.approx((0, math.log(2)))] * 2


def test_where_there_are_loop_patterns_the_trees_split_on_no_other_feature():
    records = [
        replace(each, experiment=replace(of, features=of.features | {"hot_jammable": of.features["noise0"]}))
        for each in campaign()
        for of in [each.experiment]
    ]
    gcc = train(collect(records, []))["families"]["gcc"]
    splits = zip(numbers(gcc["forest"]["column"]), numbers(gcc["forest"]["left"]), strict=True)
    assert {gcc["features"][column] for column, left in splits if left} == {"hot_jammable"}

import json
import random

import pytest

from ctcc.learning.card import model_card
from ctcc.learning.examples import collect
from ctcc.learning.model import Model
from ctcc.learning.training import train
from ctcc.toolchains.knobs import loop_knob
from ctcc.toolchains.portfolio import LOOP_PORTFOLIO
from tests.store.synthetic import campaign, experiment, record

FOR_SMALL_BODIES = LOOP_PORTFOLIO["gcc"][-1]


def measured_loops(gain, programs=40):
    """FOR_SMALL_BODIES gives `gain` on a small body, and loses on a large one. The rest is noise."""
    noise, records = random.Random(0), []
    for number in range(programs):
        small = number % 2
        of = experiment(f"loop {number}", features={"loop.operations": 3.0 if small else 60.0})
        for kind, value in LOOP_PORTFOLIO["gcc"]:
            speedup = (gain if small else 0.8) if (kind, value) == FOR_SMALL_BODIES else 1.0
            knobs = {loop_knob(0, number % 3, kind): value}
            records.append(record(of, knobs, speedup * noise.uniform(0.95, 1.05), stage="campaign"))
    return records


def trained(loops):
    data = collect(campaign(4) + loops, [])
    return data, json.loads(json.dumps(train(data)))


def test_a_directive_is_predicted_for_the_loops_that_it_helps():
    data, exported = trained(measured_loops(1.4))
    model = Model(exported).loops["gcc"]
    assert (model.choose({"operations": 3.0}), model.choose({"operations": 60.0})) == (FOR_SMALL_BODIES, None)
    assert not data.unused_records
    assert exported["loops"]["gcc"]["held_out"]["speedup"] == pytest.approx(1.4**0.5, abs=0.02)
    assert "| gcc      |    40 " in model_card(data, exported, {})


def test_noise_is_not_taken_for_a_gain():
    assert trained(measured_loops(1.0))[1]["loops"]["gcc"]["held_out"]["interval"][0] <= 1


def test_a_few_loops_make_no_model():
    assert not Model(trained(measured_loops(1.4, programs=5))[1]).loops


def test_a_model_cannot_name_a_directive_of_its_own():
    exported = trained(measured_loops(1.4))[1]
    exported["loops"]["gcc"]["entries"][0] = ["unroll", "4) _Pragma(evil"]
    with pytest.raises(ValueError, match="unknown directive"):
        Model(exported)

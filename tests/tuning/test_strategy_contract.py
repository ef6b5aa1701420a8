import random
from statistics import geometric_mean

import pytest

from ctcc.errors import CtccError
from ctcc.tuning.replay import Recording
from ctcc.tuning.results import Outcome, Trial
from ctcc.tuning.space import Knob, Space, key_of
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.strategies.uniform import RandomStrategy
from tests.tuning.synthetic import SEEDS, SPACE, placebo, program

STRATEGIES = {
    "random": lambda space, seed=0: RandomStrategy(space, seed),
    "staged": lambda space, seed=0: StagedStrategy(space, SEEDS, trials=20, seed=seed),
    "staged without seeds": lambda space, seed=0: StagedStrategy(space, seed=seed),
}
every_strategy = pytest.mark.parametrize("make", STRATEGIES.values(), ids=STRATEGIES)


def drive(strategy, respond, count, batch=2):
    proposals = []
    while len(proposals) < count and (asked := [p for _ in range(batch) if (p := strategy.ask())]):
        for proposal in asked:
            answer = respond(proposal.settings)
            strategy.tell(Trial(proposal.settings, answer.outcome, answer.speedup, answer.fingerprint))
        proposals += asked
    return proposals


@every_strategy
def test_proposals_are_canonical_and_new_also_within_a_batch(make):
    proposed = [proposal.settings for proposal in drive(make(SPACE), program(1), 20, batch=5)]
    assert all(settings == SPACE.canonical(settings) for settings in proposed)
    assert len({key_of(settings) for settings in (*proposed, SPACE.baseline)}) == 21


@every_strategy
def test_a_seed_repeats_the_search(make):
    assert drive(make(SPACE, 3), program(2), 12) == drive(make(SPACE, 3), program(2), 12)


@every_strategy
def test_a_small_space_is_exhausted_without_repeating_what_was_told(make):
    strategy = make(Space([Knob("a", ("1", "2")), Knob("b", ("1",), when=[{"a": ("2",)}])]))
    strategy.tell(placebo({"a": "1"}))
    assert sorted(len(proposal.settings) for proposal in drive(strategy, placebo, 9)) == [1, 2]
    assert make(Space([])).ask() is None


@every_strategy
def test_failures_do_not_stop_it(make):
    assert len(drive(make(SPACE), lambda settings: Trial(settings, Outcome.BUILD_FAILED), 12)) == 12


@pytest.mark.parametrize("trials", [10, 30])
def test_the_default_is_ahead_of_random_search_on_synthetic_programs(trials):
    def reached(make):
        return geometric_mean(
            max(respond(proposal.settings).merit for proposal in drive(make(), respond, trials))
            for respond in map(program, range(6))
        )

    assert reached(lambda: StagedStrategy(SPACE, SEEDS, trials=trials)) > reached(
        lambda: RandomStrategy(SPACE)
    )


def test_seeds_come_first_and_then_the_winner_of_a_program_that_reacted_alike():
    respond, seeds = program(4), [SPACE.canonical(settings) for settings in SEEDS[:4]]
    alike = [(seed, respond(seed).speedup) for seed in seeds] + [({"loop1": "4"}, 20.0)]
    unlike = [(seed, 0.3 / respond(seed).speedup) for seed in seeds] + [({"loop2": "8"}, 30.0)]
    proposals = drive(StagedStrategy(SPACE, seeds, [unlike, alike], trials=10), respond, 6, batch=1)
    assert [proposal.settings for proposal in proposals[:5]] == [*seeds, SPACE.canonical({"loop1": "4"})]
    assert [proposal.origin for proposal in proposals[3:]] == ["seed", "similar", "surrogate"]


def test_inactive_knobs_are_dropped_and_can_be_enabled():
    settings = {"polyhedral": "matmul", "tile_size": "8", "width": "512", "unknown": "1", "level": "3"}
    assert SPACE.canonical(settings) == {"compiler": "gcc-12", "level": "3"}
    enabled = SPACE.changed(SPACE.baseline, {"strips": "on"}, random.Random(0))
    assert enabled.keys() == {"compiler", "polyhedral", "strips"}
    assert SPACE.without(enabled, ["polyhedral"]).keys() == {"compiler"}


def test_a_recording_survives_its_file_and_answers_with_the_nearest_trial():
    failing = {"compiler": "clang-14", "minor0": "on"}
    trials = [program(0)(SPACE.canonical(settings)) for settings in ({}, *SEEDS, failing)]
    text = Recording("synthetic", 0.04, SPACE, trials).to_json()
    recording = Recording.from_json(text)
    assert recording.to_json() == text
    assert recording.respond(failing).outcome is Outcome.BUILD_FAILED
    near = recording.respond(trials[1].settings | {"minor3": "on"})
    assert near.speedup == pytest.approx(trials[1].speedup, abs=1e-4)
    for damaged, message in ((text.replace('"version":1', '"version":2'), "upgrade"), (text[:99], "again")):
        with pytest.raises(CtccError, match=message):
            Recording.from_json(damaged)

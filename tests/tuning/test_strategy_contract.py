import random
from collections import defaultdict
from statistics import geometric_mean

import pytest

from benchmarks.search.replay import Recording, ReplayRunner
from benchmarks.search.uniform import RandomStrategy
from ctcc.store.exchange import shipped_records
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Space, key_of
from ctcc.tuning.strategies.guided import GuidedStrategy
from ctcc.tuning.strategies.staged import StagedStrategy
from tests.tuning.synthetic import SEEDS, SPACE, placebo, program

STRATEGIES = {
    "random": lambda space, seed=0: RandomStrategy(space, seed),
    "guided": lambda space, seed=0: GuidedStrategy(space),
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
    assert len(drive(make(SPACE), lambda settings: Trial(settings, TrialOutcome.BUILD_FAILED), 12)) == 12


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
    proposals = drive(StagedStrategy(SPACE, seeds, [unlike, alike], trials=10), respond, 7, batch=1)
    assert [proposal.settings for proposal in proposals[:5]] == [*seeds, SPACE.canonical({"loop1": "4"})]
    assert [proposal.origin for proposal in proposals[3:]] == ["seed", "similar", "similar", "surrogate"]


def test_inactive_knobs_are_dropped_and_can_be_enabled():
    settings = {"polyhedral": "matmul", "tile_size": "8", "width": "512", "unknown": "1", "level": "3"}
    assert SPACE.canonical(settings) == {"compiler": "gcc-12", "level": "3"}
    enabled = SPACE.changed(SPACE.baseline, {"strips": "on"}, random.Random(0))
    assert enabled.keys() == {"compiler", "polyhedral", "strips"}
    assert SPACE.without(enabled, ["polyhedral"]).keys() == {"compiler"}


def test_a_recording_answers_with_the_nearest_trial():
    trials = [program(0)(SPACE.canonical(settings)) for settings in ({}, *SEEDS)]
    assert Recording(SPACE, trials).respond(trials[1].settings | {"minor3": "on"}) is trials[1]


def shipped_recordings():
    """The real measurements of each training kernel that some setting makes twice as fast."""
    by_program = defaultdict(list)
    for record in shipped_records():
        settings = {"compiler": record.compiler.knob} | record.knobs
        outcome = TrialOutcome.MEASURED if record.speedup else TrialOutcome.BUILD_FAILED
        by_program[record.experiment.program].append(Trial(settings, outcome, record.speedup, str(settings)))
    for trials in by_program.values():
        names = sorted({name for trial in trials for name in trial.settings})
        values = {
            name: tuple(sorted({t.settings[name] for t in trials if name in t.settings})) for name in names
        }
        own = min(values["compiler"], key=lambda name: not name.startswith("gcc"))
        space = Space(
            Knob(name, values[name], required=own if name == "compiler" else None) for name in names
        )
        if max(trial.merit for trial in trials) > 2:
            yield Recording(space, [Trial(space.baseline, TrialOutcome.MEASURED, 1.0, "baseline"), *trials])


@every_strategy
def test_a_replay_of_real_measurements_ends_with_the_best_that_it_tried(make):
    recordings = list(shipped_recordings())
    assert len(recordings) >= 10
    for recording in recordings:
        result = search(
            ReplayRunner(recording.respond), recording.space, make(recording.space), SearchPlan(20)
        )
        recorded = recording.respond(result.best).speedup
        assert result.speedup == pytest.approx(recorded, rel=0.1)
        assert recorded > 0.9 * max(recording.respond(trial.settings).merit for trial in result.trials)

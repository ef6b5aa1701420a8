import math
from dataclasses import replace

import pytest

from benchmarks.search.replay import ReplayRunner
from benchmarks.search.uniform import RandomStrategy
from ctcc.tuning.pairing import median_interval
from ctcc.tuning.plan import Partition, SearchPlan
from ctcc.tuning.results import Observer, Stage, Trial, TrialOutcome
from ctcc.tuning.runner import Rejected
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Space, key_of
from ctcc.tuning.strategies.staged import StagedStrategy
from tests.tuning.synthetic import SEEDS, SPACE, placebo, program

COMPILERS = Partition("compiler", ("gcc-12", "clang-14", "clang-19"))
ONE_KNOB = Space([Knob("a", ("1", "2", "3"))])


class Log(Observer):
    def __init__(self):
        self.stages, self.trials = [], []

    def stage(self, stage):
        self.stages.append(stage)

    def trial(self, trial):
        self.trials.append(trial)


def explore(runner, plan, observer=None, seeds=SEEDS):
    return search(runner, SPACE, StagedStrategy(SPACE, seeds, trials=plan.trials), plan, observer)


def by_value(speedups):
    def respond(settings):
        workloads = speedups.get(settings.get("a"), (1.0, 1.0))
        return Trial(
            settings, TrialOutcome.MEASURED, math.prod(workloads) ** 0.5, str(settings), None, workloads
        )

    return respond


@pytest.mark.parametrize(("count", "ranks"), [(5, None), (6, (1, 6)), (10, (2, 9)), (20, (6, 15))])
def test_intervals_use_the_sign_tests_ranks(count, ranks):
    assert median_interval(range(count, 0, -1)) == ranks


@pytest.mark.parametrize("trials", [0, 1, 5, 24])
def test_the_budget_covers_every_build(trials):
    runner, log = ReplayRunner(program(3)), Log()
    result = explore(runner, SearchPlan(trials, partition=COMPILERS), log)
    assert runner.builds - 1 == len(result.trials) <= trials
    assert list(result.trials) == log.trials
    assert result.confirmed == (trials > 0)


def test_trials_carry_their_speedup_over_the_baseline_whatever_they_were_paired_with():
    respond = program(3)
    result = explore(ReplayRunner(respond, noise=0.002), SearchPlan(24))
    timed = [trial for trial in result.trials if trial.outcome is TrialOutcome.MEASURED]
    assert len({key_of(trial.timings.reference) for trial in timed}) > 1
    for trial in timed:
        assert trial.speedup == pytest.approx(respond(trial.settings).speedup, rel=0.04)
        assert trial.interval[0] <= trial.speedup <= trial.interval[1]
        assert len(trial.timings.costs) == len(trial.timings.reference_costs) > 0
    assert result.confirmation.timings.reference == SPACE.baseline


@pytest.mark.parametrize(("seconds", "noise"), [(0.04, 0.02), (0.04, 0.1), (60, 0.02)])
def test_knobs_that_change_nothing_seldom_claim_a_gain(seconds, noise):
    results = [
        search(ReplayRunner(placebo, seconds, noise, seed), ONE_KNOB, RandomStrategy(ONE_KNOB), SearchPlan(3))
        for seed in range(200)
    ]
    assert sum(result.confirmed for result in results) <= 4
    kept = next(result for result in results if result.confirmation and not result.confirmed)
    assert (kept.best, kept.speedup) == ({}, 1)
    assert "baseline is kept" in kept.notes[-1]


def test_a_noisy_machine_takes_more_runs_to_confirm_a_gain_and_does_not_lose_it():
    def respond(settings):
        return Trial(settings, TrialOutcome.MEASURED, 1.15 if settings else 1.0, str(settings))

    plan = SearchPlan(3, patience=4)
    results = [
        search(ReplayRunner(respond, 0.5, 0.08, seed), ONE_KNOB, RandomStrategy(ONE_KNOB), plan)
        for seed in range(50)
    ]
    assert sum(result.confirmed for result in results) >= 45


def test_slow_programs_get_fewer_runs_and_duplicates_none():
    runs = {}
    for seconds in (0.04, 60):
        runner = ReplayRunner(program(3), seconds)
        result = explore(runner, SearchPlan(16))
        runs[seconds] = runner.runs
        assert len(result.confirmation.timings.costs) >= 6
    assert runs[60] < runs[0.04] / 2
    runner = ReplayRunner(lambda settings: Trial(settings, TrialOutcome.MEASURED, 1.0, "the same"))
    assert explore(runner, SearchPlan(8)).count(TrialOutcome.DUPLICATE) == 8
    assert runner.runs == 3


def test_a_time_budget_ends_the_search():
    result = explore(ReplayRunner(program(3), seconds=1), SearchPlan(seconds=60))
    assert result.confirmed
    assert 30 < result.time.running <= 60


def test_the_winner_is_pruned_to_the_knobs_that_matter():
    def respond(settings):
        speedup = (2 if "target" in settings else 1) * (1.3 if "pgo" in settings else 1)
        return Trial(settings, TrialOutcome.MEASURED, speedup, str([k for k in settings if "minor" not in k]))

    bloated = {"target": "wide", "pgo": "on", "minor1": "on", "minor2": "on", "minor3": "off"}
    result = explore(ReplayRunner(respond, noise=0.002), SearchPlan(32), seeds=[bloated])
    assert result.best.keys() == {"compiler", "target", "pgo"}
    worth = {found.knobs: found.speedup for found in result.contributions}
    assert worth == pytest.approx({("target",): 2, ("pgo",): 1.3}, rel=0.05)


def test_a_second_search_repeats_nothing_and_the_earlier_best_can_win():
    respond = by_value({"1": (3, 3), "2": (1.2, 1.2)})
    earlier = [
        replace(respond({"a": "1"}), workload_speedups=()),
        Trial({"gone": "1"}, TrialOutcome.MEASURED, 9.0),
    ]
    result = search(ReplayRunner(respond), ONE_KNOB, RandomStrategy(ONE_KNOB), SearchPlan(2, earlier=earlier))
    assert sorted(trial.settings["a"] for trial in result.trials) == ["2", "3"]
    assert result.best == {"a": "1"}


def test_a_lucky_trial_loses_the_race():
    respond = by_value({"1": (1.2, 1.2), "2": (1.3, 1.3)})
    lucky = Trial({"a": "1"}, TrialOutcome.MEASURED, 1.45)
    result = search(ReplayRunner(respond), ONE_KNOB, RandomStrategy(ONE_KNOB), SearchPlan(2, earlier=[lucky]))
    assert result.best == {"a": "2"}


def test_time_to_spare_lets_an_unlucky_trial_into_the_race():
    space = Space([Knob("a", tuple("12345678"))])
    respond = by_value({value: (1.3, 1.3) if value == "8" else (1.1, 1.1) for value in "12345678"})
    earlier = [Trial({"a": value}, TrialOutcome.MEASURED, 1.25 - int(value) / 100) for value in "12345678"]

    def winner(share):
        plan = SearchPlan(0, earlier=earlier, race_share=share)
        return search(ReplayRunner(respond), space, RandomStrategy(space), plan).best

    assert winner(0) != {"a": "8"}
    assert winner(1000) == {"a": "8"}


def test_a_winner_may_slow_no_workload():
    respond = by_value({"1": (4, 0.8), "2": (1.2, 1.1), "3": (3, 0.96)})
    result = search(ReplayRunner(respond, noise=0.005), ONE_KNOB, RandomStrategy(ONE_KNOB), SearchPlan(3))
    assert result.best == {"a": "2"}


def test_a_winner_that_goes_wrong_while_being_confirmed_gives_way():
    log = Log()

    class Flaky(ReplayRunner):
        def run(self, build):
            if Stage.CONFIRM in log.stages and "1" in build.fingerprint:
                raise Rejected(build, TrialOutcome.WRONG_OUTPUT, "differs")
            return super().run(build)

    runner = Flaky(by_value({"1": (3, 3), "2": (1.5, 1.5)}))
    result = search(runner, ONE_KNOB, RandomStrategy(ONE_KNOB), SearchPlan(3), log)
    assert (result.best, result.rejected) == ({"a": "2"}, 1)
    assert (log.trials[-1].settings, log.trials[-1].outcome) == ({"a": "1"}, TrialOutcome.WRONG_OUTPUT)


def test_an_interrupt_keeps_the_trials_and_claims_nothing():
    class Impatient(Observer):
        def stage(self, stage):
            if stage is Stage.CONFIRM:
                raise KeyboardInterrupt

    result = explore(ReplayRunner(program(3)), SearchPlan(6), Impatient())
    assert (result.interrupted, result.confirmed, result.speedup) == (True, False, 1)
    assert result.best == SPACE.baseline
    assert len(result.trials) == 6


def test_each_compiler_gets_a_winner_confirmed_against_its_own_plain_build():
    def respond(settings):
        speedup = (2 if "19" in settings["compiler"] else 1) * (1.3 if "target" in settings else 1)
        return Trial(settings, TrialOutcome.MEASURED, speedup, str(settings))

    result = explore(ReplayRunner(respond), SearchPlan(24, partition=COMPILERS))
    assert result.partition.keys() >= {"gcc-12", "clang-19"}
    for compiler, confirmed in result.partition.items():
        assert confirmed.settings["compiler"] == compiler
        assert confirmed.comparison.timings.reference == {"compiler": compiler}
        assert confirmed.comparison.speedup == pytest.approx(1.3, rel=0.05)

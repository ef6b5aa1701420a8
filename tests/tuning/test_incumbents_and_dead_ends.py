"""A search never leaves the user worse off, and spends little on what cannot work."""

import pytest

from benchmarks.search.replay import ReplayRunner
from ctcc.searching.machine_code import FusionCheck
from ctcc.searching.recording import SUSPECTS
from ctcc.tuning.plan import Partition, SearchPlan
from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.subject import BuildFailure

GCC, NESTS = {"compiler": "gcc"}, {"nests": "on"}
SPACE = Space(
    [
        Knob("compiler", ("gcc", "clang"), required="gcc"),
        Knob("nests", ("on",)),
        Knob("pgo", ("on",)),
        Knob("level", ("1", "2", "3", "4")),
        Knob("heap", ("huge",), cost=0.1),
    ]
)


def run(speed, seeds, trials, **plan):
    def respond(settings):
        speedup = speed(settings)
        return Trial(
            settings, TrialOutcome.MEASURED if speedup else TrialOutcome.BUILD_FAILED, speedup, str(settings)
        )

    strategy = StagedStrategy(SPACE, seeds, trials=trials)
    return search(ReplayRunner(respond, noise=0.0005), SPACE, strategy, SearchPlan(trials, **plan))


@pytest.mark.parametrize(
    ("with_nests", "with_level", "best", "speedup", "over_incumbent"),
    [
        (4.0, 1.04, GCC | NESTS, 4.0, None),
        (4.0, 5.0, GCC | {"level": "3"}, 5.0, 1.25),
        (1.0, 1.0, GCC | NESTS, 1.0, None),
        (0.5, 0.9, GCC, 1.0, None),
        (None, 1.2, GCC | {"level": "3"}, 1.2, None),
    ],
)
def test_the_incumbent_stays_unless_it_is_beaten(with_nests, with_level, best, speedup, over_incumbent):
    def speed(settings):
        return with_nests if "nests" in settings else with_level if "level" in settings else 1.0

    result = run(speed, [{"level": "3"}], 2, incumbents=[NESTS])
    assert result.trials[0].settings == GCC | NESTS
    assert (result.best, round(result.speedup, 1), result.confirmed) == (best, speedup, speedup > 1)
    assert (result.over_incumbent and round(result.over_incumbent.speedup, 2)) == over_incumbent
    assert bool(result.deposed) == ((with_nests or 0) < 1)


def test_no_compiler_gets_a_winner_that_loses_to_its_plain_compile():
    def speed(settings):
        return 4.0 if "nests" in settings else 1.5 if "level" in settings else 1.0

    seeds = [{"compiler": "clang", "level": "3"}, {"level": "3"}]
    result = run(
        speed, seeds, 5, incumbents=[NESTS], partition=Partition("compiler", ("gcc", "clang"), NESTS)
    )
    assert all("nests" in each.settings for each in result.partition.values())
    assert result.partition["gcc"].settings == GCC | NESTS


@pytest.mark.parametrize("broken", [{"pgo": "on"}, {"compiler": "clang"}])
def test_what_fails_twice_is_dropped_and_the_rest_of_its_seeds_still_tried(broken):
    seeds = [broken | {"level": level} for level in "1234"]
    result = run(
        lambda settings: None if broken.items() <= settings.items() else 1.0,
        seeds,
        10,
        suspects=("pgo", "compiler"),
    )
    failed = [
        each
        for each in result.trials
        if not each.speedup and each.settings["compiler"] == seeds[0].get("compiler", "gcc")
    ]
    assert len(failed) == 2
    assert result.trials[2].settings == GCC | {"level": "3"}
    assert any("failed twice" in note for note in result.notes)


def test_a_seed_that_needs_only_a_link_goes_first():
    result = run(lambda _: 1.0, [{"level": "3"}, {"pgo": "on"}, {"heap": "huge"}], 1)
    assert result.trials[0].settings == GCC | {"heap": "huge"}


def test_new_fused_instructions_cost_a_compiler_the_target_and_not_its_profile():
    class Fusing(ReplayRunner):
        def build(self, batch):
            pairs = zip(batch, super().build(batch), strict=True)
            return [
                BuildFailure(*FusionCheck.FAILURE) if "target" in each else build for each, build in pairs
            ]

    def respond(settings):
        return Trial(settings, TrialOutcome.MEASURED, 1.3 if "pgo" in settings else 1.0, str(settings))

    space = Space([*SPACE.knobs.values(), Knob("target", ("full",))])
    seeds = [{"target": "full", "pgo": "on", "level": level} for level in "1234"]
    strategy = StagedStrategy(space, seeds, trials=6)
    result = search(Fusing(respond, noise=0.0005), space, strategy, SearchPlan(6, suspects=SUSPECTS))
    assert sum(not trial.speedup for trial in result.trials) == 2
    assert result.best["pgo"] == "on"

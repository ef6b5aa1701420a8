"""What the default strategy makes of knobs that need only a link, and of a default that loses."""

from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.strategies.staged import StagedStrategy

SPACE = Space([Knob("nests", ("on",)), Knob("level", ("2", "3")), Knob("pages", ("on",), cost=0.25)])
NESTS, PAGES = {"nests": "on"}, {"pages": "on"}


def test_seeds_drop_a_default_that_loses_and_the_best_gets_the_addition():
    seeds = [NESTS | {"level": "2"}, NESTS | {"level": "3"}, NESTS | PAGES]
    strategy = StagedStrategy(SPACE, seeds, trials=10, additions=[PAGES], default=NESTS)
    strategy.tell(Trial(NESTS, TrialOutcome.MEASURED, 0.7))
    asked = []
    for speedup in (1.3, 1.0, 1.1, 1.4):
        asked.append(strategy.ask().settings)
        strategy.tell(Trial(asked[-1], TrialOutcome.MEASURED, speedup))
    assert asked == [PAGES, {"level": "2"}, {"level": "3"}, {"level": "3"} | PAGES]

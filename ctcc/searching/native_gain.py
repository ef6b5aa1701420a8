"""What a portable winner would gain from this machine's whole instruction set. It is reported, never kept."""

from ctcc.searching.knob_space import HOT_CLONES
from ctcc.searching.summary import Gain, gain_of
from ctcc.toolchains.knobs import Settings, without
from ctcc.tuning.measure import confirm_settings
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer, Result
from ctcc.tuning.runner import Runner
from ctcc.tuning.strategies.staged import FEWEST_TRIALS_FOR_EXTRAS


def has_room_for_native(budget: Budget, result: Result) -> bool:
    """The extra build would overrun a time limit, or be much of a small budget."""
    return not (result.interrupted or budget.seconds) and len(result.trials) >= FEWEST_TRIALS_FOR_EXTRAS


def native_gain(runner: Runner, best: Settings, observer: Observer) -> Gain | None:
    """None unless it is confirmed. The runner's subject has to read the full target as this machine's."""
    observer.note("Measuring what CTCC_TARGET=native would add...")
    try:
        native = confirm_settings(runner, best, [without(best, {HOT_CLONES}) | {"target": "full"}])
    except KeyboardInterrupt:  # The search itself is complete.
        return None
    return gain_of(native.comparison) if native else None

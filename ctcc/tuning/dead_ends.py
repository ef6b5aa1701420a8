"""Gives up on knobs that have failed twice in the same way, so that the budget goes to what can work."""

import re
from collections.abc import Sequence

from ctcc.tuning.bench import TrialBench
from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.space import Settings, SettingsKey, Space, key_of
from ctcc.tuning.strategies.strategy import Proposal, Strategy

_MOST_SKIPS = 40
# Temporary files, scratch folders and timings.
_INCIDENTAL = re.compile(r"/\S+|\d+")


class DeadEnds:
    """A strategy whose proposals are another's, less the knobs that have been given up."""

    def __init__(self, strategy: Strategy, bench: TrialBench, space: Space, suspects: Sequence[str]) -> None:
        self._strategy, self._bench, self._space, self._suspects = strategy, bench, space, suspects
        self._failures: dict[str, list[SettingsKey]] = {}
        self._given_up: list[SettingsKey] = []
        self._handed_out: set[SettingsKey] = set()

    def ask(self) -> Proposal | None:
        for _ in range(_MOST_SKIPS):
            if not (proposal := self._strategy.ask()):
                return None
            settings = self._avoiding(proposal.settings)
            if settings != proposal.settings:
                self._strategy.tell(Trial(proposal.settings, TrialOutcome.BUILD_FAILED))
            if key_of(settings) not in self._handed_out and key_of(settings) not in self._bench.known:
                self._handed_out.add(key_of(settings))
                return Proposal(settings, proposal.origin)
        return None

    def tell(self, trial: Trial) -> None:
        self._strategy.tell(trial)
        if trial.speedup or not trial.detail or trial.outcome is TrialOutcome.TIMED_OUT:
            return
        # Any flag may change a result, so only a required knob, such as the compiler, answers for a run.
        likely = (
            (trial.blamed or self._suspects)
            if trial.outcome is TrialOutcome.BUILD_FAILED
            else self._space.baseline
        )
        suspects = set(self._suspects).intersection(likely)
        ours = frozenset(item for item in trial.settings.items() if item[0] in suspects)
        alike = self._failures.setdefault(_INCIDENTAL.sub("", trial.cause), [])
        for common in sorted((ours & theirs for theirs in alike), key=len):
            if self._is_new_dead_end(common):
                self._given_up.append(common)
                names = " with ".join(f"{name}={value}" for name, value in sorted(common))
                self._bench.note(f"Dropping {names}, which failed twice in the same way: {trial.cause}")
        alike.append(ours)

    def _is_new_dead_end(self, common: SettingsKey) -> bool:
        has_worked = any(each.speedup and common <= key for key, each in self._bench.known.items())
        return not has_worked and not any(each <= common for each in self._given_up)

    def _avoiding(self, settings: Settings) -> Settings:
        while dead_end := next((each for each in self._given_up if each <= key_of(settings)), None):
            names = dict(dead_end - key_of(self._space.baseline))
            settings = self._space.without(settings, [next(name for name in self._suspects if name in names)])
        return settings

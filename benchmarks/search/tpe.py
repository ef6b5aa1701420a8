"""Optuna's TPE sampler, with its default settings, as a strategy."""

from graphlib import TopologicalSorter
from itertools import chain

import optuna

from ctcc.tuning.results import Trial
from ctcc.tuning.space import ABSENT, Knob, Settings, SettingsKey, Space, key_of
from ctcc.tuning.strategies.strategy import Proposal

_MOST_REPEATS = 200


class TpeStrategy:
    def __init__(self, space: Space, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        self._space = space
        order = TopologicalSorter({name: _depends_on(knob) for name, knob in space.knobs.items()})
        self._order = [name for name in order.static_order() if name in space.knobs]
        self._asked: dict[SettingsKey, optuna.Trial] = {}
        self._merits: dict[SettingsKey, float] = {}

    def ask(self) -> Proposal | None:
        """A repeat is answered from memory, and costs no trial."""
        for _ in range(_MOST_REPEATS):
            asked = self._study.ask()
            settings = self._suggest(asked)
            key = key_of(settings)
            if key in self._merits:
                self._study.tell(asked, self._merits[key])
            elif key in self._asked:
                self._study.tell(asked, state=optuna.trial.TrialState.FAIL)
            else:
                self._asked[key] = asked
                return Proposal(settings, "tpe")
        return None

    def tell(self, trial: Trial) -> None:
        # A failure counts as the worst value. Told that it failed, TPE would learn nothing from it.
        key = key_of(trial.settings)
        self._merits[key] = trial.merit
        if asked := self._asked.pop(key, None):
            self._study.tell(asked, trial.merit)

    def _suggest(self, asked: optuna.Trial) -> Settings:
        settings: Settings = {}
        for name in self._order:
            if choices := self._space.choices(name, settings):
                offered = choices if name in self._space.baseline else [ABSENT, *choices]
                # Optuna lets a parameter have only one list of choices.
                if value := asked.suggest_categorical(f"{name}{offered}", offered):
                    settings[name] = value
        return self._space.canonical(settings)


def _depends_on(knob: Knob) -> list[str]:
    return sorted({name for condition in chain(knob.when, *knob.value_when.values()) for name in condition})

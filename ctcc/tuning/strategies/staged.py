"""The default strategy: seeds, additions to the best, what similar programs responded to, a surrogate."""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.space import ABSENT, Settings, SettingsKey, Space, key_of
from ctcc.tuning.strategies.strategy import Proposal
from ctcc.tuning.strategies.surrogate import Floats, Surrogate

_SEEDS_IN_ORDER = 4  # after these, how the first ones did has a say
_SEED_RANK_DECAY = 0.9
# Gains are heavy-tailed, as a Gaussian is not, so some proposals go for an untried value of a big knob.
_DARING = (1.0, 1.0, 3.0)
_PARENTS = 5
_QUICK = 0.5  # builds. A seed that costs less goes first.
_RUNS_COST = 0.5  # builds, for timing any trial
_OFFSPRING = 150
# A smaller budget is better spent on the first seeds alone.
FEWEST_TRIALS_FOR_EXTRAS = 6
_LOSES_BELOW = 0.95
_DEFAULT_LOSES_BELOW, _DEFAULT_IDLES_BELOW = 0.9, 1.07

# For each other program, settings and the speed-up that they gave it.
History = Iterable[Sequence[tuple[Settings, float]]]

_NEIGHBOURS, _FEWEST_IN_COMMON = 8, 3
_WORTH_TRYING = 0.02  # expected log gain over the best so far


class StagedStrategy:
    def __init__(
        self,
        space: Space,
        seeds: Sequence[Settings] = (),
        history: History = (),
        trials: int | None = None,
        seed: int = 0,
        additions: Sequence[Settings] = (),
        default: Settings | None = None,
        seeds_if_idle: Sequence[Settings] = (),
    ) -> None:
        """`seeds` come best first. `trials` is the search's budget, if it has one in trials.

        `additions`, also best first, gain or lose whatever the other knobs are, so the best seed gets them.
        `default` is what builds get without a search. The seeds go without it if it proves a loss, and
        give way to `seeds_if_idle` if it gains next to nothing.
        """
        self._space, self._rng = space, random.Random(seed)
        self._seeds, self._seeds_if_idle = _distinct(space, seeds), seeds_if_idle
        self._similar = SimilarPrograms(space, history)
        self._surrogate = Surrogate(space)
        self._daring = itertools.cycle(_DARING)
        budget = 40 if trials is None else trials
        self._has_room = budget >= FEWEST_TRIALS_FOR_EXTRAS
        self._additions, self._default = additions, default or {}
        self._quota = Counter(
            seed=max(budget * 3 // 10, min(6, math.ceil(0.6 * budget))),
            addition=2 + budget // 20 if self._has_room else 0,
            similar=2 + budget // 12,
        )
        baseline = Trial(space.baseline, outcome=TrialOutcome.MEASURED, speedup=1.0)
        self._trials: dict[SettingsKey, Trial] = {key_of(space.baseline): baseline}
        self._pending: dict[SettingsKey, Settings] = {}
        self._pool: list[Settings] | None = None  # None once a trial has made it and the fit stale

    def ask(self) -> Proposal | None:
        stages = (("seed", self._next_seed), ("addition", self._add_to_best), ("similar", self._borrow))
        for origin, propose in stages:
            if self._quota[origin] > 0 and (settings := propose()) is not None:
                self._quota[origin] -= 1
                return self._hand_out(settings, origin)
        pool = [settings for settings in self._refresh() if self._is_new(settings)]
        pool = pool or [s for s in (self._space.sample(self._rng) for _ in range(500)) if self._is_new(s)]
        if not pool:
            return None
        daring = next(self._daring)
        return self._hand_out(pool[int(np.argmax(self._improvement(pool, daring)))], "surrogate")

    def tell(self, trial: Trial) -> None:
        key = key_of(trial.settings)
        self._pending.pop(key, None)
        self._trials[key] = trial
        self._pool = None
        is_default = bool(self._default) and trial.settings == self._space.canonical(self._default)
        if is_default and trial.merit < _DEFAULT_LOSES_BELOW:
            seeds = (
                self._space.without(each, self._default) if self._default.items() <= each.items() else each
                for each in self._seeds_if_idle or self._seeds
            )
            self._seeds = _distinct(self._space, list(seeds))
        elif is_default and trial.merit < _DEFAULT_IDLES_BELOW and self._seeds_if_idle:
            self._seeds = _distinct(self._space, self._seeds_if_idle)

    def _hand_out(self, settings: Settings, origin: str) -> Proposal:
        self._pending[key_of(settings)] = settings
        return Proposal(dict(settings), origin)

    def _is_new(self, settings: Settings) -> bool:
        key = key_of(settings)
        return key not in self._trials and key not in self._pending

    def _next_seed(self) -> Settings | None:
        left = [settings for settings in self._seeds if self._is_new(settings)]
        quick = [each for each, cost in zip(left, self._costs(left), strict=True) if cost < _QUICK]
        if quick and (self._has_room or not self._has_additions(quick[0])):
            return quick[0]
        tried = sum(each not in left and not self._has_additions(each) for each in self._seeds)
        if not left or tried < _SEEDS_IN_ORDER or len(left) <= self._quota["seed"]:
            return next(iter(left), None)
        self._surrogate.fit(list(self._trials.values()))
        return left[int(np.argmax(self._improvement(left) * _SEED_RANK_DECAY ** np.arange(len(left))))]

    def _add_to_best(self) -> Settings | None:
        bare = [trial for trial in self._trials.values() if not self._has_additions(trial.settings)]
        best = max(bare, key=lambda trial: trial.merit).settings
        combined = (self._space.canonical(best | each) for each in self._additions if not self._loses(each))
        return next(filter(self._is_new, combined), None)

    def _has_additions(self, settings: Settings) -> bool:
        return any(name in settings for each in self._additions for name in each)

    def _loses(self, addition: Settings) -> bool:
        for trial in self._trials.values():
            added = self._space.canonical(trial.settings | addition)
            if not self._has_additions(trial.settings) and (tried := self._trials.get(key_of(added))):
                return tried.merit < _LOSES_BELOW * trial.merit
        return False

    def _borrow(self) -> Settings | None:
        gains = {key: math.log(trial.merit) for key, trial in self._trials.items() if trial.merit}
        settings = self._similar.suggest(gains, self._trials.keys() | self._pending.keys())
        return None if settings is None else self._space.canonical(settings)

    def _improvement(self, candidates: Sequence[Settings], daring: float = 1.0) -> Floats:
        """The expected gain for its cost."""
        gains = self._surrogate.improvement(candidates, list(self._pending.values()), daring)
        costs: Floats = _RUNS_COST + np.array(self._costs(candidates))
        return gains / costs

    def _costs(self, candidates: Sequence[Settings]) -> list[float]:
        if all(knob.cost == 1 for knob in self._space.knobs.values()):
            return [1.0] * len(candidates)
        built = [trial.settings for trial in self._trials.values() if trial.speedup]
        return [self._space.cost(settings, built) for settings in candidates]

    def _refresh(self) -> list[Settings]:
        if self._pool is None:
            trials = list(self._trials.values())
            self._surrogate.fit(trials)
            ranked = sorted((trial for trial in trials if trial.merit), key=lambda trial: -trial.merit)
            simplest = {t.fingerprint or id(t): t for t in sorted(ranked, key=lambda t: -len(t.settings))}
            parents = [t.settings for t in ranked if simplest[t.fingerprint or id(t)] is t][:_PARENTS]
            pool = (*self._seeds, *self._neighbours(parents[0]), *self._offspring(parents))
            self._pool = list({key_of(settings): settings for settings in pool}.values())
        return self._pool

    def _neighbours(self, parent: Settings) -> Iterator[Settings]:
        for name in self._space.knobs:
            for value in (ABSENT, *self._space.choices(name, parent)):
                if value != parent.get(name, ABSENT):
                    yield self._space.changed(parent, {name: value}, self._rng)

    def _offspring(self, parents: Sequence[Settings]) -> Iterator[Settings]:
        """Mutations in a few knobs at once, and crossovers."""
        rng, space = self._rng, self._space
        relevance = self._surrogate.relevance()
        names, weights = list(relevance), [math.sqrt(value) for value in relevance.values()]
        for _ in range(_OFFSPRING if names else 0):
            child = parents[min(int(rng.expovariate(1.0)), len(parents) - 1)]
            mutations = rng.choice((1, 2, 3, 4, 6))
            if rng.random() < 0.3:
                mate = rng.choice([*parents, *self._seeds[:8]])
                child = space.canonical(
                    child | {name: value for name, value in mate.items() if rng.random() < 0.5}
                )
                mutations = rng.choice((0, 1))
            chosen = rng.choices(names, weights, k=mutations)
            changes = {name: rng.choice((ABSENT, *space.knobs[name].values)) for name in chosen}
            yield space.changed(child, changes, rng)


def _distinct(space: Space, seeds: Sequence[Settings]) -> list[Settings]:
    return list({key_of(each): each for each in map(space.canonical, seeds)}.values())


class SimilarPrograms:
    """Borrows from programs that reacted to the same settings in the same way."""

    def __init__(self, space: Space, history: History) -> None:
        self._space, self._history = space, history

    @cached_property
    def _programs(self) -> list[dict[SettingsKey, float]]:
        """Reading the history takes as long as a small search, which may never get this far."""
        space = self._space
        return [
            {key_of(space.canonical(each)): math.log(speedup) for each, speedup in trials if speedup > 0}
            | {key_of(space.baseline): 0.0}
            for trials in self._history
        ]

    def suggest(self, gains: Mapping[SettingsKey, float], seen: Collection[SettingsKey]) -> Settings | None:
        """What the nearest programs gained most from, beyond what we have found. `gains` are logarithms."""
        nearest = []
        for program in self._programs if len(gains) >= _FEWEST_IN_COMMON else ():
            common = [key for key in gains if key in program]
            if len(common) >= _FEWEST_IN_COMMON:
                gap = math.sqrt(fmean((gains[key] - program[key]) ** 2 for key in common))
                found = program[max(common, key=gains.__getitem__)]
                nearest.append((gap + 0.2 / len(common), found, program))
        nearest = sorted(nearest, key=lambda entry: entry[0])[:_NEIGHBOURS]
        promise: dict[SettingsKey, float] = defaultdict(float)
        total = sum(gap**-2 for gap, _, _ in nearest)
        for gap, found, program in nearest:
            for key, gain in program.items():
                if gain > found and key not in seen:
                    promise[key] += (gain - found) * gap**-2 / total
        best = max(promise, key=promise.__getitem__, default=None)
        return dict(best) if best is not None and promise[best] > _WORTH_TRYING else None

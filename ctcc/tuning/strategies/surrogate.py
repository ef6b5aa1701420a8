"""A Gaussian process over the knobs, which learns which of them matter.

The kernel is exp(-sum of relevance × distance) over the knobs, so a knob's effect may depend on the others.
Trials with the same machine code share their noise: they are proof that a knob changed nothing there.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ctcc.tuning.results import Trial
from ctcc.tuning.space import ABSENT, Knob, Settings, Space

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

_RELEVANCE_PER_WEIGHT = 0.04
_RELEVANCE_DOUBT = 1.2  # the standard deviation of its logarithm, before any trial
_NOISE = 0.02
_JITTER = 0.012
_KNEE = 0.5  # log speed-ups further than this below the best are squeezed together
_WORTHWHILE = 0.05  # a smaller gain than this is not what a build is spent on
_LEAST_SPREAD = 0.2  # of log speed-ups over the whole space, however flat it has looked so far
_IDLE_PENALTY = 1.0  # off a knob's prior log relevance, for each value that changed no machine code
_MOST_TRIALS = 90
_FIT_STEPS = 7


class Surrogate:
    def __init__(self, space: Space) -> None:
        self._space = space
        knobs = list(space.knobs.values())
        self._columns = {knob.name: column for column, knob in enumerate(knobs)}
        self._codes = {
            knob.name: {value: code for code, value in enumerate((ABSENT, *knob.values))} for knob in knobs
        }
        self._distances = [_distances(knob) for knob in knobs]
        self._prior = np.log([_RELEVANCE_PER_WEIGHT * max(knob.weight, 0.01) ** 1.3 for knob in knobs])
        self._log_relevance = self._prior.copy()

    def fit(self, trials: Sequence[Trial]) -> None:
        if len(trials) > _MOST_TRIALS:  # the best, and an even sample of the rest
            ranked, half = sorted(trials, key=lambda trial: -trial.merit), _MOST_TRIALS // 2
            trials = ranked[:half] + ranked[half :: math.ceil((len(ranked) - half) / half)]
        self._points = self._encode([trial.settings for trial in trials])
        scores = _scores(trials)
        self._mean = float(scores.mean())
        self._variance = max(float(scores.var()) * 1.5, _LEAST_SPREAD**2)
        self._scores = scores - self._mean
        names = [trial.fingerprint or index for index, trial in enumerate(trials)]
        twins = np.array([[first == second for second in names] for first in names])
        self._noise = _NOISE**2 * twins + _JITTER**2 * np.eye(len(trials))
        self._learn_relevance(self._prior - _IDLE_PENALTY * self._idle_values(twins))
        self._inverse = np.linalg.inv(self._kernel(self._points, self._points) + self._noise)
        self._weights = self._inverse @ self._scores
        self._fitted = self._scores - self._noise @ self._weights  # each trial's score without its luck

    def improvement(
        self, candidates: Sequence[Settings], pending: Sequence[Settings], daring: float
    ) -> Floats:
        """The expected gain over the best so far. What is pending is taken to turn out as predicted.

        `daring` multiplies our uncertainty, and the least gain that counts.
        """
        points = self._encode(candidates)
        known, inverse, best = self._points, self._inverse, self._fitted.max()
        if pending:
            known = np.concatenate([known, self._encode(pending)])
            noise = _JITTER**2 * np.eye(len(known))
            noise[: len(self._points), : len(self._points)] = self._noise
            kernel = self._kernel(known, known)
            inverse = np.linalg.inv(kernel + noise)
            best = (kernel[:, : len(self._points)] @ self._weights).max()
        cross = self._kernel(points, known)
        lead = np.einsum("ij,j->i", cross[:, : len(self._points)], self._weights) - best
        lead -= daring * _WORTHWHILE
        # einsum, because BLAS would wake threads that then spin beside a timed program.
        explained = (np.einsum("ij,jk->ik", cross, inverse) * cross).sum(axis=1)
        spread = daring * np.sqrt(np.maximum(self._variance - explained, 1e-8))
        z = lead / spread
        below = np.array([0.5 * math.erfc(-value / math.sqrt(2)) for value in z])
        improvement: Floats = lead * below + spread * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return improvement

    def removal_risks(self, settings: Settings, names: Sequence[str]) -> dict[str, float]:
        """For each knob, a pessimistic estimate of the log speed-up lost without it."""
        points = self._encode([settings, *(self._space.without(settings, [name]) for name in names)])
        cross = self._kernel(points, self._points)
        change = cross[0] - cross[1:]
        prior = 2 * (self._variance - self._kernel(points[:1], points[1:])[0])
        spread = np.sqrt(np.maximum(prior - ((change @ self._inverse) * change).sum(axis=1), 0))
        return dict(zip(names, (change @ self._weights + 0.5 * spread).tolist(), strict=True))

    def relevance(self) -> dict[str, float]:
        return dict(zip(self._columns, np.exp(self._log_relevance).tolist(), strict=True))

    def _idle_values(self, twins: NDArray[np.bool_]) -> Floats:
        """For each knob, how many of its values were once changed without changing the machine code."""
        first, second = (self._points[rows] for rows in np.nonzero(twins))
        idle = np.where(first != second, first, 0)
        return np.array([min(3, len(set(column.tolist()) - {0})) for column in idle.T], dtype=float)

    def _learn_relevance(self, prior: Floats) -> None:
        """A few bounded steps up the posterior, from where the last fit ended."""
        if not self._columns:
            return
        apart = np.stack([table[np.ix_(codes, codes)] for table, codes in self._by_knob(self._points)])
        for step in range(_FIT_STEPS):
            relevance = np.exp(self._log_relevance)
            kernel = self._variance * np.exp(-np.einsum("k,kij->ij", relevance, apart))
            inverse = np.linalg.inv(kernel + self._noise)
            weights = inverse @ self._scores
            pull = (inverse - np.outer(weights, weights)) * kernel
            slope = 0.5 * relevance * np.einsum("ij,kij->k", pull, apart)
            slope -= (self._log_relevance - prior) / _RELEVANCE_DOUBT**2
            self._log_relevance += np.clip(slope * 0.5, -1, 1) * 0.8**step

    def _kernel(self, first: Codes, second: Codes) -> Floats:
        exponent = np.zeros((len(first), len(second)))
        for column, (table, codes) in enumerate(self._by_knob(second)):
            exponent += (math.exp(self._log_relevance[column]) * table[:, codes])[first[:, column]]
        return self._variance * np.exp(-exponent)

    def _by_knob(self, points: Codes) -> list[tuple[Floats, Codes]]:
        return list(zip(self._distances, points.T, strict=True))

    def _encode(self, batch: Sequence[Settings]) -> Codes:
        points = np.zeros((len(batch), len(self._columns)), dtype=np.intp)
        for row, settings in enumerate(batch):
            for name, value in settings.items():
                points[row, self._columns[name]] = self._codes[name][value]
        return points


def _distances(knob: Knob) -> Floats:
    """Between the codes of a knob's values, 0 being absence: neighbours are nearer than the rest."""
    places = np.linspace(0, 0.6, len(knob.values))
    table = np.ones((len(places) + 1, len(places) + 1))
    table[1:, 1:] = 0.4 + np.abs(places[:, None] - places)
    np.fill_diagonal(table, 0)
    return table


def _scores(trials: Sequence[Trial]) -> Floats:
    """Log speed-ups below the best. A failure counts as a poor trial, not as a cliff."""
    gains = [math.log(trial.merit) for trial in trials if trial.merit] or [0.0]
    poor = min(float(np.median(gains)), max(gains) - 0.15)
    behind = max(gains) - np.array([math.log(trial.merit) if trial.merit else poor for trial in trials])
    scores: Floats = -_KNEE * np.log1p(behind / _KNEE)
    return scores

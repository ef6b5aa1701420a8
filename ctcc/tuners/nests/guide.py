"""Chooses a nest search's next trials: by the model's ranking, corrected by what has been timed so far."""

from collections.abc import Iterator, Mapping
from itertools import cycle

import numpy as np

from ctcc.learning.cross_validation import Floats
from ctcc.learning.nest_model import Scores
from ctcc.loops.space import Candidate
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.vectorise import Vectorise

# Variances of the model's error in log speed, as a Gaussian process: what all candidates share, what those
# with one shape or one number do, and what is each one's own.
_OF_ALL, _OF_SHAPE, _OF_NUMBER, _OF_NUMBER_IN_SHAPE, _OF_ITS_OWN = 4.0, 0.02, 0.002, 0.003, 0.003
_OPTIMISM = 1.2  # standard deviations


class Guide:
    def __init__(self, scores: Scores) -> None:
        self._candidates, self._expected = list(scores), np.array(list(scores.values()))
        shapes, *numbers = (_alike(each) for each in zip(*map(_traits, self._candidates), strict=True))
        shared = sum(numbers, np.zeros_like(shapes))
        self._covariance = _OF_ALL + shared * _OF_NUMBER + shapes * (_OF_SHAPE + shared * _OF_NUMBER_IN_SHAPE)
        self._covariance += np.eye(len(scores)) * _OF_ITS_OWN
        self._sizes = cycle(reversed(range(self._expected.shape[1])))

    def next_trials(self, measured: Mapping[Candidate, list[float | None]]) -> Iterator[Candidate]:
        """`measured` has log speeds by size. Sizes take turns, and a pick lessens the doubt of its like."""
        means = self._expected.copy()
        for size in range(means.shape[1]):
            known = {
                self._candidates.index(x): y
                for x, gains in measured.items()
                if (y := gains[size]) is not None
            }
            places, errors = list(known), np.array(list(known.values())) - self._expected[list(known), size]
            weights = np.linalg.solve(self._covariance[np.ix_(places, places)], errors)
            means[:, size] += self._covariance[:, places] @ weights
        doubt, is_open = self._covariance.copy(), np.ones(len(means), dtype=bool)
        waiting = [self._candidates.index(each) for each in measured]
        while is_open.any():
            is_new = not waiting
            if is_new:
                promise = means[:, next(self._sizes)] + _OPTIMISM * np.sqrt(doubt.diagonal().clip(0))
                waiting.append(int(np.where(is_open, promise, -np.inf).argmax()))
            place = waiting.pop()
            doubt -= np.outer(doubt[place], doubt[place]) / doubt[place, place]
            is_open[place] = False
            if is_new:
                yield self._candidates[place]


def _traits(candidate: Candidate) -> tuple[object, ...]:
    """Its shape, and then its numbers."""
    steps, blocking = candidate.lanes, candidate.blocking
    shape = candidate.order, blocking.packs, blocking.skewed, tuple((type(x), x.loop) for x in steps)
    copies = tuple(each.copies for each in steps if isinstance(each, Vectorise))
    lanes = tuple(each.lanes for each in steps if isinstance(each, Jam))
    return shape, copies, lanes, candidate.is_wide, (candidate.unrolls, blocking.strip_bytes)


def _alike(values: tuple[object, ...]) -> Floats:
    numbers = {each: number for number, each in enumerate(values)}
    codes = np.array([numbers[each] for each in values])
    return np.asarray(np.equal.outer(codes, codes), dtype=float)

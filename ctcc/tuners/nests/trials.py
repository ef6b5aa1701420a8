"""Chooses a nest search's next trials among those that this CPU can run, and makes them into code."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import cycle

import numpy as np

from ctcc.driver.target import this_machine
from ctcc.learning.cross_validation import Floats
from ctcc.learning.nest_model import Scores
from ctcc.loops.emit.function import Rewritten
from ctcc.loops.ir import Refusal
from ctcc.loops.optimise import with_only
from ctcc.loops.problem import Problem
from ctcc.loops.space import Candidate
from ctcc.loops.transforms.jam import Jam
from ctcc.loops.transforms.vectorise import Vectorise

# As generated code tests them.
_FOR_WIDE_VECTORS = {"avx512f", "avx512dq", "avx512vl", "avx512_vbmi2"}

# Variances of the model's error in log speed, as a Gaussian process: what all candidates share, what those
# with one shape or one number do, and what is each one's own.
_OF_ALL, _OF_SHAPE, _OF_NUMBER, _OF_NUMBER_IN_SHAPE, _OF_ITS_OWN = 4.0, 0.02, 0.002, 0.003, 0.003
_OPTIMISM = 1.2  # standard deviations


def candidates_here(problem: Problem) -> list[Candidate]:
    is_wide = _FOR_WIDE_VECTORS.issubset(this_machine().vector_extensions)
    every = (each for shape in problem.space.legal_shapes() for each in problem.space.variants(shape))
    return [each for each in dict.fromkeys(every) if is_wide or not each.is_wide]


class Trials:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.tried: dict[str, Candidate] = {}
        self.seen: set[Candidate] = set()

    def take(self, candidates: Iterable[Candidate], count: int) -> dict[str, tuple[Rewritten, bool]]:
        """The first so many that are new and legal, as a Builder takes them."""
        versions = {}
        for each in (each for each in candidates if each not in self.seen):
            self.seen.add(each)
            with suppress(Refusal):
                name = self._problem.space.schedule(each).name
                versions[name] = with_only(self._problem, each), each.needs_vectoriser
                self.tried[name] = each
            if len(versions) == count:
                break
        return versions


class Guide:
    """It follows the model's ranking, corrected by what has been timed so far."""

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

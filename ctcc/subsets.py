"""Column selection as scikit-learn transformers, for use in other programs. See docs/metrics.md."""

from abc import abstractmethod
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from ctcc.learning.cross_validation import Floats
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.correlation import DEFAULT_RULE, estimate_dimension, redundant_columns, spectrum
from ctcc.learning.subsets.rough_sets import (
    DEFAULT_BINS,
    core,
    dependency,
    discretise,
    equal_frequency_cuts,
    quick_reduct,
)
from ctcc.learning.subsets.searches import EntropyCost

__all__ = ["BackwardSelector", "ForwardSelector", "PlusLTakeAwayRSelector", "RoughSetSelector", "SVDSelector"]


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    selected_: list[int]  # after `fit`, the chosen columns' indices

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "selected_")
        return np.isin(np.arange(self.n_features_in_), self.selected_)


class _SizedSelector(_Selector):
    """Chooses `size` columns, or as many as `rule` estimates, but never a constant one or a copy."""

    def __init__(self, size: int | None = None, rule: str = DEFAULT_RULE) -> None:
        self.size = size
        self.rule = rule

    def fit(self, X: ArrayLike, y: object = None) -> "_SizedSelector":
        if self.size is not None:
            _require_count("size", self.size, least=1)
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        usable = sorted(set(range(self.n_features_in_)) - set(redundant_columns(values)))
        if not usable:
            raise ValueError("Every column of X is constant, so there is nothing to choose from.")
        values = values[:, usable]
        self.dimension_ = estimate_dimension(spectrum(values))
        if self.rule not in self.dimension_:
            raise ValueError(f"rule must be one of {', '.join(self.dimension_)}, not {self.rule!r}.")
        size = min(self.size or self.dimension_[self.rule], len(usable))
        self.selected_ = [usable[index] for index in self._search(values, size)]
        return self

    @abstractmethod
    def _search(self, values: Floats, size: int) -> list[int]: ...


class ForwardSelector(_SizedSelector):
    """Sequential forward search: adds the column that gives the lowest entropy, until there are `size`."""

    def _search(self, values: Floats, size: int) -> list[int]:
        return searches.forward(EntropyCost(values), size).chosen


class BackwardSelector(_SizedSelector):
    """Sequential backward search: removes the column that leaves the lowest entropy, until `size` remain."""

    def _search(self, values: Floats, size: int) -> list[int]:
        return searches.backward(EntropyCost(values), size).chosen


class PlusLTakeAwayRSelector(_SizedSelector):
    """Rounds of `plus` forward and `take_away` backward steps, so that an early choice can be undone."""

    def __init__(
        self, size: int | None = None, rule: str = DEFAULT_RULE, plus: int = 2, take_away: int = 1
    ) -> None:
        super().__init__(size, rule)
        self.plus = plus
        self.take_away = take_away

    def _search(self, values: Floats, size: int) -> list[int]:
        _require_count("take_away", self.take_away, least=0)
        _require_count("plus", self.plus, least=self.take_away + 1)
        return searches.plus_l_take_away_r(EntropyCost(values), size, self.plus, self.take_away).chosen


class SVDSelector(_SizedSelector):
    """The `size` columns that are most independent within the leading principal components."""

    def _search(self, values: Floats, size: int) -> list[int]:
        return searches.svd_pivots(values, size)


class RoughSetSelector(_Selector):
    """A reduct: columns that, cut into `bins`, decide y as well as all do. A continuous y is cut too."""

    def __init__(self, bins: int = DEFAULT_BINS) -> None:
        self.bins = bins

    def fit(self, X: ArrayLike, y: ArrayLike) -> "RoughSetSelector":
        _require_count("bins", self.bins, least=2)
        values, decisions = validate_data(self, X, y, dtype=np.float64)
        if type_of_target(decisions) == "continuous":
            column = decisions[:, np.newaxis]
            decisions = discretise(column, equal_frequency_cuts(column, self.bins))[:, 0]
        self.cuts_ = equal_frequency_cuts(values, self.bins)
        conditions = discretise(values, self.cuts_)
        self.selected_ = quick_reduct(conditions, decisions)
        self.core_ = core(conditions, decisions)
        self.dependency_ = dependency(conditions, decisions, self.selected_)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _require_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")

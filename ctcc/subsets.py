"""Column selection as scikit-learn transformers, for use in other programs. See docs/metrics.md."""

from ctcc.learning.subsets.selectors import (
    BackwardSelector,
    ForwardSelector,
    PlusLTakeAwayRSelector,
    RoughSetSelector,
    SVDSelector,
)

__all__ = ["BackwardSelector", "ForwardSelector", "PlusLTakeAwayRSelector", "RoughSetSelector", "SVDSelector"]

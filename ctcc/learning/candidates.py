"""The designs that cross-validation chooses among. To try one, add a row and run `ctcc-train --evaluate`."""

from dataclasses import dataclass, fields
from typing import Literal

Method = Literal["forest", "boosting", "nearest_neighbour"]
Subset = Literal["all", "patterns", "sfs", "sbs", "lr", "svd", "rough-set"]


@dataclass(frozen=True)
class Candidate:
    """A model holds trees × leaves nodes, and every row costs training time."""

    method: Method
    subset: Subset = "all"
    trees: int = 32
    leaves: int = 16
    leaf_weight: float = 2.0  # the least, in shipped programs
    feature_share: float = 0.4  # tried at each split
    # The share of a program's mean gain that splits ignore: a choice turns on how the entries differ.
    contrast: float = 0.7
    rate: float = 0.1  # of boosting
    trust: float = 1.0  # below 1, predictions stay nearer to each entry's mean

    @property
    def is_exportable(self) -> bool:
        return self.method != "nearest_neighbour"

    @property
    def name(self) -> str:
        changed = [each.name for each in fields(self)[2:] if getattr(self, each.name) != each.default]
        details = [f"{name.replace('_', ' ')} {getattr(self, name)}" for name in changed]
        return ", ".join([self.method.replace("_", " "), *details])


# The first of each method is its default, which another must beat by more than two standard errors.
CANDIDATES = (
    # A hundred noisy programs bear only a few splits, so the default is told where to look.
    Candidate("forest", "patterns", leaves=4, leaf_weight=3.0, feature_share=1.0, contrast=0.9),
    Candidate("forest"),
    Candidate("forest", leaves=8, leaf_weight=4.0, trust=0.5),
    Candidate("forest", "sfs"),
    Candidate("forest", "sbs"),
    Candidate("forest", "lr"),
    Candidate("forest", "svd"),
    Candidate("forest", "rough-set"),
    Candidate("boosting", leaves=4, feature_share=0.2),
    Candidate("boosting", leaves=8, feature_share=0.1, rate=0.06),
    Candidate("nearest_neighbour"),
    Candidate("nearest_neighbour", "patterns"),
    Candidate("nearest_neighbour", "sfs"),
    Candidate("nearest_neighbour", "svd"),
    Candidate("nearest_neighbour", "rough-set"),
)

"""Distribution-free confidence intervals."""

import math
from collections.abc import Sequence

FEWEST_FOR_95 = 6  # with fewer values, even their whole range covers the median less than 95% of the time


def median_interval(values: Sequence[float], confidence: float = 0.95) -> tuple[float, float] | None:
    """The sign test's interval for the median; None if there are too few values for that confidence."""
    count = len(values)
    tail, outside = 0, 0
    while (tail := tail + math.comb(count, outside)) / 2**count <= (1 - confidence) / 2:
        outside += 1
    if not outside:
        return None
    ordered = sorted(values)
    return ordered[outside - 1], ordered[-outside]

"""Putting columns on one scale, and finding those that add nothing."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Of a column's range: far above the rounding of a division, far below any difference that was measured.
_SAME = 1e-9


def unit_range(values: Floats) -> Floats:
    """Each column moved and stretched to run from 0 to 1. A constant one becomes 0."""
    halves = values / 2  # The range of very large values could overflow.
    spans = np.ptp(halves, axis=0)
    scaled: Floats = (halves - halves.min(axis=0)) / np.where(spans > 0, spans, 1)
    return scaled


def redundant_columns(values: Floats) -> dict[int, int | None]:
    """Constant columns, and those that are an earlier one in another unit, each with that earlier one."""
    scaled = unit_range(values)
    redundant: dict[int, int | None] = dict.fromkeys(np.flatnonzero(~scaled.any(axis=0)).tolist())
    varying = [index for index in range(scaled.shape[1]) if index not in redundant]
    alike = np.tril(np.abs(correlations(scaled[:, varying])) > 1 - _SAME, -1)
    for later, earlier in np.array(varying, dtype=np.intp)[np.argwhere(alike)].tolist():
        if later in redundant or earlier in redundant:
            continue
        # One outlier can make columns correlate perfectly that differ in every other row.
        copies = (scaled[:, earlier], 1 - scaled[:, earlier])
        if any(np.abs(scaled[:, later] - copy).max() < _SAME for copy in copies):
            redundant[later] = earlier
    return redundant


def correlations(values: Floats) -> Floats:
    """The correlation matrix of columns that all vary."""
    standard = unit_range(values)
    standard -= standard.mean(axis=0)
    standard /= np.linalg.norm(standard, axis=0)
    return standard.T @ standard

"""What the correlation of columns says: which add nothing, and how many a table needs."""

import numpy as np

from ctcc.learning.cross_validation import Floats

# Of a column's range: far above the rounding of a division, far below any difference that was measured.
_SAME = 1e-9
ENOUGH_VARIANCE = 0.9
KAISER_LIMIT = 1.0
JOLLIFFE_LIMIT = 0.7
DEFAULT_RULE = "cumulative"
# An eigenvalue that lies on a limit must not cross it by rounding.
_ROUNDING = 1e-9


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


def spectrum(values: Floats) -> Floats:
    """The eigenvalues, largest first."""
    eigenvalues: Floats = np.maximum(np.linalg.eigvalsh(correlations(values))[::-1], 0)
    return eigenvalues


def estimate_dimension(eigenvalues: Floats) -> dict[str, int]:
    """Each rule's answer, which is at least 1."""
    explained = np.cumsum(eigenvalues) / eigenvalues.sum()
    below_line = np.linspace(eigenvalues[0], eigenvalues[-1], len(eigenvalues)) - eigenvalues
    estimates = {
        "cumulative": np.argmax(explained >= ENOUGH_VARIANCE - _ROUNDING) + 1,
        "kaiser": np.sum(eigenvalues > KAISER_LIMIT + _ROUNDING),
        "jolliffe": np.sum(eigenvalues > JOLLIFFE_LIMIT + _ROUNDING),
        # The elbow's index, from 0, is the number of components before it.
        "scree": np.argmax(below_line >= below_line.max() - _ROUNDING),
    }
    return {rule: max(1, int(size)) for rule, size in estimates.items()}

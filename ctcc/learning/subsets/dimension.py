"""How many columns a table needs, judged from the eigenvalues of its correlation matrix."""

import numpy as np

from ctcc.learning.subsets.scaling import Floats, correlations

ENOUGH_VARIANCE = 0.9
KAISER_LIMIT = 1.0
JOLLIFFE_LIMIT = 0.7
DEFAULT_RULE = "cumulative"
# An eigenvalue that lies on a limit must not cross it by rounding.
_ROUNDING = 1e-9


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

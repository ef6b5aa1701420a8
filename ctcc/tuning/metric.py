"""The figure that a program reports about itself."""

import math
import re

from ctcc.tuning.fields import NUMBER, resolution
from ctcc.tuning.processes import Finished

_NUMBER = re.compile(rf"(?<![a-z]){NUMBER}", re.IGNORECASE)


def read_metric(pattern: re.Pattern[str], finished: Finished) -> float | None:
    """The number in the last match (its first group, if it has one), from stdout or else stderr."""
    for stream in (finished.stdout, finished.stderr):
        matches = list(pattern.finditer(stream.decode(errors="replace")))
        if matches:
            text = matches[-1][1 if pattern.groups else 0] or ""
            number = _NUMBER.search(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
            if not number or not 0 <= float(number[0]) < math.inf:
                return None
            # A printed zero only says that the figure is below the last digit.
            return float(number[0]) or resolution(number[0]) / 2 or None
    return None

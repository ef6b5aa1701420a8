"""Numbers as people and spreadsheets write them, with either decimal mark."""

import math
import re

DECIMAL_MARKS = (".", ",")
_GROUPING = " '_\u00a0\u202f\u2019"
_NO_VALUE = re.compile(
    r"|[-+]?(nan|inf|infinity)|n/?a|n\.a\.|null|[-?.\u2013\u2014]+|#.*|<not (counted|supported)>",
    re.IGNORECASE,
)


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)"
    return re.compile(rf"[-+\u2212]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?(\s?%)?")


_STYLES = {
    mark: (
        _pattern(mark, other),
        str.maketrans({mark: ".", "\u2212": "-", **dict.fromkeys(f"{other}{_GROUPING}%")}),
    )
    for mark, other in (DECIMAL_MARKS, DECIMAL_MARKS[::-1])
}


def parse_number(cell: str, mark: str) -> float:
    """NaN if it is not a finite number."""
    pattern, plain = _STYLES[mark]
    number = float(cell.translate(plain)) if pattern.fullmatch(cell) else math.nan
    return number if math.isfinite(number) else math.nan


def marks_that_fit(cell: str) -> list[str]:
    return [mark for mark, (pattern, _) in _STYLES.items() if pattern.fullmatch(cell)]


def is_number(cell: str) -> bool:
    return bool(marks_that_fit(cell))


def means_no_value(cell: str) -> bool:
    return _NO_VALUE.fullmatch(cell) is not None

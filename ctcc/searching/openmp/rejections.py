"""Says why OpenMP settings changed a program's output, and what the user can do about it."""

import math
import re
from typing import TypeVar

from ctcc.searching.summary import Candidate, LaunchSummary, ProgramSummary
from ctcc.tuning.results import Observer

_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_MOST_ROUNDING = 1e-2
Explained = TypeVar("Explained", ProgramSummary, LaunchSummary)


def with_rejections_explained(summary: Explained, observer: Observer) -> Explained:
    notes = _explanations(summary["candidates"])
    for note in notes:
        observer.note(note)
    summary["notes"] += notes
    return summary


def _explanations(candidates: list[Candidate]) -> list[str]:
    wrong = [
        each
        for each in candidates
        if each["outcome"] == "wrong-output"
        and re.search(" differs| where the baseline has ", each["detail"])
        and {"omp_threads", "omp_schedule"} & each["settings"].keys()
        # A flag that goes wrong alone is no doing of the threads.
        and not _fails_without_openmp(each, candidates)
    ]
    if not wrong:
        return []
    opening = f"Another thread count or schedule changed the output, and was rejected: {wrong[0]['detail']}."
    gaps = [gap for each in wrong if (gap := _rounding_gap(each["detail"]))]
    if gaps:
        return [
            f"{opening} A floating-point reduction adds up each thread's part, so its rounding depends on "
            f"how the loop is split. If that is acceptable, give --tolerance 1e{_exponent_above(max(gaps))}."
        ]
    return [
        f"{opening} If that text only reports the threads, leave it out with --ignore REGEX. A sum that "
        "rounds differently needs --tolerance, or --check CMD for binary output. Otherwise suspect a race."
    ]


def _fails_without_openmp(candidate: Candidate, candidates: list[Candidate]) -> bool:
    return any(
        each["detail"] == candidate["detail"]
        and not any(name.startswith("omp_") for name in each["settings"])
        for each in candidates
    )


def _rounding_gap(detail: str) -> float | None:
    """The largest relative difference between the two quoted lines, if rounding could have made it."""
    actual, _, expected = detail.partition(" has ")[2].partition(" where the baseline has ")
    pairs = [
        pair for pair in zip(*map(_NUMBER.findall, (actual, expected)), strict=False) if pair[0] != pair[1]
    ]
    fractions = [(float(one), float(other)) for one, other in pairs if "." in one + other]
    gaps = [abs(one - other) / max(abs(one), abs(other)) for one, other in fractions if one != other]
    # A timing on the same line differs too, by far more.
    return max((gap for gap in gaps if gap < _MOST_ROUNDING), default=None)


def _exponent_above(gap: float) -> int:
    """With room for another split to round a little worse."""
    return min(-2, math.ceil(math.log10(gap)) + 1)

"""Chooses the portfolio's general entries: the few candidates that together cover the most gain.

`python -m benchmarks.campaign.choosing` prints them, for ctcc/toolchains/portfolio.py.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

import numpy as np
from numpy.typing import NDArray

from benchmarks.campaign.candidates import CANDIDATES
from ctcc.store.exchange import shipped_records
from ctcc.store.record import Record
from ctcc.toolchains.knobs import Settings, without
from ctcc.toolchains.retired import stand_in

_LEAST_GAIN = 0.005


def choose_entries(records: Iterable[Record], family: str) -> list[tuple[Settings, float]]:
    """In the order of choice, each with the speed-up over -O2 that the entries so far can reach."""
    halves = _halves(records, family)
    chosen: list[int] = []
    reached = [0.0]
    while rest := [entry for entry in range(halves.shape[2]) if entry not in chosen]:
        best = max(rest, key=lambda entry: _coverage(halves[:, :, [*chosen, entry]]))
        coverage = _coverage(halves[:, :, [*chosen, best]])
        if coverage < reached[-1] + _LEAST_GAIN:
            break
        chosen.append(best)
        reached.append(coverage)
    # Many builds cannot be jammed, so the best candidate without that is always kept.
    universal = [n for n, entry in enumerate(CANDIDATES[family]) if "jam_lanes" not in entry]
    if (best := max(universal, key=lambda entry: halves[:, :, entry].mean())) not in chosen:
        chosen.append(best)
        reached.append(_coverage(halves[:, :, chosen]))
    return [
        (CANDIDATES[family][entry], math.exp(gain)) for entry, gain in zip(chosen, reached[1:], strict=True)
    ]


def _coverage(halves: NDArray[np.float64]) -> float:
    """An entry is picked on one half of the runs and scored on the other, so noise adds nothing."""
    picks = halves.argmax(axis=2)[:, ::-1, None]
    return float(np.take_along_axis(halves, picks, axis=2).mean())


def _halves(records: Iterable[Record], family: str) -> NDArray[np.float64]:
    """Log gains by program, half of the runs, and candidate, for the programs that had every candidate."""
    by_experiment: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.compiler.family == family and _knobs(record) in CANDIDATES[family]:
            by_experiment[record.experiment.key()].append(record)
    programs = []
    for group in by_experiment.values():
        # A duplicate has no runs of its own, and the speed-up of the build that it repeats.
        timed = {each.speedup: each for each in group if each.timings.candidate}
        gains = {
            CANDIDATES[family].index(_knobs(each)): _gains(timed.get(each.speedup, each)) for each in group
        }
        if len(gains) == len(CANDIDATES[family]):
            programs.append([gains[entry] for entry in sorted(gains)])
    return np.array(programs).transpose(0, 2, 1)


def _knobs(record: Record) -> Settings:
    return stand_in(without(record.knobs, {"compiler"}))


def _gains(record: Record) -> tuple[float, float]:
    pairs = zip(record.timings.reference, record.timings.candidate, strict=True)
    gains = [math.log(reference / candidate) for reference, candidate in pairs]
    if len(gains) < 2:  # -O2's own code, or a failure
        return (0.0, 0.0) if record.speedup else (math.log(0.5),) * 2
    return median(gains[: len(gains) // 2]), median(gains[len(gains) // 2 :])


if __name__ == "__main__":
    for name in CANDIDATES:
        for settings, speedup in choose_entries(shipped_records(), name):
            print(f"{name:6}{speedup:.3f}  {settings}")

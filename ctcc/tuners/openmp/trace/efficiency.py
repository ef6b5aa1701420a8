"""The standard measures of a parallel run, from each thread's useful time."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any


def efficiencies(useful: Sequence[float], elapsed: float) -> dict[str, float]:
    most = max(useful, default=0)
    balance = fmean(useful) / most if most else 1.0
    synchronisation = min(1.0, most / elapsed) if elapsed else 1.0
    return {
        "load_balance": balance,
        "synchronisation_efficiency": synchronisation,
        "parallel_efficiency": balance * synchronisation,
    }


def by_socket(threads: Sequence[dict[str, Any]], elapsed: float) -> list[dict[str, Any]]:
    """`threads` have a `socket`, or None if they did no work, and their `useful` seconds."""
    useful = defaultdict(list)
    for thread in threads:
        if thread["socket"] is not None:
            useful[thread["socket"]].append(thread["useful"])
    return [
        {"socket": socket, "threads": len(times), "mean_useful": fmean(times), **efficiencies(times, elapsed)}
        for socket, times in sorted(useful.items())
    ]

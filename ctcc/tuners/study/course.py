"""Takes a study through its programs, from wherever it last stopped."""

import os
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import msgspec

from ctcc import __version__, cache
from ctcc.driver.target import this_machine
from ctcc.searching.openmp.space import users_variables
from ctcc.tuners.kernel_runs import Case
from ctcc.tuners.kernels import THREADED
from ctcc.tuners.study.request import Method
from ctcc.tuners.study.results import VERSION, Ceilings, Measured, StudyRow, Unfinished
from ctcc.tuners.study.roofline import measure_ceilings, roofline
from ctcc.tuners.study.timing import measure_case

_SETTINGS = ("CTCC_CC", "CTCC_CXX", "CTCC_TARGET", "CTCC_MATH", "CTCC_FROZEN", "CTCC_DISABLE")


class Study:
    def __init__(self, cases: list[Case], method: Method, fresh: bool) -> None:
        self._cases, self._method = cases, method
        setting = __version__, this_machine().key(), users_variables(), list(map(os.environ.get, _SETTINGS))
        self._unfinished = Unfinished(cache.digest(repr((cases, method, setting))))
        self.measured = Measured() if fresh else self._unfinished.load()
        self._ceilings: list[Ceilings] = []
        self._interrupted = False

    def remaining(self) -> list[Case]:
        done = {(row.kernel, row.variant, row.precision) for row in self.measured.rows}
        return [case for case in self._cases if (case.kernel.name, case.variant, case.precision) not in done]

    def go_on(self, seconds: float | None, with_roofline: bool, show: Callable[[StudyRow], None]) -> None:
        """Starts no program after `seconds`. A finished study is forgotten, so that the next one is new."""
        started = time.monotonic()
        try:
            for case in self.remaining():
                rows = measure_case(case, self._method)
                self.measured.rows += rows
                self._unfinished.save(self.measured)
                for row in rows:
                    show(row)
                if seconds and time.monotonic() - started > seconds and self.remaining():
                    return
            if with_roofline:
                self._measure_ceilings()
            self._unfinished.discard()
        except KeyboardInterrupt:
            self._interrupted = True

    def _measure_ceilings(self) -> None:
        plotted = {
            (row.precision, row.variant) for row in self.measured.rows if row.intensity and row.threads
        }
        cases = [case for case in self._cases if (case.precision, case.variant) in plotted]
        threads = self._method.threads[-1] if any(case.variant in THREADED for case in cases) else 1
        for precision in dict.fromkeys(case.precision for case in cases):
            self._ceilings.append(measure_ceilings(precision, threads))

    def summary(self, notes: list[str]) -> dict[str, Any]:
        rows = self.measured.rows
        # One for each kernel, from the first variant and precision and the fewest threads.
        leading = {row.kernel: row for row in reversed(rows)}
        results = [
            {name: getattr(row, name) for name in ("kernel", "variant", "precision", "source", "control")}
            | {"speedup": row.predicted.speedup, "interval": list(row.predicted.interval)}
            for row in reversed(leading.values())
        ]
        return {
            "version": VERSION,
            "machine": this_machine().microarchitecture,
            "method": vars(self._method),
            "speedup": _mean([row.predicted.speedup for row in leading.values()]),
            "results": results,
            "study": msgspec.to_builtins(rows),
            "means": _means(rows),
            "rooflines": [roofline(ceilings, rows) for ceilings in self._ceilings],
            "remaining": len(self.remaining()),
            "interrupted": self._interrupted,
            "notes": notes,
        }


def _mean(values: list[float]) -> float | None:
    return geometric_mean(values) if values else None


def _means(rows: list[StudyRow]) -> list[dict[str, Any]]:
    """Geometric means over the kernels."""
    groups: dict[tuple[str, str, int | None], list[StudyRow]] = {}
    for row in rows:
        groups.setdefault((row.variant, row.precision, row.threads), []).append(row)
    return [
        dict(zip(("variant", "precision", "threads"), key, strict=True))
        | {
            "kernels": len(group),
            "predicted": _mean([row.predicted.speedup for row in group]),
            "explored": _mean([row.explored.speedup for row in group if row.explored]),
            "scaling": _mean([row.scaling.speedup for row in group if row.scaling]),
            "control": _mean([row.control for row in group]),
        }
        for key, group in groups.items()
    ]

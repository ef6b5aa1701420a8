"""Reads what recorder.c leaves: one file of a fixed size for each thread."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# In the order of recorder.c.
STATES = ("idle", "serial", "work", "task", "barrier", "taskwait", "lock", "fork and join")
USEFUL = ("serial", "work", "task")
SIZES = {
    "STATES": len(STATES),
    "BINS": 1024,
    "SPANS": 50_000,
    "REGIONS": 252,
    "CPUS": 4096,
    "PATH_BYTES": 512,
}

_WORDS = ("origin", "state", "since", "released", "stands_in", "tasks", "span_count", "bin_width")
_REGION = [
    *((name, "i8") for name in ("address", "useful", "calls", "elapsed", "offset")),
    ("file", f"S{SIZES['PATH_BYTES']}"),
]
_RECORD = np.dtype(
    [
        *((name, "i8") for name in _WORDS),
        ("totals", "i8", len(STATES)),
        ("useful_on_cpu", "i8", SIZES["CPUS"]),
        ("bins", "i8", (SIZES["BINS"], len(STATES))),
        ("regions", _REGION, SIZES["REGIONS"]),
        ("spans", [("end", "i8"), ("state", "u4"), ("region", "u4")], SIZES["SPANS"]),
    ]
)

Span = tuple[int, int, str, int]  # start, end, state, and the address of its region or 0


@dataclass(frozen=True)
class Region:
    """One thread's part in a parallel region. Only the thread that opened it has calls, and its place."""

    useful: int
    calls: int
    elapsed: int
    file: str
    offset: int


class Thread:
    """Times are nanoseconds from the start of the process, and `end` is when the process was last seen."""

    def __init__(self, number: int, record: np.void, end: int) -> None:
        self.number, self._record, self._end = number, record, end
        since, state = int(record["since"]), STATES[record["state"]]
        released = max(since, int(record["released"])) if record["released"] and state == "barrier" else end
        # What the thread was doing at the end is not booked yet.
        self._last: list[Span] = [(since, released, state, 0), (released, end, "idle", 0)]
        self.tasks = int(record["tasks"])
        self.cpu = int(record["useful_on_cpu"].argmax()) if record["useful_on_cpu"].any() else None
        self.regions = {
            address: Region(useful, calls, elapsed, os.fsdecode(file), offset)
            for address, useful, calls, elapsed, offset, file in record["regions"].tolist()
            if address
        }
        self.totals: dict[str, int] = dict(zip(STATES, record["totals"].tolist(), strict=True))
        for start, stop, name, _ in self._last:
            self.totals[name] += stop - start
        self.useful = sum(self.totals[name] for name in USEFUL)

    def spans(self, most: int) -> list[Span]:
        """From the start, as far as they were kept."""
        record, count = self._record, int(self._record["span_count"])
        kept = record["spans"][: min(count, most)].tolist()
        addresses = record["regions"]["address"].tolist()
        starts = [0, *(end for end, _, _ in kept)]
        spans = [
            (start, end, STATES[state], addresses[region])
            for start, (end, state, region) in zip(starts, kept, strict=False)
        ]
        return [span for span in spans + (self._last if len(kept) == count else []) if span[0] < span[1]]

    def shares(self, columns: int) -> dict[str, NDArray[np.float64]]:
        """For each state, its share of each of so many equal parts of the whole run."""
        record, edges = self._record, np.linspace(0, self._end, columns + 1)
        booked_by = np.minimum(np.arange(SIZES["BINS"] + 1) * record["bin_width"], record["since"])
        shares = {}
        for name, bins in zip(STATES, record["bins"].T, strict=True):
            spent = np.interp(edges, booked_by, [0, *bins.cumsum()])
            for start, stop, state, _ in self._last:
                spent += np.clip(edges - start, 0, stop - start) * (state == name)
            shares[name] = np.diff(spent) * columns / self._end
        return shares


@dataclass(frozen=True)
class Process:
    pid: int
    elapsed: int
    stood_in: bool  # LLVM's runtime, for libgomp
    threads: list[Thread]

    @property
    def useful(self) -> int:
        return sum(thread.useful for thread in self.threads)

    @property
    def is_parallel(self) -> bool:
        """A child that was forked only to run another program has a record too."""
        return any(thread.regions for thread in self.threads)


def read_busiest_process(folder: Path, ended_at: int | None) -> tuple[Process | None, int]:
    """The one with the most useful time, and how many had parallel regions.

    `ended_at` is when the command ended, on the monotonic clock, if it may not have shut its runtime down.
    """
    files = defaultdict(list)
    for path in folder.iterdir():
        if path.stat().st_size == _RECORD.itemsize:
            files[path.stem].append(path)
    busiest, count = None, 0
    for paths in files.values():
        if process := _read_process(paths, ended_at):
            count += process.is_parallel
            busiest = max(process, busiest or process, key=lambda each: (each.is_parallel, each.useful))
    return busiest, count


def _read_process(paths: list[Path], ended_at: int | None) -> Process | None:
    records = {int(path.suffix[1:]): np.fromfile(path, _RECORD)[0] for path in paths}
    records = {number: record for number, record in sorted(records.items()) if record["bin_width"]}
    if 0 not in records:
        return None
    first = records[0]
    end = max(int(record["since"]) for record in records.values())
    if ended_at and STATES[first["state"]] != "idle":
        end = max(end, ended_at - int(first["origin"]))
    threads = [Thread(number, record, end) for number, record in records.items()]
    return (
        Process(int(paths[0].name.partition("-")[0]), end, bool(first["stands_in"]), threads) if end else None
    )

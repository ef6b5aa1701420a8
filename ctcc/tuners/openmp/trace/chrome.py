"""A recording in the JSON of Chrome's Trace Event Format, which Perfetto opens."""

import json
from collections.abc import Iterator
from typing import Any

from ctcc.tuners.openmp.trace.records import USEFUL, Process, Thread

_MOST_SPANS = 300_000
_SAMPLES = 500


def chrome_trace(process: Process, title: str, names: dict[int, str]) -> tuple[bytes, list[str]]:
    """The file's content, and a note if it has single spans for only the start of the run."""
    events: list[dict[str, Any]] = [{"ph": "M", "name": "process_name", "args": {"name": title}}]
    whole_until = process.elapsed
    for thread in process.threads:
        spans, track = thread.spans(_MOST_SPANS // len(process.threads)), process.pid + thread.number
        whole_until = min(whole_until, spans[-1][1])
        events.append(
            {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": f"thread {thread.number}"}}
        )
        events += [
            {
                "ph": "X",
                "name": state,
                "tid": track,
                "ts": _microseconds(start),
                "dur": _microseconds(end - start),
            }
            | {"cat": "useful" if state in USEFUL else "waiting"}
            | ({"args": {"region": names[address]}} if address in names else {})
            for start, end, state, address in spans
            if state != "idle"
        ]
        events += _useful_share(thread, process.elapsed)
    owner = {"pid": process.pid, "tid": process.pid}
    content = json.dumps({"traceEvents": [owner | event for event in events]}, separators=(",", ":")).encode()
    if whole_until == process.elapsed:
        return content, []
    return content, [
        f"The trace file has single spans for the first {whole_until / 1e9:.3g} s. "
        "Its counters, the figures and the timeline cover the whole run."
    ]


def _useful_share(thread: Thread, elapsed: int) -> Iterator[dict[str, Any]]:
    shares = thread.shares(_SAMPLES)
    for sample in range(_SAMPLES):
        yield {
            "ph": "C",
            "name": f"thread {thread.number}",
            "ts": _microseconds(elapsed * sample // _SAMPLES),
            "args": {"useful %": round(100 * sum(float(shares[state][sample]) for state in USEFUL), 1)},
        }


def _microseconds(nanoseconds: int) -> float:
    return nanoseconds / 1000

"""A recording as plain data, for `--json` and reports, and in Chrome's Trace Event Format for Perfetto."""

import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from ctcc.searching.openmp.host import Host
from ctcc.tuners.openmp.trace.recording import Recording
from ctcc.tuners.openmp.trace.records import STATES, USEFUL, Process, Thread

VERSION = 1
_COLUMNS = 400
_NANOSECONDS = 1e9
# What a compiler adds to a function's name for the body of a region within it.
_OUTLINED = re.compile(r"(?<=\w)\._?omp_.*")

_MOST_SPANS = 300_000
_SAMPLES = 500


def summarise_trace(recording: Recording, names: dict[int, str], host: Host) -> dict[str, Any]:
    """`names` are those of the regions. Times are seconds."""
    process = recording.process
    elapsed = process.elapsed / _NANOSECONDS
    threads = [_thread(thread, host) for thread in process.threads]
    notes = []
    if process.stood_in:
        notes.append(
            "It ran on LLVM's runtime in place of libgomp, with libgomp's default schedule unless set."
        )
    if recording.processes > 1:
        notes.append(f"{recording.processes} processes used OpenMP. This is the busiest.")
    if status := recording.status:
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        notes.append(f"The command {ending}.")
    return {
        "version": VERSION,
        "status": recording.status,
        "elapsed": elapsed,
        **efficiencies([thread["useful"] for thread in threads], elapsed),
        "serial_share": threads[0]["seconds"]["serial"] / elapsed,
        "tasks": sum(thread.tasks for thread in process.threads),
        "threads": threads,
        "sockets": by_socket(threads, elapsed),
        "regions": sorted(
            (_region(process, address) | {"name": name} for address, name in names.items()),
            key=lambda region: -region["elapsed"],
        ),
        "notes": notes,
    }


def timeline(process: Process) -> list[dict[str, list[float]]]:
    """For each thread and state, its share of each equal part of the run."""
    return [
        {state: shares.round(3).tolist() for state, shares in thread.shares(_COLUMNS).items()}
        for thread in process.threads
    ]


def name_regions(process: Process) -> dict[int, str]:
    """By address, those that ended at least once."""
    places: dict[str, dict[int, int]] = defaultdict(dict)
    for thread in process.threads:
        for address, region in thread.regions.items():
            if region.calls:
                places[region.file][address] = region.offset
    return {
        address: name
        for file, offsets in places.items()
        for address, name in zip(offsets, _names(file, list(offsets.values())), strict=True)
    }


def _names(file: str, offsets: list[int]) -> list[str]:
    """A function and a line, as far as the file has symbols and debug information."""
    lines = []
    if file and shutil.which("addr2line"):
        # An offset is a return address, so the call is just before it.
        command = ["addr2line", "-fsC", "-e", file, *(hex(offset - 1) for offset in offsets)]
        lines = os.fsdecode(subprocess.run(command, capture_output=True).stdout).splitlines()
    if len(lines) != 2 * len(offsets):
        lines = ["?"] * 2 * len(offsets)
    places, names = [line.partition(" (")[0] for line in lines[1::2]], []
    for offset, function, place in zip(offsets, lines[::2], places, strict=True):
        # gcc can give the calls of several regions the line of one of them.
        if "?" in place or places.count(place) > 1:
            place = f"{os.path.basename(file)}+{offset:#x}"
        names.append(place if "?" in function else f"{_OUTLINED.sub('', function)} at {place}")
    return names


def _thread(thread: Thread, host: Host) -> dict[str, Any]:
    return {
        "number": thread.number,
        "cpu": thread.cpu,
        "socket": None if thread.cpu is None else host.sockets.get(thread.cpu),
        "useful": thread.useful / _NANOSECONDS,
        "seconds": {state: thread.totals[state] / _NANOSECONDS for state in STATES},
    }


def _region(process: Process, address: int) -> dict[str, Any]:
    parts = [thread.regions[address] for thread in process.threads if address in thread.regions]
    # Nested regions are opened by several threads at once.
    elapsed = max(part.elapsed for part in parts)
    return {
        "calls": sum(part.calls for part in parts),
        "threads": len(parts),
        "elapsed": elapsed / _NANOSECONDS,
        **efficiencies([part.useful for part in parts], elapsed),
    }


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

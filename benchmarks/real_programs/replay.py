"""Recorded compiles run again, to see what ctcc adds to the compiler's own time."""

import random
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from benchmarks.real_programs.recording import Compile
from benchmarks.real_programs.timing import Bench, rotated, run, seconds_of
from benchmarks.real_programs.workspace import CTCC_FOR, print_table
from ctcc.atomic import write_atomically

CONTENDERS = ("gcc again", "ctcc cold", "ctcc warm", "ccache cold")
_RESAMPLES = 1000

Timings = dict[str, float]  # Seconds for one compile, by contender, and for "gcc".


class _Saved(msgspec.Struct):
    version: Literal[1] = 1
    timings: dict[str, Timings] = {}


class Sample(msgspec.Struct):
    population: int
    timings: list[Timings]

    def total(self, contender: str) -> float:
        return sum(timing[contender] for timing in self.timings)

    def resampled(self, rng: random.Random) -> "Sample":
        return Sample(self.population, rng.choices(self.timings, k=len(self.timings)))


def replay(
    compiles: dict[str, list[Compile]], seconds: float, saved_at: Path, bench: Bench
) -> dict[str, Sample]:
    """Time each program's compiles in a seeded random order, sharing `seconds` evenly among the programs.

    Every program gets at least one. A compile is never skipped or cut short for being long, as that would
    favour small files.
    """
    saved = msgspec.json.decode(saved_at.read_bytes(), type=_Saved) if saved_at.exists() else _Saved()
    if saved.timings:
        print(f"Resuming from {len(saved.timings)} saved compiles; --redo drops them.", file=sys.stderr)
    waiting = {name: random.Random(name).sample(found, len(found)) for name, found in compiles.items()}
    samples = {name: Sample(len(found), []) for name, found in compiles.items()}
    spent = dict.fromkeys(compiles, 0.0)
    while unfinished := [name for name in waiting if waiting[name]]:
        program = min(unfinished, key=spent.__getitem__)
        if spent[program] and sum(spent.values()) >= seconds:
            break
        command = waiting[program].pop()
        if repr(command) not in saved.timings:
            saved.timings[repr(command)] = _time_compile(command, len(saved.timings), bench)
            write_atomically(saved_at, msgspec.json.encode(saved))
        samples[program].timings.append(saved.timings[repr(command)])
        spent[program] += sum(saved.timings[repr(command)].values())
    return samples


def _time_compile(command: Compile, turn: int, bench: Bench) -> Timings:
    ctcc, arguments = CTCC_FOR[command.compiler], command.arguments_writing_to(bench.scratch)
    # This also brings the source and its headers into the page cache, for every contender alike.
    explanation = run([ctcc, "--explain", "--json", *arguments], command.folder, bench.cold_environment())
    final = msgspec.json.decode(explanation)["command"]
    commands = {
        "gcc": final,
        "gcc again": final,
        "ctcc": [ctcc, *arguments],
        "ccache cold": ["ccache", *final],
    }
    variables = bench.cold_environment()
    timings: Timings = {}
    for name in rotated(("gcc", "ctcc", "gcc again", "ctcc", "ccache cold"), turn):
        label = name if name != "ctcc" else "ctcc warm" if "ctcc cold" in timings else "ctcc cold"
        timings[label] = seconds_of(commands[name], command.folder, variables)
    return timings


def print_ratios(samples: dict[str, Sample]) -> None:
    rows = [_row(program, [sample], _ratio_of_totals) for program, sample in samples.items()]
    for label, ratio in (
        ("**all: ratio of totals**", _ratio_of_totals),
        ("**all: scaled to whole builds**", _ratio_of_whole_builds),
        ("**all: geometric mean**", _geometric_mean),
    ):
        rows.append(_row(label, list(samples.values()), ratio))
    print_table(("Program", "Compiles", "gcc, s", *CONTENDERS), rows)


def _row(label: str, samples: list[Sample], ratio: Callable[[Sequence[Sample], str], float]) -> list[str]:
    count = sum(len(sample.timings) for sample in samples)
    rng = random.Random(0)
    # Programs are resampled as well as compiles, because a program with one compile shows no spread itself.
    draws = [[one.resampled(rng) for one in rng.choices(samples, k=len(samples))] for _ in range(_RESAMPLES)]
    cells = []
    for contender in CONTENDERS:
        low, *_, high = statistics.quantiles((ratio(draw, contender) for draw in draws), n=40)
        cells.append(f"{ratio(samples, contender):.3f}" + (f" ({low:.2f}–{high:.2f})" if count > 1 else ""))
    population = sum(sample.population for sample in samples)
    return [label, f"{count} of {population}", f"{sum(one.total('gcc') for one in samples):.1f}", *cells]


def _ratio_of_totals(samples: Sequence[Sample], contender: str) -> float:
    return sum(one.total(contender) for one in samples) / sum(one.total("gcc") for one in samples)


def _ratio_of_whole_builds(samples: Sequence[Sample], contender: str) -> float:
    def estimate(name: str) -> float:
        return sum(one.total(name) * one.population / len(one.timings) for one in samples)

    return estimate(contender) / estimate("gcc")


def _geometric_mean(samples: Sequence[Sample], contender: str) -> float:
    return statistics.geometric_mean(_ratio_of_totals([one], contender) for one in samples)

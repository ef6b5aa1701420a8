"""What the MPI benchmarks share: their options, and work that resumes where the last call stopped."""

import argparse
import os
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.sampling import MEGABYTES, Sampler, Suite
from ctcc.tuning.processes import Processes
from ctcc.tuning.results import Comparison

UNFINISHED_STATUS = 75

_Item = TypeVar("_Item")


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work", type=Path, required=True, help="a folder for this benchmark and library")
    parser.add_argument("--launcher", type=shlex.split, default="mpirun -n 2")
    parser.add_argument("--mpicc", default="mpicc")
    parser.add_argument(
        "--seconds", type=float, default=1e9, help=f"then stop, with status {UNFINISHED_STATUS}"
    )
    return parser


class Session:
    def __init__(self, arguments: argparse.Namespace, sampler: Sampler) -> None:
        self.sampler, self.folder = sampler, arguments.work.resolve()
        self._deadline = time.monotonic() + arguments.seconds

    def series(
        self, name: str, kind: type[_Item], count: int, measure: Callable[[int], _Item]
    ) -> list[_Item]:
        """`count` items, each kept as soon as it is measured."""
        path = self.folder / f"{name}.jsonl"
        lines = path.read_bytes().splitlines() if path.exists() else []
        items = [msgspec.json.decode(line, type=kind) for line in lines]
        while len(items) < count:
            if time.monotonic() > self._deadline:
                raise SystemExit(UNFINISHED_STATUS)
            items.append(measure(len(items)))
            with path.open("ab") as file:
                file.write(msgspec.json.encode(items[-1]) + b"\n")
        return items


@contextmanager
def session(
    arguments: argparse.Namespace, programs: Sequence[str], megabytes: int = MEGABYTES
) -> Iterator[Session]:
    # Open MPI chooses this layer on one node anyway, after 0.2 s spent looking for fabrics.
    os.environ.update(OMPI_MCA_pml="ob1")
    arguments.work.mkdir(parents=True, exist_ok=True)
    suite = Suite(arguments.work.resolve(), megabytes)
    with Processes() as processes:
        if not all((suite.folder / f"{program}.so").exists() for program in programs):
            suite.build(arguments.mpicc, programs, processes)
        yield Session(arguments, Sampler(MpiJob(arguments.launcher), suite, processes))


def shown(comparison: Comparison, digits: int = 2) -> str:
    low, high = comparison.interval
    return f"{comparison.speedup:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"

"""The bundled MPI programs, and the suite that runs many of them in one launch."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ctcc.errors import CtccError
from ctcc.locations import shipped_folder
from ctcc.tuning.processes import Launch, Processes

_RESULT = re.compile(rb"checksum (\w+)\n.*?time ([\d.]+) s")
_SECONDS_TO_BUILD = 300


class Case(NamedTuple):
    program: str
    message_bytes: int


def _folder() -> Path:
    return Path(shipped_folder("kernels"), "mpi")


def source_of(program: str) -> Path:
    return _folder() / "programs" / f"{program}.c"


def held_out_programs() -> list[str]:
    return re.sub("#.*", "", (_folder() / "held-out.txt").read_text()).split()


def training_programs() -> list[str]:
    return sorted({path.stem for path in _folder().glob("programs/*.c")} - set(held_out_programs()))


@dataclass(frozen=True)
class Suite:
    """A launch takes far longer than a case, so one launch runs them all."""

    folder: Path
    megabytes: int  # of work in each case

    def build(self, compiler: str, programs: Iterable[str], processes: Processes) -> None:
        commands: list[tuple[str, ...]] = [
            ("-fPIC", str(_folder() / "suite.c"), "-o", str(self.folder / "suite"), "-ldl")
        ]
        commands += [
            ("-fPIC", "-shared", str(source_of(name)), "-o", str(self.folder / f"{name}.so"), "-lm")
            for name in programs
        ]
        for arguments in commands:
            finished = processes.run(Launch((compiler, "-O3", *arguments)), _SECONDS_TO_BUILD)
            if not finished.succeeded:
                raise CtccError(
                    f"{compiler} {finished.ending}. Name your MPI's C compiler with --mpicc.\n"
                    + finished.error_tail()
                )

    def words(self, cases: Sequence[Case]) -> list[str]:
        each = ((self.folder / f"{name}.so", size, self.megabytes) for name, size in cases)
        return [str(self.folder / "suite"), *(str(word) for words in each for word in words)]


def results_in(output: bytes) -> list[tuple[bytes, float]]:
    """Each case's checksum and seconds."""
    return [(checksum, max(float(seconds), 1e-6)) for checksum, seconds in _RESULT.findall(output)]

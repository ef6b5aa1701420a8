"""What a program or library file shows of its use of OpenMP."""

import re
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

# gcc calls the runtime's GOMP_ functions, and clang its __kmpc_ ones.
_CALLS = re.compile(rb"\0(?:GOMP|__kmpc)_\w")
# clang starts every loop whose schedule is not plainly static with the same call.
_RUNTIME_SCHEDULE = re.compile(rb"\0(?:GOMP_\w*runtime|__kmpc_dispatch_init)")
_HELD_RUNTIMES = {"libomp": b"KMP_BLOCKTIME\0", "libgomp": b"GOMP_SPINCOUNT\0"}
# Python's packages carry copies with names such as libgomp-a34b3233.so.1.
RUNTIME_FILE = re.compile(r"\b(libgomp|libomp|libiomp5|libnvomp)(?:-\w+)?\.so")


@dataclass(frozen=True)
class OpenMPUse:
    runtime: str
    reads_schedule: bool  # false if no loop can have schedule(runtime)


def read_use(path: Path) -> OpenMPUse | None:
    """None for a file that neither calls a runtime nor is linked statically with one."""
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            if section := elf.get_section_by_name(".dynstr"):
                names = section.data()
                if _CALLS.search(names):
                    runtime = RUNTIME_FILE.search(names.decode("latin-1"))
                    return OpenMPUse(
                        runtime[1] if runtime else "unknown", bool(_RUNTIME_SCHEDULE.search(names))
                    )
            section = elf.get_section_by_name(".rodata")
            constants = section.data() if section else b""
    except (OSError, ELFError):
        return None
    return next((OpenMPUse(name, True) for name, mark in _HELD_RUNTIMES.items() if mark in constants), None)

"""What a built program would do, apart from its symbols and debug information."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from ctcc.errors import CtccError
from ctcc.tuning.processes import Launch, Processes

_FUSED = re.compile(rb"\svfn?m(?:add|sub)")
_ERROR_READERS = re.compile(
    r"_*(errno|errno_location|perror|v?errx?|v?warn|error|error_at_line|fe\w+(except|env|round)\w*)"
)
_DISASSEMBLY_SECONDS = 300


def is_linked(path: Path) -> bool:
    """Whether it is a program or a shared library."""
    with path.open("rb") as file:
        try:
            return ELFFile(file)["e_type"] in ("ET_EXEC", "ET_DYN")
        except ELFError:
            return False


def fingerprint_and_size(program: Path) -> tuple[str, int]:
    """A digest of the code and data that are loaded, and their bytes."""
    digest, size = hashlib.sha256(), 0
    with program.open("rb") as file:
        try:
            for section in ELFFile(file).iter_sections():
                loaded = section["sh_flags"] & SH_FLAGS.SHF_ALLOC
                if loaded and section["sh_type"] not in ("SHT_NOTE", "SHT_NOBITS"):
                    digest.update(section.data())
                    size += section["sh_size"]
        except ELFError as error:
            raise CtccError("The command makes no ELF program. Give one that links a program.") from error
    return digest.hexdigest()[:32], size


def may_read_math_errors(program: Path) -> bool:
    """Whether it could tell if maths functions stopped setting errno and the floating-point flags."""
    with program.open("rb") as file:
        imports = ELFFile(file).get_section_by_name(".dynsym")
        if not isinstance(imports, SymbolTableSection):
            return True
        return any(_ERROR_READERS.fullmatch(symbol.name) for symbol in imports.iter_symbols())


class FusionCheck:
    """gcc 12 fuses complex products whatever it is told, and the workload may not reach them."""

    FAILURE = (
        "it may round differently",
        "objdump does not show it free of new fused instructions",
        ("compiler", "target"),
    )

    def __init__(self, baseline: Sequence[Path], processes: Processes) -> None:
        self._counts = [_count_fused_instructions(program, processes) for program in baseline]

    def passes(self, programs: Sequence[Path], processes: Processes) -> bool:
        counts = [_count_fused_instructions(program, processes) for program in programs]
        is_known = None not in counts + self._counts
        return is_known and sum(filter(None, counts)) == sum(filter(None, self._counts))


def _count_fused_instructions(program: Path, processes: Processes) -> int | None:
    """x86-64's multiply-adds that round once. None if the program cannot be disassembled in full."""
    listing = processes.run(
        Launch(("objdump", "-d", "--no-show-raw-insn", str(program))), _DISASSEMBLY_SECONDS
    )
    return len(_FUSED.findall(listing.stdout)) if listing.succeeded and not listing.stdout_rest else None

"""Where a run's time goes, from perf's samples of the CPU clock and the program's debugging information."""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from benchmarks.real_programs.debian import install_missing
from benchmarks.real_programs.timing import run

_SAMPLES_A_SECOND = 4999
_MAPPING = re.compile(r"PERF_RECORD_MMAP2? .*\[(0x\w+)\(\w+\) @ (\w+).*\]: r-xp (.+)")
_SAMPLE = re.compile(r"\s*([0-9a-f]+) (.+) \((.+)\)")
_SOURCE_LINE = re.compile(r"(.+):(\d+)")


class Site(NamedTuple):
    binary: Path
    offset: int  # in that file
    symbol: str


class Frame(NamedTuple):
    file: Path
    line: int


class Origin(NamedTuple):
    unit: Path | None  # the source that was given to the compiler
    frames: list[Frame]  # The innermost is first; each was inlined into the next.


def sampled_shares(command: Sequence[str], folder: Path, variables: dict[str, str]) -> dict[Site, float]:
    install_missing(["linux-perf"])
    with tempfile.TemporaryDirectory() as scratch:
        data = f"{scratch}/perf.data"
        record = ["perf", "record", "-qN", "-e", "cpu-clock", "-F", str(_SAMPLES_A_SECOND), "-o", data]
        run([*record, *command], folder, variables)
        script = ["perf", "script", "-i", data, "-F", "ip,sym,dso", "--show-mmap-events"]
        lines = run(script, folder, variables).decode().splitlines()
    loaded_at: dict[str, int] = {}
    counts = Counter[Site]()
    for line in lines:
        if mapping := _MAPPING.search(line):
            loaded_at[mapping[3]] = int(mapping[1], 16) - int(mapping[2], 16)
        elif sample := _SAMPLE.fullmatch(line):
            counts[Site(Path(sample[3]), int(sample[1], 16) - loaded_at.get(sample[3], 0), sample[2])] += 1
    total = counts.total()
    return {site: count / total for site, count in counts.items()}


def origins(binary: Path, offsets: Sequence[int]) -> dict[int, Origin]:
    with binary.open("rb") as stream:
        elf = ELFFile(stream)
        segments = list(elf.iter_segments("PT_LOAD"))
        code = next(segment for segment in segments if segment["p_flags"] & 1)
        addresses = [offset - code["p_offset"] + code["p_vaddr"] for offset in offsets]
        units = _units(elf, addresses)
    return dict(zip(offsets, map(Origin, units, _frames(binary, addresses)), strict=True))


def _units(elf: ELFFile, addresses: list[int]) -> list[Path | None]:
    dwarf = elf.get_dwarf_info()
    ranges = dwarf.get_aranges()
    places = [ranges.cu_offset_at_addr(address) if ranges else None for address in addresses]
    paths = {
        place: Path(dwarf.get_CU_at(place).get_top_DIE().get_full_path()).resolve()
        for place in set(places)
        if place is not None
    }
    return [None if place is None else paths[place] for place in places]


def _frames(binary: Path, addresses: list[int]) -> list[list[Frame]]:
    command = ["addr2line", "--addresses", "--inlines", "--exe", str(binary)]
    text = subprocess.check_output(command, input="\n".join(map(hex, addresses)), text=True)
    found = []
    for answer in re.split(r"^0x[0-9a-f]+\n", text, flags=re.MULTILINE)[1:]:
        places = filter(None, map(_SOURCE_LINE.match, answer.splitlines()))
        found.append([Frame(Path(place[1]).resolve(), int(place[2])) for place in places])
    return found

"""Counting the runs of ctcc's generated code, with no help from ctcc.

Its entry points are weak symbols. Each gets a second name, and the link sends the first to a function in
driver.c that calls the second and looks at the answer.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.nests.units import FUNCTION_NAME

_FUNCTION = re.compile(r"^([0-9a-f]+) .{7} (\.text\S*)\s+([0-9a-f]+) (?:\.hidden )?(\S+)$", re.MULTILINE)
_ENTRY = re.compile(r"ctcc_nest_[0-9a-f]+")
_USE = re.compile(rf"^([0-9a-f]+) R_\S+\s+({_ENTRY.pattern})\b", re.MULTILINE)


@dataclass(frozen=True)
class Counted:
    rewritten: set[int]  # the nests whose functions call an entry point
    preparation: list[str]  # The command, if any, that makes the object to link.
    link_arguments: list[str]


def counted(folder: Path, name: str, tools: str) -> Counted:
    listing = subprocess.check_output([f"{tools}objdump", "-tr", name], cwd=folder, text=True)
    symbols, *relocations = listing.split("RELOCATION RECORDS FOR [")
    functions = [
        (int(x, 16), section, int(size, 16), y) for x, section, size, y in _FUNCTION.findall(symbols)
    ]
    uses = [(part.partition("]")[0], int(at, 16)) for part in relocations for at, _ in _USE.findall(part)]
    rewritten = {
        int(found[1])
        for start, section, size, symbol in functions
        if (found := FUNCTION_NAME.search(symbol))
        and any(where == section and start <= at < start + size for where, at in uses)
    }
    entries = [each for each in functions if _ENTRY.fullmatch(each[3])]
    if not entries:
        return Counted(rewritten, [], [name])
    second_names, redirections = [], []
    for index, (start, section, _, symbol) in enumerate(entries):
        second_names.append(f"--add-symbol=real_{index:02o}={section}:{start},global,function")
        redirections.append(f"-Wl,--defsym={symbol}=counted_{index:02o}")
    renaming = [f"{tools}objcopy", *second_names, name, "counted.o"]
    return Counted(rewritten, renaming, ["counted.o", *redirections])

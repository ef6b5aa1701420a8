"""Reading /proc and /sys, where any file may be absent, unreadable or odd."""

import re
from pathlib import Path

from ctcc.machine.hardware import MAX_CPUS


def read_text(path: Path) -> str:
    """Empty if the file cannot be read."""
    try:
        return path.read_text("utf-8", "replace").strip()
    except OSError:
        return ""


def whole_number(text: str) -> int:
    """Zero unless the text is a plain number, with the kernel's K, M or G if any."""
    match = re.fullmatch(r"([0-9]{1,18})([KMG]?)", text)
    return int(match[1]) << {"": 0, "K": 10, "M": 20, "G": 30}[match[2]] if match else 0


def cpu_list(text: str) -> tuple[int, ...]:
    """The CPUs of a list such as "0-3,8"."""
    cpus: set[int] = set()
    for part in text.split(","):
        if match := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part):
            cpus.update(range(int(match[1]), min(int(match[2] or match[1]) + 1, MAX_CPUS)))
    return tuple(sorted(cpus))


def numbered_entries(folder: Path, prefix: str) -> list[tuple[int, Path]]:
    """Entries such as node0 and node1, in the order of their numbers."""
    try:
        names = [(re.fullmatch(prefix + "([0-9]{1,4})", entry.name), entry) for entry in folder.iterdir()]
    except OSError:
        return []
    return sorted((int(match[1]), entry) for match, entry in names if match)

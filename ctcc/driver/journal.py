"""A bounded log of recent compiles, for `ctcc status`. Losing a line harms nothing."""

from __future__ import annotations

import os

from ctcc.locations import cache_folder, make_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Plan

_NAME = "journal-v1"
_ROTATE_AT = 2**20


def record(plan: Plan, sources: list[str]) -> None:
    try:
        path = f"{cache_folder()}/{_NAME}"
        first_source = os.path.abspath(sources[0]).replace("\n", " ") if sources else ""
        make_folder(cache_folder())
        # One appending write needs no lock.
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab", buffering=0) as file:
            file.write(os.fsencode(f"{plan.source}\t{plan.reason_name or ''}\t{first_source}\n"))
            if file.tell() > _ROTATE_AT:
                os.replace(path, f"{path}.old")
    except OSError:
        pass


def entries() -> list[tuple[str, str, str]]:
    """Each compile's source of flags, its reason for passing through, and its file; oldest first."""
    lines = []
    for name in (f"{_NAME}.old", _NAME):
        try:
            with open(f"{cache_folder()}/{name}", encoding="utf-8", errors="replace") as file:
                lines += file.read().split("\n")
        except OSError:
            continue
    rows = (line.split("\t", 2) for line in lines)
    return [(row[0], row[1], row[2]) for row in rows if len(row) == 3]

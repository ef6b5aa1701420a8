"""A bounded log of recent compiles, for `ctcc status`. Losing a line harms nothing."""

from __future__ import annotations

import os

from ctcc.locations import cache_folder, make_folder
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Plan

_NAME = "journal-v1"
ROTATE_AT = 2**20


def path() -> str:
    return f"{cache_folder()}/{_NAME}"


def line(plan: Plan, sources: list[str]) -> str | None:
    """None for a call that is not logged."""
    if plan.reason_name in (Reason.DISABLED, Reason.NESTED):
        return None
    first_source = os.path.abspath(sources[0]).replace("\n", " ") if sources else ""
    return f"{plan.source}\t{plan.reason_name or ''}\t{first_source}"


def record(plan: Plan, sources: list[str]) -> None:
    try:
        if (text := line(plan, sources)) is None:
            return
        make_folder(cache_folder())
        # One appending write needs no lock.
        with open(os.open(path(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab", buffering=0) as file:
            file.write(os.fsencode(text + "\n"))
            if file.tell() > ROTATE_AT:
                os.replace(path(), f"{path()}.old")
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
    rows = (each.split("\t", 2) for each in lines)
    return [(row[0], row[1], row[2]) for row in rows if len(row) == 3]

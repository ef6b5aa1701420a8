"""The files that a decision rests on, and the header searches that a new or vanished file would change.

A search is plain data: every part of every name that was looked for, and for each folder looked in, its
stamp and which of those parts it held. A folder is listed again only if its stamp has changed, and files
of other names, such as objects, make no difference.
"""

from __future__ import annotations

import os

from ctcc import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    Search = tuple[frozenset[str], dict[str, tuple[cache.Stamp, list[str]]]]


class Watched:
    """`is_sound` turns false when the decision must not be cached."""

    def __init__(self) -> None:
        self.stamps: dict[str, cache.Stamp] = {}
        self.searches: list[Search] = []
        self.is_sound = True

    def add(self, paths: Iterable[str]) -> None:
        """Call before reading them, so that a change in between shows."""
        self.stamps = cache.stamps(paths) | self.stamps


def still_holds(search: Search) -> bool:
    parts, folders = search
    return all(
        cache.stamp(folder) == stamp or entries_among(parts, folder) == held
        for folder, (stamp, held) in folders.items()
    )


def entries_among(parts: frozenset[str], folder: str) -> list[str]:
    try:
        entries = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:  # A folder can be searchable and not readable.
        return sorted(part for part in parts if os.path.lexists(f"{folder}/{part}"))
    # gcc takes a precompiled header wherever it would take the header.
    return sorted(entry for entry in entries if entry.removesuffix(".gch") in parts)


def outcome(search: Search) -> list[tuple[str, list[str]]]:
    """Without the stamps, which change with every object written."""
    return [(folder, held) for folder, (_, held) in search[1].items()]

"""The files that a decision rests on."""

from __future__ import annotations

from ctcc import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ctcc.driver.header_search import Search


class Watched:
    """`is_sound` turns false when the decision must not be cached."""

    def __init__(self) -> None:
        self.stamps: dict[str, cache.Stamp] = {}
        self.searches: list[Search] = []
        self.is_sound = True

    def add(self, paths: Iterable[str]) -> None:
        """Call before reading them, so that a change in between shows."""
        self.stamps = cache.stamps(paths) | self.stamps

"""The bytes that a nest brings into the first two levels of cache, given the order of its loops."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from ctcc.loops.blocking import Blocking
from ctcc.loops.ir import Nest
from ctcc.loops.sizes import Size, paths_of, references
from ctcc.loops.walk import elements, loops

_CACHES = (32 << 10, 512 << 10)


class Traffic:
    def __init__(self, nest: Nest) -> None:
        self._innermost = [
            (path, references((each, path) for each, _ in elements(path[-1].body)))
            for path in paths_of(nest)
            if not loops(path[-1].body)
        ]

    def of(self, size: Size, blocking: Blocking, side_by_side: Mapping[str, int]) -> list[float]:
        """For each cache. Data is used again for free if all that is touched in between fits."""
        moved = [0.0] * len(_CACHES)
        for path, walked in self._innermost if size.footprint > _CACHES[0] else ():
            # Each level gives the extent that its counter has reached by the end of it.
            levels = [(loop.counter, size.trips[loop.counter]) for loop in path]
            for tiling in (
                each for each in blocking.tilings if each.outer.origin in [x.origin for x in path]
            ):
                place = [name for name, _ in levels].index(tiling.outer.counter)
                name, trips = levels[place + 1]
                levels[place : place + 2] = (
                    (name, trips),
                    levels[place],
                    (name, min(trips, blocking.length(tiling))),
                )
            extents = {name: min(count, size.trips[name]) for name, count in side_by_side.items()}
            arrays, inner, found = {}, 0.0, [0.0] * len(_CACHES)
            for name, extent in reversed(levels):
                extents[name] = extent
                arrays = {each.array: each.touched(extents) for each in walked}
                repeats = prod([size.trips[x.counter] / extents.get(x.counter, 1) for x in path])
                touched = sum(arrays.values())
                found = [
                    touched * repeats if inner <= cache else x
                    for cache, x in zip(_CACHES, found, strict=True)
                ]
                inner = touched
            moved = [
                total + own * (size.footprint > cache)
                for total, own, cache in zip(moved, found, _CACHES, strict=True)
            ]
        return moved

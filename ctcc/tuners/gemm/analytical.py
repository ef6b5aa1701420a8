"""Block sizes from the registers and caches alone, where the search starts.

After Low, Igual, Smith and Quintana-Ortí, "Analytical Modeling Is Enough for High-Performance BLIS".
"""

import math
from typing import NamedTuple

from ctcc.machine.hardware import Cache, Hardware

# For a cache that is unknown, or has too few ways to divide.
_USUAL = {1: Cache(1, "data", 32 << 10, 8, 64), 2: Cache(2, "unified", 256 << 10, 8, 64)}
_USUAL_L3_BYTES = 8 << 20


class Blocks(NamedTuple):
    kc: int
    mc: int
    nc: int


def register_tile(lanes: int, in_flight: int) -> tuple[int, int]:
    """mr and nr: the squarest tile that keeps this many multiply-adds independent of each other."""
    sums = lanes * in_flight
    mr = math.ceil(math.sqrt(sums) / lanes) * lanes
    return mr, math.ceil(sums / mr)


def cache_blocks(hardware: Hardware, element_bytes: int, mr: int, nr: int, least_kc: int = 1) -> Blocks:
    """A panel of B stays in L1 while those of A pass through, from a block in L2; B's block is in L3."""
    first, second = _cache(hardware, 1), _cache(hardware, 2)
    ways_for_a = max(1, (first.ways - 1) * mr // (mr + nr))
    kc = max(least_kc, ways_for_a * (first.size_bytes // first.ways) // (mr * element_bytes))
    way = second.size_bytes // second.ways
    ways_for_b = math.ceil(nr * kc * element_bytes / way)
    mc = (second.ways - 1 - ways_for_b) * way // (kc * element_bytes)
    third = hardware.data_cache(3)
    nc = ((third and third.size_bytes) or _USUAL_L3_BYTES) // 2 // (kc * element_bytes)
    return Blocks(kc, max(mr, mc - mc % mr), max(nr, nc - nc % nr))


def _cache(hardware: Hardware, level: int) -> Cache:
    cache = hardware.data_cache(level)
    return cache if cache and 2 < cache.ways < cache.size_bytes else _USUAL[level]

"""Block sizes from the registers and caches alone, where the search starts.

After Low, Igual, Smith and Quintana-Ortí, "Analytical Modeling Is Enough for High-Performance BLIS".
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ctcc.machine.hardware import Cache, Hardware

# For a cache that is unknown, or has too few ways to divide.
_USUAL = {1: Cache(1, "data", 32 << 10, 8, 64), 2: Cache(2, "unified", 256 << 10, 8, 64)}
_USUAL_L3_BYTES = 8 << 20


@dataclass(frozen=True)
class InstructionSet:
    """One that has a micro-kernel. c/vector.h spells its operations."""

    name: str
    needs: frozenset[str]  # of the CPU's vector extensions
    flags: tuple[str, ...]
    widths: tuple[int, ...]  # of its vectors in bytes, the widest last
    registers: int

    @property
    def tiles(self) -> tuple[tuple[int, int], ...]:
        """Vectors and columns whose sums leave registers for one column of A and an element of B."""
        if self.registers == 16:
            return (1, 12), (2, 4), (2, 6), (3, 4), (4, 2)
        return (2, 8), (2, 14), (2, 12), (3, 8), (4, 6), (5, 4)


_AVX2 = ("-mavx2", "-mfma")
# The best first.
INSTRUCTION_SETS = {
    each.name: each
    for each in (
        InstructionSet(
            "avx512",
            frozenset({"avx512f", "avx512vl"}),
            (*_AVX2, "-mavx512f", "-mavx512vl"),
            (16, 32, 64),
            32,
        ),
        InstructionSet("avx2", frozenset({"avx2", "fma"}), _AVX2, (16, 32), 16),
        InstructionSet("neon", frozenset({"asimd"}), (), (16,), 32),
        InstructionSet("portable", frozenset(), (), (16,), 16),
    )
}


def best_for(hardware: Hardware) -> InstructionSet:
    return next(each for each in INSTRUCTION_SETS.values() if each.needs <= set(hardware.vector_extensions))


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

"""Caches and NUMA nodes, from /sys."""

from pathlib import Path

from ctcc.machine.hardware import CACHE_KINDS, MAX_CACHE_BYTES, Cache, NumaNode
from ctcc.machine.kernel_files import cpu_list, numbered_entries, read_text, whole_number


def read_caches(root: Path) -> tuple[Cache, ...]:
    """Those of the first CPU that lists any, so that the answer does not depend on where ctcc runs."""
    for _, cpu in numbered_entries(root / "sys/devices/system/cpu", "cpu"):
        found = (_read_cache(folder) for _, folder in numbered_entries(cpu / "cache", "index"))
        if caches := tuple(cache for cache in found if cache):
            return caches
    return ()


def _read_cache(folder: Path) -> Cache | None:
    def number(name: str) -> int:
        value = whole_number(read_text(folder / name))
        return value if value <= MAX_CACHE_BYTES else 0

    level, kind = number("level"), read_text(folder / "type").lower()
    if not 1 <= level <= 9 or kind not in CACHE_KINDS:
        return None
    return Cache(level, kind, number("size"), number("ways_of_associativity"), number("coherency_line_size"))


def read_numa_nodes(root: Path, allowed_cpus: frozenset[int]) -> tuple[NumaNode, ...]:
    """The nodes that have CPUs. A kernel built without NUMA has one."""
    system = root / "sys/devices/system"
    nodes = tuple(
        NumaNode(index, cpus)
        for index, folder in numbered_entries(system / "node", "node")
        if (cpus := cpu_list(read_text(folder / "cpulist")))
    )
    return nodes or (NumaNode(0, cpu_list(read_text(system / "cpu/online")) or tuple(sorted(allowed_cpus))),)

"""CPU quotas, caches and NUMA nodes from /proc and /sys, where any file may be absent, unreadable or odd."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ctcc.machine.hardware import CACHE_KINDS, MAX_CACHE_BYTES, MAX_CPUS, Cache, NumaNode

# In mountinfo: the group that is mounted, where, the file system and its options.
_MOUNT = re.compile(r"^\S+ \S+ \S+ (\S+) (\S+) .*? - (cgroup2?) \S+ (\S+)$", re.MULTILINE)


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


def _numbered_entries(folder: Path, prefix: str) -> list[tuple[int, Path]]:
    """Entries such as node0 and node1, in the order of their numbers."""
    try:
        names = [(re.fullmatch(prefix + "([0-9]{1,4})", entry.name), entry) for entry in folder.iterdir()]
    except OSError:
        return []
    return sorted((int(match[1]), entry) for match, entry in names if match)


def read_caches(root: Path) -> tuple[Cache, ...]:
    """Those of the first CPU that lists any, so that the answer does not depend on where ctcc runs."""
    for _, cpu in _numbered_entries(root / "sys/devices/system/cpu", "cpu"):
        found = (_read_cache(folder) for _, folder in _numbered_entries(cpu / "cache", "index"))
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
        for index, folder in _numbered_entries(system / "node", "node")
        if (cpus := cpu_list(read_text(folder / "cpulist")))
    )
    return nodes or (NumaNode(0, cpu_list(read_text(system / "cpu/online")) or tuple(sorted(allowed_cpus))),)


def cpu_quota(root: Path) -> float | None:
    """In cores: the tightest quota of the process's group and the groups above it."""
    return min((quota for folder in _cpu_groups(root) if (quota := _quota_of(folder))), default=None)


def _cpu_groups(root: Path) -> Iterator[Path]:
    # The one hierarchy of version 2 has an empty list of controllers.
    group_by_controller = {
        controller: PurePosixPath(group)
        for controllers, group in re.findall(
            r"(?m)^\d+:([^:\n]*):(.*)$", read_text(root / "proc/self/cgroup")
        )
        for controller in controllers.split(",")
    }
    for mounted, mount_point, system, options in _MOUNT.findall(read_text(root / "proc/self/mountinfo")):
        group = group_by_controller.get("" if system == "cgroup2" else "cpu")
        if group is None or (system == "cgroup" and "cpu" not in options.split(",")):
            continue
        # A container sees only its own part of the hierarchy, which may not hold the listed path.
        top = _unescaped(mounted)
        inside = group.is_relative_to(top) and ".." not in group.parts
        below = group.relative_to(top) if inside else PurePosixPath()
        for step in (below, *below.parents):
            yield root / _unescaped(mount_point).lstrip("/") / step


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path)


def _quota_of(group: Path) -> float:
    """Zero if the group has none, which version 2 writes as "max" and version 1 as -1."""
    quota, _, period = read_text(group / "cpu.max").partition(" ")
    if not quota:
        quota, period = read_text(group / "cpu.cfs_quota_us"), read_text(group / "cpu.cfs_period_us")
    return whole_number(quota) / whole_number(period) if whole_number(period) else 0.0

"""The CPU quota that control groups put on this process."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ctcc.machine.kernel_files import read_text, whole_number

# In mountinfo: the group that is mounted, where, the file system and its options.
_MOUNT = re.compile(r"^\S+ \S+ \S+ (\S+) (\S+) .*? - (cgroup2?) \S+ (\S+)$", re.MULTILINE)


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

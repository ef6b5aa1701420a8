"""What this process may use of the machine: the facts that decide where threads and pages can go."""

import os
import platform
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctcc.machine.cgroups import cpu_quota
from ctcc.machine.kernel_files import cpu_list, read_text, whole_number
from ctcc.machine.topology import read_numa_nodes

_FIRST_GLIBC_WITH_HUGE_PAGES = (2, 35)


@dataclass(frozen=True)
class Host:
    """Only the CPUs in the process's affinity mask count."""

    sockets: dict[int, int]  # of each CPU
    nodes: dict[int, tuple[int, ...]]  # the CPUs of each NUMA node
    cores: int  # hardware threads of one core count once
    most_threads: int  # fewer than the CPUs under a quota, of which the runtimes know nothing
    may_interleave: bool
    may_ask_for_huge_pages: bool

    @property
    def cpus(self) -> int:
        return len(self.sockets)

    @property
    def socket_count(self) -> int:
        return len(set(self.sockets.values()))


@cache
def this_host() -> Host:
    return read_host(Path("/"), frozenset(os.sched_getaffinity(0)))


def read_host(root: Path, allowed: frozenset[int]) -> Host:
    """The machine whose proc and sys folders lie under `root`."""
    nodes = {
        node.index: cpus
        for node in read_numa_nodes(root, allowed)
        if (cpus := tuple(cpu for cpu in node.cpus if cpu in allowed))
    }
    node_of = {cpu: index for index, cpus in nodes.items() for cpu in cpus}
    sockets, cores = {}, set()
    for cpu in sorted(allowed):
        topology = root / f"sys/devices/system/cpu/cpu{cpu}/topology"
        package = read_text(topology / "physical_package_id")
        sockets[cpu] = whole_number(package) if package.isdigit() else node_of.get(cpu, 0)
        cores.add(cpu_list(read_text(topology / "thread_siblings_list")) or (cpu,))
    return Host(
        sockets,
        nodes,
        len(cores),
        most_threads=max(1, int(min(len(allowed), cpu_quota(root) or len(allowed)))),
        may_interleave=len(nodes) > 1 and _has_default_policy(root) and bool(shutil.which("numactl")),
        may_ask_for_huge_pages=_gives_huge_pages_on_request(root),
    )


def _has_default_policy(root: Path) -> bool:
    """Not if the user has started ctcc under numactl."""
    return read_text(root / "proc/self/numa_maps").split(maxsplit=2)[1:2] in ([], ["default"])


def _gives_huge_pages_on_request(root: Path) -> bool:
    """In the kernel's other two modes, asking changes nothing."""
    library, version = platform.libc_ver()
    return (
        "[madvise]" in read_text(root / "sys/kernel/mm/transparent_hugepage/enabled")
        and library == "glibc"
        and tuple(map(int, version.split(".")[:2])) >= _FIRST_GLIBC_WITH_HUGE_PAGES
    )

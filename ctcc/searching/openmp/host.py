"""What this process may use of the machine, and how OpenMP settings start a program on it.

libgomp and LLVM's runtime read the same standard variables, so one spelling serves both.
"""

import os
import platform
import shutil
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ctcc.machine.linux import cpu_list, cpu_quota, read_numa_nodes, read_text, whole_number
from ctcc.toolchains.knobs import Settings
from ctcc.tuning.processes import Launch

_FIRST_GLIBC_WITH_HUGE_PAGES = (2, 35)
_AS_THEY_ARE = {"omp_threads": "OMP_NUM_THREADS", "omp_bind": "OMP_PROC_BIND", "omp_wait": "OMP_WAIT_POLICY"}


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


def started_with(settings: Settings, launch: Launch, host: Host) -> Launch:
    if not settings:
        return launch
    environment = dict(os.environ if launch.env is None else launch.env)
    environment |= {name: settings[knob] for knob, name in _AS_THEY_ARE.items() if knob in settings}
    if "omp_bind" in settings:
        environment["OMP_PLACES"] = _places(settings.get("omp_places", "cores"), host)
    if "omp_schedule" in settings:
        environment["OMP_SCHEDULE"] = _joined(",", settings["omp_schedule"], settings.get("omp_chunk"))
    if "omp_huge_pages" in settings:
        tunables = environment.get("GLIBC_TUNABLES")
        environment["GLIBC_TUNABLES"] = _joined(":", tunables, "glibc.malloc.hugetlb=1")
    prefix = ("numactl", f"--interleave={','.join(map(str, host.nodes))}") if "omp_numa" in settings else ()
    return replace(launch, argv=(*prefix, *launch.argv), env=environment)


def _places(kind: str, host: Host) -> str:
    """Nodes are listed, since only recent runtimes have a name for them."""
    if kind != "nodes":
        return kind
    return ",".join("{" + ",".join(map(str, cpus)) + "}" for cpus in host.nodes.values())


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))

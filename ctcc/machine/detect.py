"""Finding out the properties of this machine, or of a CPU given by name."""

import os
from pathlib import Path

from ctcc.machine.cpu import cpu_named, read_cpu
from ctcc.machine.gpus import detect_gpus
from ctcc.machine.hardware import Hardware
from ctcc.machine.linux import cpu_quota, read_caches, read_numa_nodes
from ctcc.machine.recorded import RECORDED, recorded_machine


def detect_hardware(with_gpus: bool = True) -> Hardware:
    """This machine. Asking for its GPUs can take seconds."""
    hardware = read_hardware(Path("/"), os.uname().machine, frozenset(os.sched_getaffinity(0)))
    if with_gpus:
        hardware.gpus = detect_gpus()
    return hardware


def read_hardware(root: Path, architecture: str, allowed_cpus: frozenset[int]) -> Hardware:
    """The machine whose proc and sys folders lie under `root`, for a process bound to `allowed_cpus`."""
    hardware = read_cpu(root, architecture)
    # Rounded down: a thread too many is throttled, which ruins timings.
    hardware.cores = max(1, int(min(len(allowed_cpus), cpu_quota(root) or len(allowed_cpus))))
    hardware.caches = read_caches(root)
    hardware.numa_nodes = read_numa_nodes(root, allowed_cpus)
    return hardware


def hardware_named(cpu_name: str) -> Hardware:
    """A recorded machine, or a CPU as archspec or gcc spells it, which tells nothing of caches or cores."""
    name = cpu_name.strip().lower().replace("_", "-")
    return recorded_machine(name) if name in RECORDED else cpu_named(cpu_name, RECORDED)

"""Finds out the properties of this machine and its GPUs, or of a CPU given by name."""

import os
import re
import subprocess
from pathlib import Path

from ctcc.machine.cpu import cpu_named, read_cpu
from ctcc.machine.hardware import Gpu, Hardware
from ctcc.machine.linux import cpu_quota, read_caches, read_numa_nodes, whole_number
from ctcc.machine.recorded import RECORDED, recorded_machine

# Waking a driver that is not kept loaded takes a few seconds.
TIME_LIMIT_SECONDS = 10.0
_ROW = re.compile(
    r"^([ -~]{1,128}?), ([0-9]{1,9}|\[[^]\n]*\])(?:, (?:([0-9]{1,2}\.[0-9])|\[.*\]))?$", re.MULTILINE
)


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


def detect_gpus(time_limit: float = TIME_LIMIT_SECONDS) -> tuple[Gpu, ...]:
    """Empty where nvidia-smi is absent, fails or hangs."""
    try:
        # Older drivers refuse the whole query for not knowing compute_cap.
        rows = _query("name,memory.total,compute_cap", time_limit) or _query("name,memory.total", time_limit)
    except (OSError, subprocess.TimeoutExpired):
        return ()
    return tuple(
        Gpu(name, whole_number(mib) << 20, capability) for name, mib, capability in _ROW.findall(rows)
    )


def _query(fields: str, time_limit: float) -> str:
    process = subprocess.Popen(
        ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="ascii",
        errors="ignore",
    )
    try:
        output, _ = process.communicate(timeout=time_limit)
    finally:
        # subprocess.run would wait after the kill, for ever if the process is stuck in the driver.
        process.kill()
    return output if process.returncode == 0 else ""

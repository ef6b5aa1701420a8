"""NVIDIA GPUs, as nvidia-smi lists them."""

import re
import subprocess

from ctcc.machine.hardware import Gpu
from ctcc.machine.linux import whole_number

# Waking a driver that is not kept loaded takes a few seconds.
TIME_LIMIT_SECONDS = 10.0
_ROW = re.compile(
    r"^([ -~]{1,128}?), ([0-9]{1,9}|\[[^]\n]*\])(?:, (?:([0-9]{1,2}\.[0-9])|\[.*\]))?$", re.MULTILINE
)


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

"""The hardware that will run the program."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.errors import CtccError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.watched import Watched
    from ctcc.machine.hardware import Hardware

BOOT_ID = "/proc/sys/kernel/random/boot_id"
_MOST_DESCRIPTION_BYTES = 2**20


def boot_id() -> str:
    """Tells apart the machines that share a home folder, and a virtual machine's hosts."""
    try:
        with open(BOOT_ID, "rb", buffering=0) as file:
            return file.read(64).decode()
    except OSError:
        return os.uname().nodename


def this_machine() -> Hardware:
    """Without its GPUs, which take long to list."""
    return _cached(("this machine", boot_id()), None)


def target_hardware(target: str, watched: Watched) -> Hardware | None:
    """None for `portable`."""
    if target.lower() == "portable":
        return None
    if target.lower() == "native":
        return this_machine()
    if "/" in target or target.lower().endswith(".json") or os.path.isfile(target):
        watched.add([target])
        return _read_description(target)
    return _cached(("cpu", target), target)


def _cached(key: tuple[str, str], cpu_name: str | None) -> Hardware:
    from ctcc.machine.hardware import Hardware

    if (known := cache.recall(key)) is not None:
        return Hardware.from_own_json(known)
    from ctcc.machine.detect import detect_hardware, hardware_named

    hardware = hardware_named(cpu_name) if cpu_name else detect_hardware(with_gpus=False)
    cache.remember(key, hardware.to_json())
    return hardware


def _read_description(path: str) -> Hardware:
    import json

    from ctcc.machine.hardware import Hardware

    try:
        with open(path, "rb") as file:
            return Hardware.from_json(json.loads(file.read(_MOST_DESCRIPTION_BYTES)))
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else f"it is not JSON ({error})"
        raise CtccError(
            f"Cannot read the target description {path}: {cause}. "
            "Save one with `ctcc hardware --json` on the machine that will run the program."
        ) from error

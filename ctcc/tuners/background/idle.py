"""Whether the machine is free for timings."""

import os
import time
from pathlib import Path

from ctcc.machine.linux import read_text
from ctcc.machine.site import runs_elsewhere
from ctcc.tuners.background import host
from ctcc.tuners.background.state import Approval

# The folder that holds proc/ and sys/, where a container has the host's mounted elsewhere.
ROOT_VARIABLE = "CTCC_SYSTEM_ROOT"
_TICK = 1 / os.sysconf("SC_CLK_TCK")
# In /proc/stat: user, nice, system and steal. Interrupts are left out, as the workload causes its own.
_BUSY_FIELDS = (1, 2, 3, 8)
_SPARE_CORES = max(0.25, 0.05 * (os.cpu_count() or 1))
_GLANCE_SECONDS = 0.25


class CpuLoad:
    """What other processes and other virtual machines have used since this was made."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._started, self._before = time.monotonic(), self._others_seconds()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def is_heavy(self) -> bool:
        # Both clocks count whole ticks.
        return self._others_seconds() - self._before > _SPARE_CORES * self.seconds + 3 * _TICK

    def _others_seconds(self) -> float:
        fields = read_text(self._root / "proc/stat").partition("\n")[0].split()
        busy = sum(int(fields[index]) for index in _BUSY_FIELDS if index < len(fields))
        return busy * _TICK - sum(os.times()[:4])


class Idleness:
    """In the foreground the user has asked for the work, so only a build holds it up."""

    def __init__(self, approval: Approval, foreground: bool) -> None:
        self._environment, self._foreground = approval.environment, foreground
        self._root = Path(approval.environment.get(ROOT_VARIABLE, "/"))
        self._idle_seconds = min(approval.limits.idle_seconds, 1 if foreground else float("inf"))

    def wrong_place(self) -> str | None:
        place = None if self._foreground else runs_elsewhere(self._environment, str(self._root))
        return place and f"this is {place}"

    def obstacle(self, with_load: bool = True) -> str | None:
        """Looking at the load takes a moment."""
        if not self._foreground and on_battery(self._root):
            return "the machine is on battery"
        if host.seconds_since_a_build() < self._idle_seconds:
            return "a build is running, or has just ended"
        if with_load and not self._foreground:
            load = self.watch()
            time.sleep(_GLANCE_SECONDS)
            return "the machine is busy" if load.is_heavy() else None
        return None

    def watch(self) -> CpuLoad:
        return CpuLoad(self._root)

    def was_disturbed(self, load: CpuLoad) -> bool:
        return host.seconds_since_a_build() <= load.seconds or (not self._foreground and load.is_heavy())


def on_battery(root: Path) -> bool:
    """A mouse has a battery too, whose scope is "Device"."""
    return any(
        read_text(supply / "status") == "Discharging" and read_text(supply / "scope") != "Device"
        for supply in root.glob("sys/class/power_supply/*")
    )

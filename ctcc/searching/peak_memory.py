"""How much memory a build's workloads need, and whether the memory knobs have raised that too far."""

import sys
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from ctcc.searching.summary import PeakSummary
from ctcc.toolchains.knobs import MEMORY_KNOBS
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import BuildFailure, TrialBuild, Workshop

_MIB = 2**20
_ALWAYS_ALLOWED = 32 * _MIB
# Linux starts a child's peak at its parent's, and ours is large. So a small process starts the workload.
_SMALL_PARENT = """import os, sys
child = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setsigdef=(13, 25))
peak = os.wait4(child, 0)[2].ru_maxrss
with open(sys.argv[1], "w") as file: file.write(str(peak))"""


class PeakMemory:
    """Of each workload's largest process, in bytes. `growth` is the share that may be added."""

    def __init__(self, baseline: TrialBuild, growth: float) -> None:
        self._baseline, self._growth = baseline, growth
        self._peaks: dict[str, list[int]] = {}
        self._measuring = threading.Lock()

    def objection(self, build: TrialBuild, workshop: Workshop) -> BuildFailure | None:
        with self._measuring:
            for each in (self._baseline, build):
                if each.fingerprint not in self._peaks:
                    self._peaks[each.fingerprint] = [_peak_of(launch, workshop) for launch in each.launches]
        for before, after in self._pairs(build):
            if not (before and after):
                return BuildFailure("its peak memory could not be measured", "", tuple(MEMORY_KNOBS))
            if after - before > max(self._growth * before, _ALWAYS_ALLOWED):
                return BuildFailure(
                    f"it raises peak memory from {before // _MIB} to {after // _MIB} MiB",
                    f"--memory-growth {100 * after // before - 99} would allow that",
                    tuple(MEMORY_KNOBS),
                )
        return None

    def summary(self, build: TrialBuild) -> PeakSummary | None:
        """For the workload that grew most. None if the build has no memory knob."""
        if build.fingerprint == self._baseline.fingerprint or build.fingerprint not in self._peaks:
            return None
        before, after = max(self._pairs(build), key=lambda pair: pair[1] - pair[0])
        return {"baseline": before, "winner": after}

    def _pairs(self, build: TrialBuild) -> list[tuple[int, int]]:
        return list(zip(self._peaks[self._baseline.fingerprint], self._peaks[build.fingerprint], strict=True))


def _peak_of(launch: Launch, workshop: Workshop) -> int:
    """0 if it did not end."""
    with tempfile.NamedTemporaryFile(prefix="ctcc-peak-") as file:
        argv = (sys.executable, "-I", "-S", "-c", _SMALL_PARENT, file.name, *launch.argv)
        workshop.train(replace(launch, argv=argv))
        return 1024 * int(Path(file.name).read_text() or 0)

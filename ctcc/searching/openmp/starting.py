"""Turns OpenMP settings into the variables and the command that start a program with them.

libgomp and LLVM's runtime read the same standard variables, so one spelling serves both.
"""

import os
from dataclasses import replace

from ctcc.searching.openmp.host import Host
from ctcc.toolchains.knobs import Settings
from ctcc.tuning.processes import Launch

_AS_THEY_ARE = {"omp_threads": "OMP_NUM_THREADS", "omp_bind": "OMP_PROC_BIND", "omp_wait": "OMP_WAIT_POLICY"}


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

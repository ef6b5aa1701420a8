"""The OpenMP knobs that can matter to one program on one host, and the settings to try first."""

import os
import re
from collections.abc import Iterable

from ctcc.machine.linux import whole_number
from ctcc.searching.openmp.command import RUNTIME_PREFIXES
from ctcc.searching.openmp.host import Host
from ctcc.toolchains.knobs import OPENMP_KNOBS, Settings, without
from ctcc.tuning.space import ABSENT, Condition, Knob, Space

# With any of these variables set, the knob is the user's. GOMP_ ones are libgomp's and KMP_ ones LLVM's.
_CLAIMED_BY = {
    "omp_threads": ("OMP_NUM_THREADS",),
    "omp_bind": (
        *("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"),
        *("KMP_AFFINITY", "KMP_HW_SUBSET", "KMP_PLACE_THREADS"),
    ),
    "omp_schedule": ("OMP_SCHEDULE",),
    "omp_wait": ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY"),
    "omp_huge_pages": ("GLIBC_TUNABLES",),
}
_THREAD_LIMITS = ("OMP_THREAD_LIMIT", "OMP_THREAD_LIMIT_ALL", "KMP_DEVICE_THREAD_LIMIT", "KMP_ALL_THREADS")
_WEIGHTS = {"omp_threads": 3.0, "omp_schedule": 5.0, "omp_chunk": 2.0, "omp_bind": 2.0, "omp_numa": 3.0}


def users_variables(commands: Iterable[str] = ()) -> dict[str, str]:
    """What the environment tells the runtime, and what these words or shell lines do."""
    assigned = [found for text in commands for found in re.findall(r"\b([A-Z_]+)=(\S+)", text)]
    return {
        name: value
        for name, value in sorted((os.environ | dict(assigned)).items())
        if name.startswith(RUNTIME_PREFIXES) and value
    }


def claimed_knobs(variables: dict[str, str]) -> dict[str, str]:
    """The knobs that the user has set, each with the variable that does so.

    A name that ends in _ALL sets the host and its devices, and yields to the plain name. _DEV is for devices.
    """
    return {
        knob: name
        for knob, names in _CLAIMED_BY.items()
        for name in (*(f"{each}_ALL" for each in names if each.startswith("OMP_")), *names)
        if name in variables and (name != "GLIBC_TUNABLES" or "malloc.hugetlb=" in variables[name])
    }


def crowding(host: Host, variables: dict[str, str], settings: Settings) -> list[str]:
    """A warning if threads outnumber CPUs. Those that spin at a barrier then hold up the rest."""
    name = claimed_knobs(variables).get("omp_threads", "OMP_NUM_THREADS")
    asked = variables.get(name, settings.get("omp_threads", "")).partition(",")[0].strip()
    threads, most = _within_limit(whole_number(asked) or host.cpus, variables), host.most_threads
    # libgomp ignores names with _ALL before gcc 13.
    if_read = f", if the runtime reads {name}" * name.endswith("_ALL")
    warning = (
        f"Warning: {threads} threads will share {most} CPU{'s' * (most > 1)}{if_read}. Set {name}={most}."
    )
    return [warning] if threads > most else []


def openmp_space(host: Host, variables: dict[str, str], reads_schedule: bool) -> Space:
    """`variables` are the user's. `reads_schedule` is false if no loop can have schedule(runtime)."""
    values = OPENMP_KNOBS | {"omp_threads": _thread_counts(host, variables), "omp_places": _places(host)}
    closed = set(claimed_knobs(variables))
    closed |= set() if reads_schedule else {"omp_schedule"}
    closed |= set() if host.may_interleave else {"omp_numa"}
    closed |= set() if host.may_ask_for_huge_pages else {"omp_huge_pages"}
    closed |= set() if host.cpus > 1 else {"omp_bind", "omp_wait"}
    counts = () if "omp_threads" in closed else values["omp_threads"]
    # The default is a thread for each CPU, so under a quota every other knob needs a count beside it.
    allowed = (*counts, *([] if counts and host.most_threads < host.cpus else [ABSENT]))
    several = tuple(count for count in allowed if count != "1")
    refined = {"omp_places": "omp_bind", "omp_chunk": "omp_schedule"}
    knobs = [Knob("omp_threads", counts, _WEIGHTS["omp_threads"])]
    for name in OPENMP_KNOBS:
        condition: Condition = {"omp_threads": several if name in ("omp_bind", "omp_wait") else allowed}
        if name in refined:
            condition = {refined[name]: values[refined[name]]}
        if closed.isdisjoint({name, refined.get(name)}) and all(condition.values()):
            knobs.append(Knob(name, values[name], _WEIGHTS.get(name, 1.0), when=[condition]))
    return Space(knobs)


def openmp_seeds(host: Host, space: Space) -> list[Settings]:
    """The likeliest first. The runtimes' default schedules are static and dynamic with a chunk of 1."""
    base = {"omp_threads": str(host.most_threads)}
    one_a_core = {"omp_threads": str(min(host.cores, host.most_threads))}
    one_node = {"omp_threads": str(min(max(map(len, host.nodes.values()), default=1), host.most_threads))}
    ideas: list[Settings] = [
        *([{}] if host.most_threads < host.cpus else []),
        {"omp_schedule": "dynamic", "omp_chunk": "16"},
        {"omp_schedule": "static"},
        one_a_core | {"omp_bind": "spread" if len(host.nodes) > 1 else "close"},
        {"omp_numa": "interleave"},
        {"omp_huge_pages": "on"},
        {"omp_threads": str(max(1, host.most_threads // 2))},
        {"omp_schedule": "static", "omp_chunk": "1"},
        one_node | {"omp_bind": "close", "omp_places": "threads"},
        {"omp_schedule": "guided"},
        {"omp_wait": "active"},
        {"omp_wait": "passive"},
    ]
    seeds: list[Settings] = []
    for idea in ideas:
        if (seed := as_far_as_possible(base | idea, space)) and seed not in seeds:
            seeds.append(seed)
    return seeds


def as_far_as_possible(settings: Settings, space: Space) -> Settings:
    """A count that the space lacks goes first, or it would take the knobs that depend on it along."""
    counts = space.knobs["omp_threads"].values if "omp_threads" in space.knobs else ()
    return space.canonical(
        settings if settings.get("omp_threads") in counts else without(settings, {"omp_threads"})
    )


def _thread_counts(host: Host, variables: dict[str, str]) -> tuple[str, ...]:
    """Without the default. Besides powers of two: a thread a core, and a socket's or a node's share."""
    most = _within_limit(host.most_threads, variables)
    counts = {most, most - 1, most * 3 // 4, *(2**power for power in range(most.bit_length()))}
    counts |= {
        whole // parts
        for whole in (host.cpus, host.cores, most)
        for parts in (1, 2, host.socket_count, len(host.nodes) or 1)
    }
    return tuple(str(count) for count in sorted(counts) if 0 < count <= most and count != host.cpus)


def _within_limit(threads: int, variables: dict[str, str]) -> int:
    limits = (whole_number(variables.get(name, "")) for name in _THREAD_LIMITS)
    return min(threads, next(filter(None, limits), threads))


def _places(host: Host) -> tuple[str, ...]:
    """Those that differ from cores, which a binding has unless told."""
    differs = {
        "threads": host.cores < host.cpus,
        "nodes": len(host.nodes) > host.socket_count,
        "sockets": host.socket_count > 1,
    }
    return tuple(place for place in OPENMP_KNOBS["omp_places"] if differs[place])

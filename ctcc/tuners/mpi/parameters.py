"""Each knob's values, and their spelling for each library. A new knob is a row here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ctcc.tuners.mpi.library import Library
from ctcc.tuning.space import ABSENT, Condition, Settings

Variables = dict[str, str]

_HEADER_BYTES = 128  # limits count a header, and messages are often a power of two
_PLAIN_EAGER_LIMIT = 4096
_SEGMENT_BYTES = 16 << 20  # Open MPI 5's default; 4's has too few fragments of the larger sizes


@dataclass(frozen=True)
class Control:
    name: str
    values: dict[str, Variables]
    weight: float = 1.0
    collective: str = ""  # it matters only to a program that calls this
    yields_to: tuple[str, ...] = ()  # besides its variables, the user's settings that make it theirs
    when: Sequence[Condition] = ()
    value_when: Mapping[str, Sequence[Condition]] = field(default_factory=dict)


_OPEN_MPI_ALGORITHMS = {
    "barrier": ("linear", "recursive_doubling", "bruck", "tree"),
    "bcast": ("basic_linear", "chain", "pipeline", "binary_tree", "binomial", "knomial", "scatter_allgather"),
    "gather": ("basic_linear", "binomial", "linear_sync"),
    "scatter": ("basic_linear", "binomial", "linear_nb"),
    "allgather": ("linear", "bruck", "recursive_doubling", "ring", "neighbor"),
    "allgatherv": ("bruck", "ring", "neighbor"),
    "alltoall": ("linear", "pairwise", "modified_bruck", "linear_sync"),
    "alltoallv": ("basic_linear", "pairwise"),
    "reduce": ("linear", "chain", "pipeline", "binary", "binomial", "rabenseifner"),
    "allreduce": ("basic_linear", "recursive_doubling", "ring", "segmented_ring", "rabenseifner"),
    "reduce_scatter": ("recursive_halving", "ring", "butterfly"),
    "reduce_scatter_block": ("basic_linear", "recursive_doubling", "recursive_halving", "butterfly"),
}
_MPICH_ALGORITHMS = {
    "barrier": ("dissemination", "nb"),
    "bcast": ("binomial", "scatter_recursive_doubling_allgather", "scatter_ring_allgather"),
    "allgather": ("brucks", "recursive_doubling", "ring"),
    "allgatherv": ("brucks", "recursive_doubling", "ring"),
    "alltoall": ("brucks", "pairwise", "scattered"),
    "reduce": ("binomial", "reduce_scatter_gather"),
    "allreduce": ("recursive_doubling", "reduce_scatter_allgather"),
    "reduce_scatter": ("pairwise", "recursive_doubling", "recursive_halving"),
    "reduce_scatter_block": ("pairwise", "recursive_doubling", "recursive_halving"),
}
# The launcher's options, for mpirun and mpiexec, and for srun.
PLACEMENT = {
    "binding": {
        "core": (("--bind-to", "core"), ("--cpu-bind=cores",)),
        "numa": (("--bind-to", "numa"), ("--cpu-bind=ldoms",)),
        "none": (("--bind-to", "none"), ("--cpu-bind=none",)),
    },
    "mapping": {
        "core": (("--map-by", "core"), ("--distribution=block:block",)),
        "numa": (("--map-by", "numa"), ("--distribution=block:cyclic",)),
        "node": (("--map-by", "node"), ("--distribution=cyclic",)),
    },
}
# What `mpi sample` measures, and a search tries first.
PORTFOLIO: dict[str, list[Settings]] = {
    "openmpi": [
        {"eager_limit": "32K", "single_copy": "none"},
        {"eager_limit": "32K"},
        {"eager_limit": "16K", "single_copy": "none", "fragment": "16K"},
        {"eager_limit": "128K"},
        {"eager_limit": "64K", "single_copy": "none"},
        {"single_copy": "none", "fragment": "8K"},
    ],
    "mpich": [
        {"eager_limit": "unlimited", "fragment": "32K"},
        {"fragment": "32K"},
        {"eager_limit": "unlimited", "fragment": "16K"},
        {"eager_limit": "unlimited"},
        {"eager_limit": "128K"},
    ],
}


def controls_of(library: Library) -> list[Control]:
    """Some may name parameters that this library does not have."""
    return list(_open_mpi(library) if library.family == "openmpi" else _mpich(library))


def _open_mpi(library: Library) -> Iterator[Control]:
    shared = "OMPI_MCA_btl_sm" if "OMPI_MCA_btl_sm_fbox_size" in library.parameters else "OMPI_MCA_btl_vader"
    if f"{shared}_eager_limit" in library.parameters:
        yield from _open_mpi_shared_memory(library, shared)
    yield Control("yield", _each("OMPI_MCA_mpi_yield_when_idle", on="true", off="false"), 0.3)
    # Switching the rules on would wake any that the user has left lying.
    rules = {"OMPI_MCA_coll_tuned_use_dynamic_rules": "true"}
    theirs = tuple(name for name in library.parameters if name.startswith("OMPI_MCA_coll_tuned_"))
    for collective, algorithms in _OPEN_MPI_ALGORITHMS.items():
        name, variable = f"{collective}_algorithm", f"OMPI_MCA_coll_tuned_{collective}_algorithm"
        values = {algorithm: rules | {variable: algorithm} for algorithm in algorithms}
        yield Control(name, values, collective=collective, yields_to=theirs)
        if collective in ("bcast", "reduce", "allreduce"):
            values = {label: {f"{variable}_segmentsize": str(size)} for label, size in _kib(4, 16, 64, 256)}
            yield Control(f"{collective}_segment", values, 0.5, collective, theirs, [{name: algorithms}])


def _open_mpi_shared_memory(library: Library, shared: str) -> Iterator[Control]:
    eager, fragment, first, segment = (
        f"{shared}_{name}" for name in ("eager_limit", "max_send_size", "rndv_eager_limit", "segment_size")
    )
    now = {name: int(library.parameters[name].value) for name in (eager, fragment, segment)}
    room = {segment: str(max(now[segment], _SEGMENT_BYTES))}
    # A lower limit would deadlock a program that counts on its sends being buffered.
    limits = {label: size + _HEADER_BYTES for label, size in _kib(8, 16, 32, 64, 128, 256)}
    limits = {label: size for label, size in limits.items() if size > now[eager]}
    values = {
        label: {eager: str(size)} | dict.fromkeys((fragment, first), str(max(size, now[fragment]))) | room
        for label, size in limits.items()
    }
    # With XPMEM comes a higher default limit, which must not go with it.
    kept = (
        {eager: str(now[eager])}
        if now[eager] > _PLAIN_EAGER_LIMIT and not library.parameters[eager].is_set
        else {}
    )
    none = (
        {f"{shared}_single_copy_mechanism": "none"}
        if "vader" in shared
        else {"OMPI_MCA_smsc": "^cma,knem,xpmem"}
    )
    yield Control("single_copy", {"none": none | kept}, 5, yields_to=("btl_sm_single_copy_mechanism",))
    yield Control("eager_limit", values, 5)
    values = {label: dict.fromkeys((fragment, first), str(size)) | room for label, size in limits.items()}
    holds_eager = {
        label: [{"eager_limit": [ABSENT, *(other for other in limits if limits[other] <= size)]}]
        for label, size in limits.items()
    }
    yield Control("fragment", values, 2, "", (eager,), [{"single_copy": ["none"]}], holds_eager)


def _mpich(library: Library) -> Iterator[Control]:
    if library.device.endswith("ucx"):
        # UCX works its own threshold out, so only no threshold at all is sure not to be lower.
        yield Control("eager_limit", _each("UCX_RNDV_THRESH", unlimited="inf"), 5)
        yield Control("single_copy", _each("UCX_RNDV_SCHEME", none="am"), 2)
        values = {label: {"UCX_MM_SEG_SIZE": str(size + 2 * _HEADER_BYTES)} for label, size in _kib(16, 32)}
        yield Control("fragment", values, 5)
    else:
        # Both default to about 64 KiB.
        limit = "NEMESIS_SHM_EAGER_MAX_SZ" if "ch3" in library.device else "CH4_SHM_POSIX_IQUEUE_CELL_SIZE"
        values = {label: {f"MPIR_CVAR_{limit}": str(size + 4096)} for label, size in _kib(128, 256)}
        yield Control("eager_limit", values, 5)
        yield Control("single_copy", _each("MPIR_CVAR_CH4_XPMEM_ENABLE", none="0"))
    yield Control("yield", _each("MPIR_CVAR_POLLS_BEFORE_YIELD", on="1", off="0"), 0.3)
    theirs = ("COLL_SELECTION_TUNING_JSON_FILE",)
    for collective, algorithms in _MPICH_ALGORITHMS.items():
        values = {each: {f"MPIR_CVAR_{collective.upper()}_INTRA_ALGORITHM": each} for each in algorithms}
        yield Control(f"{collective}_algorithm", values, collective=collective, yields_to=theirs)
    values = {
        label: {"MPIR_CVAR_ALLGATHERV_PIPELINE_MSG_SIZE": str(size)} for label, size in _kib(8, 128, 512)
    }
    yield Control("allgatherv_segment", values, 0.5, "allgatherv")


def _each(variable: str, **values: str) -> dict[str, Variables]:
    return {label: {variable: value} for label, value in values.items()}


def _kib(*sizes: int) -> list[tuple[str, int]]:
    return [(f"{size}K", size << 10) for size in sizes]

"""From `--cluster` to a cluster that is ready for searches."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import msgspec

from ctcc.driver.command import CompilerNotFound, resolve
from ctcc.driver.project_file import read_project_file
from ctcc.errors import CtccError
from ctcc.searching.installed import installed_compilers
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.response_files import split_words
from ctcc.tuning.cluster.runner import Cluster
from ctcc.tuning.cluster.table import ClusterTable

_EXTRA = ("distributed", "cryptography")
# A search takes these from the user, and the rest from the worker. Dask sets the last few for itself.
_VARIABLES = (
    *("CTCC_CC", "CTCC_CXX", "CTCC_TARGET", "CTCC_MATH"),
    *("CC", "CXX", "CPPFLAGS", "CFLAGS", "CXXFLAGS", "LDFLAGS", "LDLIBS"),
    *(
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MALLOC_TRIM_THRESHOLD_",
        "PYTHONHASHSEED",
    ),
)
_RUNTIME_PREFIXES = ("OMP_", "GOMP_", "KMP_")


@contextlib.contextmanager
def open_cluster(
    where: str | ClusterTable, note: Callable[[str], None], compiler: str = "cc"
) -> Iterator[Cluster]:
    """Workers that lack `compiler` are left out."""
    table = read_table(where) if isinstance(where, str) else where
    from ctcc.tuning.cluster.connecting import connected

    variables = [*_VARIABLES, *(name for name in os.environ if name.startswith(_RUNTIME_PREFIXES))]
    with connected(table, partial(compilers_here, compiler), note) as (connection, group):
        yield Cluster(connection, group, variables)


def read_table(where: str) -> ClusterTable:
    """No file is read unless `where` names it."""
    if not all(map(find_spec, _EXTRA)):
        raise CtccError(
            "--cluster needs Dask. Install it here and on the workers: pip install 'ctcc[cluster]'"
        )
    if not where.endswith(".toml"):
        return ClusterTable(address=where)
    if not os.path.isfile(where):
        raise CtccError(
            f"There is no file {where}. Give --cluster one with a [cluster] table, or an address."
        )
    if os.stat(where).st_uid not in (os.geteuid(), 0):
        raise CtccError(f"{where} belongs to another user. Read it, and use a copy of your own.")
    values = read_project_file(where)
    if "cluster" not in values:
        raise CtccError(f"{where} has no [cluster] table. Add one, or give --cluster a scheduler's address.")
    place = f"{where}, the [cluster] table at line {values['lines']['cluster']}"
    try:
        table = msgspec.convert(values["cluster"], ClusterTable)
    except msgspec.ValidationError as error:
        keys = ", ".join(ClusterTable.__struct_fields__)
        raise CtccError(f"{place}: {str(error).replace('$.', '')}. Its keys are {keys}.") from error
    if (table.address is None) == (table.nodes is None):
        raise CtccError(f"{place}: give either `address`, for a running scheduler, or `nodes`, for Slurm.")

    def beside(paths: tuple[str, ...]) -> tuple[str, ...]:
        folder = os.path.dirname(where)
        return tuple(os.path.join(folder, os.path.expanduser(path)) for path in paths)

    return msgspec.structs.replace(table, send=beside(table.send), shared=beside(table.shared))


def compilers_here(wanted: str) -> dict[str, str]:
    """On a worker: the version of the wanted one, by those words, and of each that a search might try."""
    try:
        command = resolve("ctcc", [*split_words(wanted), "-c"])
        own = identify([command.compiler])
    except CompilerNotFound:
        own = None
    if own is None:
        raise CtccError(
            f"has no working compiler '{wanted}'. Put one on its PATH, "
            "for Slurm with `setup` in the [cluster] table."
        )
    found = {wanted: own} | {each.name: each for each in installed_compilers()}
    found |= {f"{each.name} for C++": each for each in installed_compilers(cxx=True)}
    return {name: f"{each.family} {each.version}" for name, each in found.items()}

"""Run by each MPI rank: builds the SUMMA timer from its own node's table, at PREFIX.HOST."""

import os
import sys
from pathlib import Path
from typing import cast

from ctcc import cache
from ctcc.atomic import write_atomically
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.file_lock import take_lock
from ctcc.locations import make_folder
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.shapes import Dtype
from ctcc.tuners.gemm.table import load_table
from ctcc.tuning.processes import Processes


def prepare(dtype: Dtype, mpicc: str, prefix: str) -> str:
    """Gives a digest of the node's plans."""
    host, table = os.uname().nodename, load_table(this_machine())
    if not table.rows_of("core", dtype):
        raise CtccError(
            f"{host} has no table for {dtype}, so its speed is unknown. Run `ctcc gemm install` there."
        )
    program = Path(f"{prefix}.{host}")
    make_folder(str(program.parent), even_the_home=True)
    # One of a node's ranks compiles, and the rest find its work in the cache.
    with open(f"{program}.lock", "w") as lock, Processes() as processes:
        take_lock(lock.fileno(), wait=True)
        write_atomically(program, Builder(processes).summa_timer(table, dtype, mpicc).read_bytes(), 0o777)
    return cache.digest(
        [(row.shape, row.settings, row.gflops) for row in table.rows if row.level in ("core", "node", "gpu")]
    )


if __name__ == "__main__":
    try:
        print(f"rank ready {prepare(cast(Dtype, sys.argv[1]), sys.argv[2], sys.argv[3])}")
    except (CtccError, OSError) as error:
        sys.exit(f"ctcc: {' '.join(str(error).split())}")

"""The cluster level: SUMMA's grid, panel and shares, timed under the user's MPI launcher."""

import math
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from sys import executable

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import cache_folder
from ctcc.tuners.gemm.knobs import all_values, up_to
from ctcc.tuners.gemm.levels import Request, carried
from ctcc.tuners.gemm.shapes import Dtype, read_shape
from ctcc.tuners.gemm.step import RULES, LevelSearch, task
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import TrialBuild, Workshop

_PREPARING_SECONDS = 900
# Nodes may differ in their vector instructions, so each starts the program that it built for itself.
_OWN_PROGRAM = 'exec "$0.$(uname -n)" "$@"'


@dataclass(frozen=True)
class Ranks:
    launcher: tuple[str, ...]  # such as mpirun -n 4
    mpicc: str

    @classmethod
    def started_by(cls, launcher: list[str]) -> "Ranks":
        """MPICC names the wrapper; otherwise mpiexec.mpich goes with mpicc.mpich, from the same folder."""
        if not launcher or not (path := shutil.which(launcher[0])):
            raise CtccError(
                "--mpirun needs a launcher that is installed, and its options, as in 'mpirun -n 4'."
            )
        sibling, is_named_alike = re.subn(r"mpi(run|exec)(?=[^/]*$)", "mpicc", path)
        wanted = os.environ.get("MPICC") or (sibling if is_named_alike and shutil.which(sibling) else "mpicc")
        if not (mpicc := shutil.which(wanted)):
            raise CtccError(f"SUMMA is built with {wanted}, which is missing. Install it, or set MPICC.")
        return cls(tuple(launcher), mpicc)

    def runner(self) -> LocalRunner:
        return LocalRunner(self, RULES)

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild:
        sizes = settings | {"n": str(read_shape(settings["shape"]).n)}
        arguments = [f"{name}={value}" for name, value in sizes.items()]
        argv = (*self.launcher, "sh", "-c", _OWN_PROGRAM, _programs(settings["dtype"]), *arguments)
        return TrialBuild(cache.digest(argv), 0, (Launch(argv),))

    def steps(self, request: Request, table: Table, dtype: Dtype) -> Iterator[LevelSearch]:
        """At the two largest sizes. Shares are searched only among nodes of more than one kind."""
        nodes = self._prepare(dtype)
        ranks, values = len(nodes), all_values("summa", table.isa, dtype)
        grids = [rows for rows in values["grid_rows"] if ranks % int(rows) == 0]
        squarest = max(rows for rows in map(int, grids) if rows <= math.isqrt(ranks))
        first = {"panel": "256", "grid_rows": str(squarest), "balance": "100"}
        sizes = [shape for shape in request.sizes if shape.is_square][-2:]
        for shape in sizes:
            rows = [row for row in table.rows_of("summa", dtype) if row.ranks == ranks]
            ladders = {"grid_rows": grids, "panel": up_to(values["panel"], shape.n)}
            ladders |= {"balance": list(values["balance"])} if len(set(nodes)) > 1 else {}
            frozen = task("summa", dtype, shape) | {"ranks": str(ranks)}
            start, trials = carried(rows, shape, sizes, first), math.ceil(request.budget / 4)
            yield LevelSearch(
                "summa", dtype, shape, frozen, ladders, start, trials, ranks, rests_on=sorted(nodes)
            )

    def _prepare(self, dtype: Dtype) -> list[str]:
        """Have every rank build for its node. Gives a digest of each rank's table."""
        argv = (
            *self.launcher,
            executable,
            "-m",
            "ctcc.tuners.gemm.rank",
            dtype,
            self.mpicc,
            _programs(dtype),
        )
        with Processes() as processes:
            finished = processes.run(Launch(argv), _PREPARING_SECONDS)
        nodes = re.findall(r"rank ready ([0-9a-f]+)", finished.stdout.decode(errors="replace"))
        if not finished.succeeded or not nodes:
            errors = finished.stderr.decode(errors="replace")
            causes = "\n".join(dict.fromkeys(re.findall(r"ctcc: .*", errors))) or finished.error_tail(20)
            raise CtccError(
                f"{self.launcher[0]} {finished.ending} without preparing the ranks. Give --mpirun a "
                f"launcher and its options, with no program. Every node needs {executable}.\n{causes}".strip()
            )
        return nodes


def _programs(dtype: str) -> str:
    return f"{cache_folder()}/gemm/summa-{dtype}"

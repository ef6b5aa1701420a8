"""What the engine builds and runs: the timer, with a table and the settings of one trial on top of it."""

from dataclasses import dataclass
from typing import cast

from ctcc import cache
from ctcc.tuners.gemm.builder import Builder, BuildError
from ctcc.tuners.gemm.knobs import KERNEL_KNOBS, all_values, core_start, node_start
from ctcc.tuners.gemm.shapes import Dtype, Shape, read_shape, square
from ctcc.tuners.gemm.sources import as_number
from ctcc.tuners.gemm.table import Row, Table
from ctcc.tuning.processes import Launch
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import BuildFailure, Rules, TrialBuild, Workshop

# The timer judges its own result against the error bound, and fails if it is outside.
RULES = Rules(metric=r"^seconds (\S+)", ignore=(r"^error .*",), time_limit=3600, watch_files=False)
_FIXED_KNOBS = ("vectors", "columns", "vector_bytes")


def task(routine: str, dtype: Dtype, shape: Shape) -> Settings:
    """Settings say what is timed too, so that one runner serves every size."""
    return {"routine": routine, "dtype": dtype, "shape": str(shape)}


def size_arguments(shape: Shape) -> list[str]:
    return [f"{name}={size}" for name, size in shape._asdict().items()]


@dataclass(frozen=True)
class Timed:
    """Settings that have a `tile` replace all of the table's plans; others only add to it."""

    table: Table

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild | BuildFailure:
        dtype, shape = cast(Dtype, settings["dtype"]), read_shape(settings["shape"])
        try:
            timer = Builder(workshop.processes).timer(self._compiled_table(dtype, shape, settings), dtype)
        except BuildError as error:
            return BuildFailure("the compiler failed", str(error))
        code, arguments = timer.read_bytes(), timer_arguments(settings)
        return TrialBuild(cache.digest(code, arguments), len(code), (Launch((str(timer), *arguments)),))

    def _compiled_table(self, dtype: Dtype, shape: Shape, settings: Settings) -> Table:
        """The same for all trials that differ only at run time, so that they share a build."""
        table = Table(machine=self.table.machine)
        if "tile" in settings:
            kernel = core_start(table.hardware, dtype) | {name: settings[name] for name in KERNEL_KNOBS}
            table.put(Row(level="core", dtype=dtype, shape=square(1), settings=kernel))
            table.put(Row(level="node", dtype=dtype, shape=square(1), settings=node_start(1)))
            if "gpu" in settings:
                weights = {name: settings[name] for name in all_values("gpu", table.isa, dtype)}
                table.put(Row(level="gpu", dtype=dtype, shape=square(1), settings=weights | {"gpu": "100"}))
        elif "vectors" in settings:
            table.put(Row(level="fixed", dtype=dtype, shape=shape, settings=settings))
        else:
            table.rows = [row for row in self.table.rows if row.level in ("core", "node", "gpu")]
        return table


def timer_arguments(settings: Settings) -> tuple[str, ...]:
    """The run-time settings, without differences that change nothing."""
    shape, idle = read_shape(settings["shape"]), ("partition", "pieces") * (settings.get("threads") == "1")
    unsaid = ("dtype", "shape", *KERNEL_KNOBS, *_FIXED_KNOBS, *idle)
    said = {name: as_number(name, value) for name, value in settings.items() if name not in unsaid}
    if "cutoff" in said:
        said["cutoff"] = str(min(int(said["cutoff"]), *shape))
    return (*size_arguments(shape), *sorted(f"{name}={value}" for name, value in said.items()))

"""One guided search, of one level, precision and size: what it builds and times, and the row that wins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from ctcc import cache
from ctcc.machine.hardware import Hardware
from ctcc.searching.recording import TrialRecorder
from ctcc.searching.records import RunRecords
from ctcc.tuners.gemm.builder import Builder, BuildError, as_number
from ctcc.tuners.gemm.knobs import KERNEL_KNOBS, Ladders, Level, all_values, core_start, nearest, node_start
from ctcc.tuners.gemm.shapes import BYTES, Dtype, Shape, read_shape, square
from ctcc.tuners.gemm.table import Row, Table
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.processes import Launch, SearchInterrupted
from ctcc.tuning.results import Observer, Result
from ctcc.tuning.runner import Runner
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Settings, Space
from ctcc.tuning.strategies.guided import GuidedStrategy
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


@dataclass(frozen=True)
class LevelSearch:
    level: Level
    dtype: Dtype
    shape: Shape
    frozen: Settings  # what is timed, and the levels below
    ladders: Ladders
    start: Settings
    trials: int
    ranks: int = 1
    rests_on: object = None  # anything else whose change calls for a new search
    advise: Callable[[Runner], Settings] | None = None  # a start that needs measurements of its own

    def space(self) -> Space:
        """Its baseline is the start, with any block that outgrows this size cut down to it."""
        fixed = [Knob(name, (value,), required=value) for name, value in (self.frozen | self.start).items()]
        varied = [
            Knob(name, tuple(values), required=_within(values, self.start[name]))
            for name, values in self.ladders.items()
        ]
        return Space([*(knob for knob in fixed if knob.name not in self.ladders), *varied])


def run_step(step: LevelSearch, runner: Runner, hardware: Hardware, basis: str) -> Row:
    """Goes on from the stored trials of an interrupted search that had the same basis and start."""
    if step.advise:
        step = replace(step, start=step.advise(runner))
    space = step.space()
    records = RunRecords(
        "gemm",
        subject=cache.digest(step.level, step.dtype, tuple(step.shape)),
        workload=cache.digest(basis, hardware.key(), space.baseline),
        library="ctcc_gemm",
        features={**step.shape._asdict(), "element_bytes": BYTES[step.dtype], "ranks": step.ranks},
        hardware=hardware,
    )
    earlier = [trial for trial in records.earlier_trials() if trial.settings != space.baseline]
    plan = SearchPlan(max(0, step.trials - len(earlier)), earlier=earlier, patience=0.7)
    result = search(runner, space, GuidedStrategy(space), plan, TrialRecorder(records.keep, Observer()))
    if result.interrupted:
        raise SearchInterrupted
    records.keep_verdict(result)
    # A block that was only cut down to this size keeps its own value, for the next size to start from.
    changed = {name: value for name, value in result.best.items() if value != space.baseline[name]}
    return Row(
        level=step.level,
        dtype=step.dtype,
        shape=step.shape,
        ranks=step.ranks,
        settings=step.start | changed,
        gflops=float(f"{step.shape.gflops(_fastest_run(result)) / (3 if step.level == 'lu' else 1):.4g}"),
        speedup=round(result.speedup, 4),
        interval=(round(result.interval[0], 4), round(result.interval[1], 4)),
        trials=len(earlier) + len(result.trials),
        basis=basis,
    )


def seconds_of(runner: Runner, settings: Settings) -> float:
    """The median of a few runs."""
    space = Space(Knob(name, (value,), required=value) for name, value in settings.items())
    result = search(runner, space, GuidedStrategy(space), SearchPlan(0))
    if result.interrupted:
        raise SearchInterrupted
    return result.baseline_costs[0]


def _within(values: Sequence[str], wanted: str) -> str:
    return wanted if wanted in values else nearest(values, int(wanted))


def _fastest_run(result: Result) -> float:
    """Rates taken minutes apart are compared later, and the least disturbed runs compare best."""
    seconds = [result.baseline_costs[0] / result.speedup]
    for trial in result.trials:
        if trial.timings and trial.settings == result.best:
            seconds += [costs[0] for costs in trial.timings.costs]
        if trial.timings and trial.timings.reference == result.best:
            seconds += [costs[0] for costs in trial.timings.reference_costs]
    if fresh := result.confirmation:
        runs = fresh.timings.costs if result.confirmed else fresh.timings.reference_costs
        seconds += [costs[0] for costs in runs]
    return min(seconds)

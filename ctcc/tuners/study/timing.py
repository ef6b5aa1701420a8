"""One program of a study: its three builds, checked, then timed together at every thread count."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from ctcc.errors import CtccError
from ctcc.searching.openmp.host import started_with, this_host
from ctcc.toolchains.knobs import Settings, split_openmp
from ctcc.tuners.kernel_runs import PINNED, Case, build_plain, build_tuned, explore_kernel, own_environment
from ctcc.tuners.kernels import THREADED
from ctcc.tuners.study.request import FLOPS, Method, work_of
from ctcc.tuners.study.results import Speedup, StudyRow, Timing
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.pairing import compare
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.results import Costs, Observer, Timings

_BUILDS = ("o2", "predicted", "explored")
_REAL_BYTES = {"float": 4, "double": 8}


def measure_case(case: Case, method: Method) -> list[StudyRow]:
    counts = method.threads if case.variant in THREADED else (1,)
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        programs = {name: Path(scratch, str(index), case.kernel.name) for index, name in enumerate(_BUILDS)}
        for program in programs.values():
            program.parent.mkdir()
        build_plain(case, programs["o2"])
        _check(case, _launch(case, programs["o2"], counts[-1], case.checked_arguments))
        source = _build_predicted(case, programs["predicted"], method)
        best = _explore(case, programs["explored"], counts[-1], method.trials) if method.trials else None

        launches = {}
        for count in counts:
            for name in ("o2", "predicted"):
                launches[name, count] = _launch(case, programs[name], count, case.timed_arguments)
            if best is not None:
                launch = _launch(case, programs["explored"], count, case.timed_arguments)
                launches["explored", count] = started_with(split_openmp(best)[1], launch, this_host())
        launches["control", counts[-1]] = launches["o2", counts[-1]]
        if counts[-1] > 1 and case.kernel.places_memory(case.variant):
            arguments = (*case.timed_arguments, "--placement=serial")
            launches["unplaced", counts[-1]] = _launch(case, programs["o2"], counts[-1], arguments)
        comparisons = compare_launches(list(launches.values()), method.rounds, case.rules)
    costs = {key: each.timings.costs for key, each in zip(launches, comparisons, strict=True)}
    return list(_rows(case, method, costs, source, best))


def _launch(case: Case, program: Path, threads: int, arguments: tuple[str, ...]) -> Launch:
    settings = PINNED | {"omp_threads": str(threads)} if case.variant in THREADED else {}
    return started_with(settings, Launch((str(program), *arguments)), this_host())


def _check(case: Case, launch: Launch) -> None:
    """Every other build must then print what this one does."""
    with Processes() as processes:
        done = processes.run(launch, 3600)
    if not done.succeeded:
        remedy = "Give a smaller --scale" if done.status == 2 else "Leave it out, or try another compiler"
        raise CtccError(
            f"{case.kernel.name} ({case.variant}, {case.precision}) {done.ending}. {remedy}.\n"
            + done.error_tail()
        )


def _build_predicted(case: Case, program: Path, method: Method) -> str:
    source = build_tuned(case, program)
    if source == "measured" and method.trials:
        # An earlier search's winner is no prediction to hold a new search against.
        with own_environment({"CTCC_FROZEN": "1"}):
            return build_tuned(case, program)
    return source


def _explore(case: Case, program: Path, threads: int, trials: int) -> Settings:
    """A search leaves alone what the environment sets, so the threads stay as the study has them."""
    with own_environment(_launch(case, program, threads, ()).env):
        summary = explore_kernel(case, trials, Observer(), program)
    if summary["interrupted"]:
        raise KeyboardInterrupt
    return dict(summary["best"])


def _rows(
    case: Case,
    method: Method,
    costs: dict[tuple[str, int], tuple[Costs, ...]],
    source: str,
    best: Settings | None,
) -> Iterator[StudyRow]:
    work = work_of(case.kernel, method.scale)
    counts = [count for name, count in costs if name == "o2"]

    def gain(of: tuple[str, int], over: tuple[str, int]) -> Speedup:
        comparison = compare(Timings({}, costs[over], costs[of]))
        return Speedup(comparison.speedup, comparison.interval)

    def timing(name: str, count: int) -> Timing:
        seconds, over_o2 = median(run[0] for run in costs[name, count]), gain((name, count), ("o2", count))
        rate = work.operations / seconds / 1e9 if work else None
        return Timing(seconds, rate, over_o2.speedup, over_o2.interval)

    for count in counts:
        yield StudyRow(
            kernel=case.kernel.name,
            variant=case.variant,
            precision=case.precision,
            threads=None if case.variant == "cuda" else count,
            size=case.size,
            unit=work.unit if work else None,
            intensity=work.operations / work.reals_moved / _REAL_BYTES[case.precision]
            if work and work.unit == FLOPS
            else None,
            source=source,
            best=best,
            o2=timing("o2", count),
            predicted=timing("predicted", count),
            explored=None if best is None else timing("explored", count),
            control=gain(("control", counts[-1]), ("o2", counts[-1])).speedup,
            scaling=gain(("o2", count), ("o2", counts[0])) if count > counts[0] else None,
            first_touch=gain(("o2", count), ("unplaced", count)) if ("unplaced", count) in costs else None,
        )

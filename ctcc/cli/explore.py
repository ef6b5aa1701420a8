"""`ctcc --explore`."""

from typing import Annotated

import typer

from ctcc.cli.options import AsJson, ClusterOption, CompilerArguments
from ctcc.cli.saving import leave_stdout_to
from ctcc.cli.searching import (
    AbsTolerance,
    Check,
    Clock,
    ClockOption,
    EmitPatch,
    ExitStatus,
    HigherIsBetter,
    Ignore,
    IgnoreFile,
    MemoryGrowth,
    Metric,
    Objective,
    ObjectiveOption,
    Outputs,
    Report,
    Seconds,
    Send,
    Timeout,
    Tolerance,
    present,
    require_cluster,
    require_metric,
)
from ctcc.errors import CtccError
from ctcc.report.progress import Progress


# The signature is the list of options, which is how typer wants it.
def explore(
    context: typer.Context,
    arguments: CompilerArguments,
    trials: Annotated[
        int | None, typer.Option("--explore", metavar="N", min=1, help="Try at most N builds.")
    ] = None,
    seconds: Seconds = None,
    run: Annotated[
        list[str] | None,
        typer.Option(metavar="'CMD {}'", help="A shell command to time; {} is the program. Repeatable."),
    ] = None,
    output: Outputs = None,
    check: Check = None,
    ignore: Ignore = None,
    ignore_file: IgnoreFile = None,
    metric: Metric = None,
    higher_is_better: HigherIsBetter = False,
    tolerance: Tolerance = None,
    abs_tolerance: AbsTolerance = None,
    exit_status: ExitStatus = None,
    objective: ObjectiveOption = Objective.time,
    clock: ClockOption = Clock.wall,
    memory_growth: MemoryGrowth = 10,
    timeout: Timeout = 60,
    report: Report = None,
    emit_patch: EmitPatch = None,
    cluster: ClusterOption = None,
    send: Send = None,
    as_json: AsJson = False,
) -> None:
    """As `ctcc --explore N [OPTIONS] ARGS`: find the fastest build that gives the same output."""
    # These bring in numpy, which the other verbs can do without.
    from ctcc.searching.budget import Budget
    from ctcc.tuners.file.explore import explore as search
    from ctcc.tuners.file.request import Workloads, read_sources, require_destinations
    from ctcc.tuning.subject import Rules

    if trials is None and seconds is None:
        raise CtccError("A search needs a budget. Give --explore N for N builds, or --time 5m.")
    require_metric(metric, higher_is_better)
    require_cluster(cluster, send)
    rules = Rules(
        check,
        tuple(ignore or ()),
        metric,
        higher_is_better,
        tolerance,
        objective.value,
        timeout,
        clock=clock.value,
        memory_growth=memory_growth / 100,
    )
    rules = rules.allowing(abs_tolerance, ignore_file, exit_status)
    workloads = Workloads(tuple(run or ()), tuple(output or ()), rules)
    budget, written = Budget(trials, seconds), [path for path in (report, emit_patch) if path]
    leave_stdout_to(written)
    if cluster is None:
        sources = read_sources(context.obj, arguments)
        require_destinations(sources.output, written, sources.inputs, workloads)
        summary = search(sources, workloads, budget, Progress(trials))
    else:
        from ctcc.tuners.cluster.explore import Exploration, explore_on_cluster

        asked = Exploration(context.obj, arguments, workloads, send or [], written)
        summary = explore_on_cluster(cluster, asked, budget, Progress(trials))
    present(summary, report, emit_patch, as_json)

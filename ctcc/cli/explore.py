"""`ctcc --explore`."""

from dataclasses import replace
from typing import Annotated

import typer

from ctcc.cli import options
from ctcc.cli.output import INTERRUPTED_STATUS, leave_stdout_to, present, show
from ctcc.errors import CtccError
from ctcc.report.progress import Progress
from ctcc.searching.compile_command import CommandWords
from ctcc.tuners.file.explore import explore as search
from ctcc.tuners.file.request import Workloads, read_sources, require_destinations
from ctcc.tuning.plan import Budget


@options.with_option_groups
def explore(
    *,
    context: typer.Context,
    arguments: options.CompilerArguments,
    trials: Annotated[
        int | None, typer.Option("--explore", metavar="N", min=1, help="Try at most N builds.")
    ] = None,
    seconds: options.Seconds = None,
    run: Annotated[
        list[str] | None,
        options.valued("'CMD {}'", "A shell command to time; {} is the program. Repeatable."),
    ] = None,
    judging: options.BuildOptions,
    objective: options.Objective = "time",
    report: options.Report = None,
    emit_patch: options.EmitPatch = None,
    cluster: options.Cluster = None,
    send: options.Send = None,
    as_json: options.AsJson = False,
) -> None:
    """As `ctcc --explore N [OPTIONS] ARGS`: find the fastest build that gives the same output.

    With -c, it times up to N schedules of each loop nest alone, and needs no program.
    """
    if trials is None and seconds is None:
        raise CtccError("A search needs a budget. Give --explore N for N builds, or --time 5m.")
    options.require_cluster(cluster, send)
    workloads = Workloads(tuple(run or ()), judging.outputs, replace(judging.rules(), objective=objective))
    budget, written = Budget(trials, seconds), [path for path in (report, emit_patch) if path]
    if not CommandWords(arguments).invocation.links:
        if run or written or objective != "time" or judging != options.BuildOptions():
            raise CtccError(
                "With -c, each loop nest is timed alone, so only --time, --cluster and --json apply. "
                "For the other options, drop -c and list all of the program's sources."
            )
        _explore_nests(context.obj, arguments, budget, cluster, send or [], as_json)
        return
    leave_stdout_to(written)
    if cluster is None:
        sources = read_sources(context.obj, arguments)
        require_destinations(sources.output, written, sources.inputs, workloads)
        summary = search(sources, workloads, budget, Progress(trials))
    else:
        from ctcc.tuners.cluster.explore import Exploration, explore_on_cluster

        asked = Exploration(context.obj, arguments, workloads)
        summary = explore_on_cluster(cluster, asked, send or [], written, budget, Progress(trials))
    present(summary, report, emit_patch, as_json)


def _explore_nests(
    called_as: str, arguments: list[str], budget: Budget, cluster: str | None, send: list[str], as_json: bool
) -> None:
    from ctcc.report.nests import describe_nests
    from ctcc.tuners.nests.explore import explore_nests

    if cluster is None:
        summary = explore_nests(called_as, arguments, budget, Progress(None))
    else:
        from ctcc.tuners.cluster.nests import explore_nests_on_cluster

        summary = explore_nests_on_cluster(cluster, called_as, arguments, send, budget, Progress(None))
    show(summary, describe_nests, as_json)
    if summary.interrupted:
        raise typer.Exit(INTERRUPTED_STATUS)

"""`ctcc mpi`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from ctcc.cli import options
from ctcc.cli.options import LEADING_OPTIONS, AsJson, Report, counted, timed, valued
from ctcc.cli.output import note, prepare_to_write, present, show
from ctcc.errors import CtccError
from ctcc.report.progress import Progress
from ctcc.searching.destinations import named_in_shell, named_in_words
from ctcc.tuners.mpi.deciding import advise, describe, explain, job_script
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.running import run_and_exit

app = typer.Typer(help="Tune and predict MPI run-time parameters.", no_args_is_help=True)

Command = Annotated[list[str], typer.Argument(metavar="-- mpirun|mpiexec|srun ARGS...", hidden=True)]
Name = Annotated[
    str | None, typer.Option(help="Treat all commands with this name as one, whatever their arguments.")
]
Tolerance = Annotated[
    float | None,
    typer.Option(metavar="REL", min=0, max=1, help="Let floating-point reductions differ by this much."),
]


@dataclass
class MpiRunOptions(options.RunOptions):
    tolerance: Tolerance = None
    timeout: options.Timeout = 600


@app.command(context_settings=LEADING_OPTIONS)
@options.with_option_groups
def tune(
    *,
    command: Command,
    given: options.SettingsBudget,
    judging: MpiRunOptions,
    name: Name = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find the parameters that run a job fastest with the same output."""
    # It brings in numpy, which `run` can do without.
    from ctcc.tuners.mpi.tune import tune_mpi

    rules, budget, job = judging.rules(), given.limits(), MpiJob(command, name)
    prepare_to_write([report], [*job.programs, *named_in_words(command), *named_in_shell([rules.check])])
    summary = tune_mpi(job, judging.outputs, rules, budget, Progress(budget.trials))
    present(summary, report, None, as_json)


@app.command(context_settings=LEADING_OPTIONS)
def run(
    command: Command,
    only_explain: Annotated[
        bool, typer.Option("--explain", help="Run nothing; say what would be set, and why.")
    ] = False,
    only_print: Annotated[
        bool, typer.Option("--print", help="Run nothing; print lines for a job script.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Run nothing; print the explanation as JSON.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--profile", help="Profile it again, as after a change of input.")
    ] = False,
    tolerance: Tolerance = None,
    timeout: Annotated[float | None, timed("--timeout", "End the job after this long.")] = None,
    name: Name = None,
) -> None:
    """Launch a job with predicted parameters. The first run of a command is profiled instead."""
    job = MpiJob(command, name)
    if only_explain or only_print or as_json:
        if again:
            raise CtccError(
                "--profile runs the job, and --explain, --print and --json do not. Give them in turn."
            )
        show(explain(job, advise(job, tolerance or 0)), job_script if only_print else describe, as_json)
        return
    run_and_exit(job, tolerance or 0, timeout, again)


@app.command(context_settings=LEADING_OPTIONS)
def sample(
    command: Annotated[list[str], typer.Argument(metavar="-- mpirun|mpiexec|srun OPTIONS...", hidden=True)],
    mpicc: Annotated[str, valued("COMPILER", "The C compiler of the launcher's MPI.")] = "mpicc",
    rounds: Annotated[int, counted("Time each setting so often.", most=10_000)] = 9,
    program: Annotated[list[str] | None, valued("NAME", "Only this bundled program. Repeatable.")] = None,
) -> None:
    """Measure the bundled MPI programs under your launcher, as data for ctcc-train."""
    from ctcc.tuners.mpi.sampling import sample

    stored = sample(MpiJob(command), mpicc, program or (), rounds, note)
    print(f"Stored {stored} measurements. Run ctcc-train to learn from them.")

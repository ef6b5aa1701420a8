"""`ctcc omp`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from ctcc.cli import options
from ctcc.cli.options import LEADING_OPTIONS, AsJson, Report
from ctcc.cli.output import prepare_to_write, present, print_json, show
from ctcc.driver.process import say
from ctcc.report.progress import Progress
from ctcc.saving import save, save_text
from ctcc.searching.destinations import named_in_shell, named_in_words
from ctcc.searching.openmp.host import started_with, this_host
from ctcc.searching.openmp.program import Program
from ctcc.searching.openmp.space import crowding, users_variables
from ctcc.toolchains.knobs import Settings
from ctcc.tuners.openmp.running import become_tuned, stored_start
from ctcc.tuning.processes import Launch, as_words

app = typer.Typer(help="Tune, start and trace OpenMP programs.", no_args_is_help=True)

Command = Annotated[list[str], typer.Argument(metavar="-- PROGRAM [ARGS]...", hidden=True)]


@app.command(context_settings=LEADING_OPTIONS)
@options.with_option_groups
def tune(
    *,
    command: Command,
    given: options.SettingsBudget,
    judging: options.RunOptions,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find a program's fastest threads, binding, schedule and memory placement with the same output."""
    # It brings in numpy, which `run` can do without.
    from ctcc.tuners.openmp.tune import tune_openmp

    rules, budget, program = judging.rules(), given.limits(), Program(command)
    prepare_to_write([report], [*program.named, *named_in_words(command), *named_in_shell([rules.check])])
    summary = tune_openmp(program, judging.outputs, rules, budget, Progress(budget.trials))
    present(summary, report, None, as_json)


@app.command(context_settings=LEADING_OPTIONS)
def run(
    command: Command,
    only_print: Annotated[bool, typer.Option("--print", help="Run nothing; print the command.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Run nothing; print the settings.")] = False,
) -> None:
    """Start a program with the best settings that `omp tune` or `--explore` has confirmed."""
    if not (as_json or only_print):
        become_tuned(command)
    settings = _stored_settings(command)
    words = as_words(started_with(settings, Launch(tuple(command)), this_host()))
    if as_json:
        print_json({"settings": settings, "command": words})
    else:
        print(shlex.join(words))


@app.command(context_settings=LEADING_OPTIONS)
def trace(
    command: Command,
    tuned: Annotated[bool, typer.Option("--tuned", help="Use the settings that `omp run` would.")] = False,
    file: Annotated[
        Path, typer.Option("--trace", metavar="FILE.json", help="Where to write the trace for Perfetto.")
    ] = Path("ctcc-trace.json"),
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Run a program once, and show how each thread works and waits."""
    from ctcc.report.redaction import Redactor
    from ctcc.report.trace import describe_trace, render_trace
    from ctcc.tuners.openmp.trace.recording import record
    from ctcc.tuners.openmp.trace.summary import chrome_trace, name_regions, summarise_trace, timeline

    program = Program(command)
    prepare_to_write([file, report], [*program.named, *named_in_words(command)])
    settings = _stored_settings(command) if tuned else {}
    launch = started_with(settings, Launch(tuple(command)), this_host())
    is_stdout_taken = as_json or sys.stdout is sys.stderr
    recording = record(launch, output=sys.stderr.fileno() if is_stdout_taken else None)
    names = name_regions(recording.process)
    summary = summarise_trace(recording, names, this_host())
    content, notes = chrome_trace(recording.process, shlex.join(Redactor().words(command)), names)
    summary |= {"command": as_words(launch), "settings": settings, "trace": str(file)}
    summary["notes"] += notes + ([] if tuned else crowding(this_host(), users_variables(command), {}))
    save(file, content)
    if report:
        save_text(report, render_trace(summary, timeline(recording.process)))
    show(summary, describe_trace, as_json)
    # A process that a signal ended has a negative status in Python.
    raise typer.Exit(recording.status if recording.status >= 0 else 128 - recording.status)


def _stored_settings(command: list[str]) -> Settings:
    settings, _, _, notes = stored_start(command)
    for note in notes:
        say(note)
    return settings

"""`ctcc tune`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ctcc.cli.options import AsJson, ClusterOption, print_json
from ctcc.cli.project_options import (
    Build,
    Clean,
    Configure,
    HeldOut,
    Runs,
    describe_commands,
    project_commands,
)
from ctcc.cli.saving import prepare_to_write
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
from ctcc.driver.preferences import PROJECT_FILE
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE
from ctcc.report.progress import Progress
from ctcc.saving import save
from ctcc.searching.destinations import named_in_shell, require_place

_DEFAULT_TRIALS = 30


class Format(str, Enum):
    cmake = "cmake"
    make = "make"


# The signature is the list of options, which is how typer wants it.
def tune(
    build: Build = None,
    run: Runs = None,
    configure: Configure = None,
    clean: Clean = None,
    held_out: HeldOut = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Try at most N builds; {_DEFAULT_TRIALS} unless told."),
    ] = None,
    seconds: Seconds = None,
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
    emit: Annotated[
        Format | None,
        typer.Option(help="Write the lock as ctcc.cmake or ctcc.mk. Alone, it starts no search."),
    ] = None,
    cluster: ClusterOption = None,
    send: Send = None,
    as_json: AsJson = False,
) -> None:
    """Find the fastest build of this folder's project that gives the same output, and write ctcc.lock."""
    # These bring in numpy, which the other verbs can do without.
    from ctcc.driver.lock_file import write_lock
    from ctcc.searching.budget import Budget
    from ctcc.tuners.project.request import Project, commands_in_file
    from ctcc.tuners.project.tune import tune_project
    from ctcc.tuning.subject import Rules

    root = Path.cwd()
    if emit and not (build or run or budget or seconds or cluster):
        path = _emit(root, emit)
        if as_json:
            print_json({"emitted": str(path)})
        return
    require_metric(metric, higher_is_better)
    require_cluster(cluster, send)
    commands = project_commands(root, run, build=build, configure=configure, clean=clean, held_out=held_out)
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
    project = Project(root, **commands, outputs=tuple(output or ()), rules=rules)
    named = named_in_shell([project.configure, project.build, *project.runs, project.held_out, check])
    prepare_to_write([report, emit_patch], named, also_written=_own_files(root, emit))
    if from_file := {name: each for name, each in commands_in_file(root).items() if commands[name] == each}:
        typer.echo(
            "\n".join([f"Running these commands of {PROJECT_FILE}:", *describe_commands(from_file)]), err=True
        )
    trials = budget or (None if seconds else _DEFAULT_TRIALS)
    if cluster is None:
        tuned = tune_project(project, Budget(trials, seconds), Progress(trials), tries_native=True)
    else:
        from ctcc.tuners.cluster.tune import tune_on_cluster

        tuned = tune_on_cluster(cluster, project, send or [], Budget(trials, seconds), Progress(trials))
    summary = tuned.summary
    if tuned.is_needed and (summary["confirmed"] or not summary["interrupted"]):
        write_lock(root, tuned.lock, tuned.profiles, write=save)
        summary["output"] = LOCK_FILE
    elif (root / LOCK_FILE).exists():
        typer.echo(f"The earlier {LOCK_FILE} is left as it was.", err=True)
    if emit and (root / LOCK_FILE).exists():
        _emit(root, emit)
    present(summary, report, emit_patch, as_json)


def shims() -> None:
    """Print a folder that, first on PATH, sends calls of gcc, clang, cc and gfortran through ctcc."""
    from ctcc.tuners.project.shims import shims_folder

    print(shims_folder())


def _own_files(root: Path, emit: Format | None) -> list[Path]:
    """Those whose names ctcc chooses, checked. A link that came with the checkout could lead anywhere."""
    from ctcc.tuners.project.emit import destination

    require_place(lock := root / LOCK_FILE)
    if lock.is_symlink() and not _is_a_lock(lock):
        raise CtccError(f"{lock} is a link to {lock.readlink()}, which is not a lock. Remove the link.")
    return [lock, *([destination(root, emit.value)] if emit else [])]


def _is_a_lock(path: Path) -> bool:
    from ctcc.driver.lock_file import read_checked

    try:
        return path.is_file() and bool(read_checked(str(path)))
    except CtccError:
        return False


def _emit(root: Path, kind: Format) -> Path:
    from ctcc.tuners.project.emit import emit

    path, notes = emit(root, kind.value)
    typer.echo("\n".join([*notes, f"Wrote {path.name}; its second line says how to use it."]), err=True)
    return path

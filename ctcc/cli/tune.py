"""`ctcc tune`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from ctcc.cli import options
from ctcc.cli.output import note, prepare_to_write, present, print_json
from ctcc.cli.project_options import ProjectOptions, describe_commands
from ctcc.driver.lock_file import read_checked, write_lock
from ctcc.driver.preferences import PROJECT_FILE
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE
from ctcc.report.progress import Progress
from ctcc.saving import save
from ctcc.searching.destinations import named_in_shell, require_place
from ctcc.tuners.project.emit import destination, emit
from ctcc.tuners.project.request import Project, commands_in_file
from ctcc.tuners.project.tune import tune_project
from ctcc.tuning.plan import Budget

_DEFAULT_TRIALS = 30

BuildSystem = Literal["cmake", "make"]


@options.with_option_groups
def tune(
    *,
    given: ProjectOptions,
    budget: Annotated[
        int | None, options.counted(f"Try at most N builds; {_DEFAULT_TRIALS} unless told.")
    ] = None,
    seconds: options.Seconds = None,
    judging: options.BuildOptions,
    objective: options.Objective = "time",
    report: options.Report = None,
    emit_patch: options.EmitPatch = None,
    emit: Annotated[
        BuildSystem | None,
        typer.Option(help="Write the lock as ctcc.cmake or ctcc.mk. Alone, it starts no search."),
    ] = None,
    cluster: options.Cluster = None,
    send: options.Send = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the fastest build of this folder's project that gives the same output, and write ctcc.lock."""
    root = Path.cwd()
    if emit and not (given.build or given.run or budget or seconds or cluster):
        path = _emit(root, emit)
        if as_json:
            print_json({"emitted": str(path)})
        return
    options.require_cluster(cluster, send)
    commands, rules = given.commands(root), replace(judging.rules(), objective=objective)
    project = Project(root, **commands, outputs=judging.outputs, rules=rules).checked()
    named = named_in_shell([project.configure, project.build, *project.runs, project.held_out, rules.check])
    prepare_to_write([report, emit_patch], named, also_written=_own_files(root, emit))
    if from_file := {name: each for name, each in commands_in_file(root).items() if commands[name] == each}:
        note("\n".join([f"Running these commands of {PROJECT_FILE}:", *describe_commands(from_file)]))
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
        note(f"The earlier {LOCK_FILE} is left as it was.")
    if emit and (root / LOCK_FILE).exists():
        _emit(root, emit)
    present(summary, report, emit_patch, as_json)


def _own_files(root: Path, emit: BuildSystem | None) -> list[Path]:
    """Those whose names ctcc chooses, checked. A link that came with the checkout could lead anywhere."""
    require_place(lock := root / LOCK_FILE)
    if lock.is_symlink() and not _is_a_lock(lock):
        raise CtccError(f"{lock} is a link to {lock.readlink()}, which is not a lock. Remove the link.")
    return [lock, *([destination(root, emit)] if emit else [])]


def _is_a_lock(path: Path) -> bool:
    try:
        return path.is_file() and bool(read_checked(str(path)))
    except CtccError:
        return False


def _emit(root: Path, kind: BuildSystem) -> Path:
    path, notes = emit(root, kind)
    note("\n".join([*notes, f"Wrote {path.name}; its second line says how to use it."]))
    return path

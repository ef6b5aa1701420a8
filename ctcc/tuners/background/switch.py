"""Turning sampling on and off for a project, and running it in the foreground."""

import os
import re
import shutil
from pathlib import Path

from ctcc.driver.background import APPROVAL_FILE, COMPILES, IN_USE, enqueue, root_with, start_worker
from ctcc.driver.winners import NESTS, family_folder
from ctcc.errors import CtccError
from ctcc.locations import ROOT_LINK, background_folder, make_folder
from ctcc.tuners.background import host, winners
from ctcc.tuners.background.state import Approval, Limits, folder_of, read_approval, read_findings, write
from ctcc.tuners.background.supervision import sweep
from ctcc.tuners.background.worker import Worker
from ctcc.tuners.project.request import Project, commands_in_file
from ctcc.tuning.results import Observer

# What builds commonly need. The rest of an environment may hold secrets, so it is not stored.
_RECORDED = re.compile(
    r"\w*PATH|USER|LOGNAME|LANG|LC_\w+|TMPDIR|CC|CXX|FC|(C|CXX|CPP|F|FC|LD)FLAGS|LDLIBS|LIBS|OMP_\w+"
    r"|CTCC_(CC|CXX|TARGET|MATH|SYSTEM_ROOT)"
)


def root_here() -> Path | None:
    """Of the project around the working folder, if sampling is or was on for it."""
    root = root_with(ROOT_LINK, os.getcwd())
    return Path(root) if root else None


def approval_here() -> Approval:
    root = root_here()
    if not (approval := root and read_approval(folder_of(root))):
        raise CtccError("Background sampling is not on here. Run `ctcc background on` in the project.")
    if objection := approval.objection():
        raise CtccError(f"Background sampling is suspended: {objection}.")
    return approval


def turn_on(project: Project, limits: Limits, variables: list[str]) -> Approval:
    if project.has_commands and not (project.checked().clean or "").strip():
        raise CtccError(
            "`ctcc background apply` will have to rebuild everything. Give the command that removes the "
            "objects, as in --clean 'make clean', or put it in ctcc.toml."
        )
    if unset := [name for name in variables if name not in os.environ]:
        raise CtccError(f"--env {unset[0]} names no variable that is set. Export it first.")
    environment = {
        name: value for name, value in os.environ.items() if name in variables or _RECORDED.fullmatch(name)
    }
    approval = Approval(project, limits, environment, commands_in_file(project.root))
    try:
        write(approval.folder / APPROVAL_FILE, approval)
    except UnicodeError as error:
        raise CtccError("A command, a variable or the project's path is not UTF-8. Change it.") from error
    if not (link := approval.folder / ROOT_LINK).is_symlink():
        link.symlink_to(project.root)
    if project.has_commands:
        shutil.rmtree(approval.folder / COMPILES, ignore_errors=True)
    else:
        make_folder(str(approval.folder / COMPILES))
    return approval


def turn_off(root: Path, forget: bool) -> bool:
    """Returns once nothing of the project's is running. True if a winner stays in use."""
    folder = folder_of(root)
    (folder / APPROVAL_FILE).unlink(missing_ok=True)
    with host.taken_over():
        sweep()
        shutil.rmtree(folder / COMPILES, ignore_errors=True)
        for entry in host.queued():
            if entry.name == folder.name:
                entry.unlink()
        for name in read_findings(folder).nest_winners if forget else ():
            Path(family_folder(NESTS), Path(name).name).unlink(missing_ok=True)
        kept = not forget and winners.read(folder, IN_USE) is not None
        if not kept and (forget or winners.read(folder, winners.FOUND) is None):
            shutil.rmtree(folder)
        if not any(folder.parent.iterdir()):
            shutil.rmtree(background_folder(), ignore_errors=True)
    if host.queued():
        start_worker()
    return kept


def drain_now(observer: Observer) -> None:
    """The project here joins the queue, if there is one."""
    root = root_here()
    if root or not host.queued():
        enqueue(str(approval_here().project.root))
    if host.has_worker():
        observer.note("Taking over from the worker...")
    with host.taken_over():
        Worker(foreground=True, observer=observer).drain()

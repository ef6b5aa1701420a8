"""`ctcc background apply`: the one step that works in the user's tree, and only when asked."""

import os
import subprocess
from pathlib import Path

from ctcc import cache
from ctcc.driver.background import host_folder
from ctcc.driver.job import Job
from ctcc.driver.lock import Lock
from ctcc.driver.lock_compiler import find_compiler
from ctcc.driver.preferences import Preferences
from ctcc.driver.unit import DoesNotPreprocess
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.locations import find_lock
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.tuners.background import winners
from ctcc.tuners.background.state import Approval, read_findings
from ctcc.tuners.project.shims import find_name_test, through_ctcc


def why_unused(root: Path) -> str | None:
    """What keeps compiles from the project's winner."""
    if lock := os.environ.get("CTCC_LOCK") or find_lock(str(root)):
        return f"{lock} takes precedence"
    return "builds here are frozen" if Preferences(str(root)).frozen else None


def may_lose_to_plain(approval: Approval, lock: Lock) -> bool:
    """Whether this winner was never timed against a plain compile, which rewrites nests here."""
    if read_findings(approval.folder).beat_plain:
        return False
    root = approval.project.root
    folders = sorted({f"-I{(root / path).parent}" for path in lock.inputs})
    sources = (root / source for source in lock.builds[lock.family].checked)
    return any(_may_have_nests(source, folders, lock.compiler) for source in sources if source.is_file())


def _may_have_nests(source: Path, folders: list[str], compiler_name: str) -> bool:
    """The lock does not hold the source's command, so one that fails without it counts too."""
    invocation = parse_gnu(["-O2", *folders, "-c", str(source)])
    compiler = find_compiler(compiler_name, cxx=any(each.language == "c++" for each in invocation.sources))
    if compiler is None:
        return True
    job = Job(compiler, invocation, Preferences(str(source.parent)), Watched())
    try:
        return bool(job.edits({"nests": "on"}))
    except DoesNotPreprocess:
        return True


def apply(approval: Approval) -> Lock:
    project, folder = approval.project, approval.folder
    if not (lock := winners.read(folder, winners.FOUND)):
        raise CtccError("There is no winner to apply yet. `ctcc background now` looks for one.")
    if reason := why_unused(project.root):
        raise CtccError(f"A rebuild would not use the winner: {reason}. Change that first.")
    if may_lose_to_plain(approval, lock):
        raise CtccError(
            "An earlier ctcc found this winner, and never compared it with a plain compile, whose rewritten "
            "loop nests may be faster. Run `ctcc background now` first."
        )
    if not _succeeds(project.clean, project.root):
        raise CtccError(f"`{project.clean}` failed, so old objects may remain. Correct it, and apply again.")
    winners.use_in_full(folder, lock)
    last_compile = cache.stamp(f"{host_folder()}/built")
    if not (_succeeds(project.configure, project.root) and _succeeds(project.build, project.root)):
        _succeeds(project.clean, project.root)
        winners.use_none(folder)
        raise CtccError(
            "The build failed, so the tree was cleaned and the winner set aside. Build as usual. If the "
            f"tree was configured for a compiler other than {lock.compiler}, approve a --configure too."
        )
    if cache.stamp(f"{host_folder()}/built") == last_compile:
        winners.use_none(folder)
        raise CtccError(
            "The build compiled nothing through ctcc. See that the clean command removes every object. "
            "A configured folder remembers its compiler, so approve a --configure that starts afresh, "
            "such as 'rm -rf build && cmake -B build'."
        )
    return lock


def _succeeds(command: str | None, root: Path) -> bool:
    environment = os.environ | through_ctcc(by_name=bool(find_name_test(root)))
    return not command or subprocess.run(command, shell=True, cwd=root, env=environment).returncode == 0

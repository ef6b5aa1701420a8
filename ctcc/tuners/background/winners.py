"""A project's winners, kept as locks in the user's state.

`found` is the latest confirmed one, and `applied` the one that the tree was last rebuilt with. Compiles
read `in-use`, which is as much of `found` as is safe beside the objects that the tree already has.
"""

import copy
import shutil
from pathlib import Path

from ctcc.driver.background import IN_USE
from ctcc.driver.lock import Lock
from ctcc.driver.lock_file import PROFILES_FOLDER, Profile, read_lock, write_lock
from ctcc.locations import LOCK_FILE, make_folder
from ctcc.searching.lock_status import read_profile

FOUND, APPLIED = "found", "applied"
# No machine has these instructions, so the planner holds back what it would on another CPU: the full
# target, and any knob that could change this code's results.
_NO_MACHINE = "a-clean-build"


def read(folder: Path, which: str) -> Lock | None:
    path = folder / which / LOCK_FILE
    return read_lock(str(path)) if path.exists() else None


def promote(folder: Path, lock: Lock, profiles: dict[str, Profile], own_family: str) -> None:
    """`own_family` is that of the compiler which builds the project when it is left alone."""
    _write(folder / FOUND, lock, profiles)
    if applied := read(folder, APPLIED):
        if _shared_by_objects(applied) == _shared_by_objects(lock):
            _write(folder / IN_USE, lock, profiles)
    elif lock.builds[own_family].speedup > 1:
        _write(folder / IN_USE, _beside_plain_objects(lock, own_family), profiles)
    else:
        _remove(folder / IN_USE)


def withdraw(folder: Path) -> None:
    """What has been applied stays in use, since the tree's objects need it."""
    if not read(folder, APPLIED):
        _remove(folder / IN_USE)
    _remove(folder / FOUND)


def use_in_full(folder: Path, lock: Lock) -> None:
    """The found lock, for a tree that has just been cleaned."""
    names = filter(None, (build.profile for build in lock.builds.values()))
    profiles = {name: read_profile(folder / FOUND / PROFILES_FOLDER / name) for name in names}
    for which in (APPLIED, IN_USE):
        _write(folder / which, lock, profiles)


def use_none(folder: Path) -> None:
    """For a tree that has just been cleaned."""
    for which in (IN_USE, APPLIED):
        _remove(folder / which)


def _write(folder: Path, lock: Lock, profiles: dict[str, Profile]) -> None:
    make_folder(str(folder))
    write_lock(folder, lock, profiles)


def _remove(folder: Path) -> None:
    (folder / LOCK_FILE).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def _shared_by_objects(lock: Lock) -> object:
    """Objects that differ in these may not link, or may disagree on how values are laid out and passed."""
    builds = {
        family: (build.compiler_version, "lto" in build.settings, build.settings.get("target") == "full")
        for family, build in lock.builds.items()
    }
    return lock.family, lock.instructions, builds


def _beside_plain_objects(lock: Lock, own_family: str) -> Lock:
    safe = copy.deepcopy(lock)
    safe.family = own_family
    for build in safe.builds.values():
        if build.settings.pop("lto", None) or build.settings.get("target") == "full":
            safe.instructions = _NO_MACHINE
    return safe

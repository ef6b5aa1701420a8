"""What has changed since a lock and its profiles were made."""

import os
from pathlib import Path
from typing import Any

from ctcc.driver.lock import instructions_of, settings_in_force
from ctcc.driver.lock_compiler import find_compiler
from ctcc.driver.lock_file import PROFILES_FOLDER, Profile, profile_name, read_lock
from ctcc.driver.preferences import Preferences
from ctcc.locations import find_lock
from ctcc.toolchains.profile_tools import PROFILE_SUFFIXES

_FILES_NAMED = 5


def lock_status() -> dict[str, Any] | None:
    """Of the lock that serves the working folder, if one does. `stale` holds sentences."""
    path = os.environ.get("CTCC_LOCK") or find_lock(os.getcwd())
    if not path:
        return None
    lock, root = read_lock(path), os.path.dirname(os.path.realpath(path))
    build, stale = lock.builds[lock.family], []
    if edited := lock.edited_inputs(root):
        more = f" and {len(edited) - _FILES_NAMED} more" if len(edited) > _FILES_NAMED else ""
        stale.append(f"{', '.join(edited[:_FILES_NAMED])}{more} changed; changed code keeps your flags")
    compiler = find_compiler(lock.compiler, cxx=False)
    if compiler is None:
        stale.append(
            f"{lock.compiler} is not on PATH; cc gets the lock's best for its family, if there is one"
        )
    elif compiler.version != build.compiler_version:
        stale.append(
            f"{lock.family} is {compiler.version}, not {build.compiler_version}; your flags are kept"
        )
    preferences = Preferences(root)
    hardware = preferences.target()[0]
    settings, left_out = settings_in_force(lock, lock.family, hardware, preferences)
    stale += left_out
    if instructions_of(hardware) != lock.instructions:
        stale.append(f"the target is {instructions_of(hardware)}, and the search was for {lock.instructions}")
    elif hardware and hardware.microarchitecture != lock.cpu:
        stale.append(f"the CPU is {hardware.microarchitecture}, and the search was on {lock.cpu}")
    if build.profile and not os.path.isdir(f"{root}/{PROFILES_FOLDER}/{build.profile}"):
        stale.append(f"{PROFILES_FOLDER}/{build.profile} is missing; commit it with the lock")
    return {
        "path": path,
        "compiler": lock.compiler,
        "settings": settings,
        "speedup": None if left_out else build.speedup,
        "edited": edited,
        "stale": stale,
    }


def read_profile(folder: Path) -> Profile:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".partial")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def damaged_profiles(lock_path: str) -> list[str]:
    """Those that no longer match their names, which are digests. Each is relative to the lock."""
    root = Path(lock_path).resolve().parent
    return [
        f"{PROFILES_FOLDER}/{build.profile}"
        for family, build in read_lock(lock_path).builds.items()
        if build.profile and (folder := root / PROFILES_FOLDER / build.profile).is_dir()
        if profile_name(family, _counts_in(read_profile(folder))) != build.profile
    ]


def _counts_in(profile: Profile) -> Profile:
    """Without what an editor or a file manager has left there."""
    return {name: content for name, content in profile.items() if name.endswith(PROFILE_SUFFIXES)}

"""What has changed since a lock was made."""

import os
from typing import Any

from ctcc.driver.lock import PROFILES_FOLDER, content_digest, instructions_of, read_lock
from ctcc.driver.lock_compiler import find_compiler
from ctcc.driver.lock_settings import settings_in_force
from ctcc.driver.preferences import Preferences
from ctcc.driver.watched import Watched
from ctcc.locations import find_lock
from ctcc.toolchains.compiler import identify

_FILES_NAMED = 5


def lock_status() -> dict[str, Any] | None:
    """Of the lock that serves the working folder, if one does. `stale` holds sentences."""
    path = os.environ.get("CTCC_LOCK") or find_lock(os.getcwd())
    if not path:
        return None
    lock, root = read_lock(path), os.path.dirname(os.path.realpath(path))
    build, stale = lock.builds[lock.family], []
    edited = [name for name, digest in lock.inputs.items() if content_digest(f"{root}/{name}") != digest]
    if edited:
        more = f" and {len(edited) - _FILES_NAMED} more" if len(edited) > _FILES_NAMED else ""
        stale.append(f"{', '.join(edited[:_FILES_NAMED])}{more} changed; changed code keeps your flags")
    found = find_compiler(lock.compiler, cxx=False)
    compiler = identify([found], is_nvcc=False) if found else None
    if compiler is None:
        stale.append(
            f"{lock.compiler} is not on PATH; cc gets the lock's best for its family, if there is one"
        )
    elif compiler.version != build.compiler_version:
        stale.append(
            f"{lock.family} is {compiler.version}, not {build.compiler_version}; your flags are kept"
        )
    preferences = Preferences(root, Watched())
    hardware = preferences.target(cross=False)[0]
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

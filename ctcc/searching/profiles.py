"""The profiles that instrumented programs write."""

from pathlib import Path

from ctcc.driver.lock import PROFILES_FOLDER, read_lock
from ctcc.driver.lock_file import Profile, profile_name
from ctcc.toolchains.compiler import Compiler

PROFILE_SUFFIXES = (".gcda", ".profdata")
# To blame when one cannot be made, whatever else the trial has.
PROFILING = ("compiler", "pgo")


def merge_command(compiler: Compiler, folder: str) -> list[str]:
    """What turns raw counts into a profile. gcc needs nothing."""
    if compiler.family != "clang":
        return []
    return [compiler.companion("llvm-profdata"), "merge", "-o", f"{folder}/default.profdata", folder]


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

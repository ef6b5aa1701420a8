"""The lock that a project has before a search, which the search has to beat."""

from pathlib import Path

from ctcc.driver.lock import Lock, settings_in_force
from ctcc.driver.lock_file import PROFILES_FOLDER, read_lock
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE
from ctcc.searching.knob_space import WITH_CLONES
from ctcc.searching.lock_status import damaged_profiles
from ctcc.toolchains.knobs import Settings, is_clone_knob, loop_knob, split_loop_knob
from ctcc.toolchains.retired import retired_in
from ctcc.tuners.project.builds import ProjectBuilds


def earlier_lock(root: Path) -> Lock | None:
    try:
        return read_lock(str(root / LOCK_FILE))
    except CtccError:
        return None


def earlier_settings(lock: Lock | None, builds: ProjectBuilds) -> Settings | None:
    """What builds get from it here, as a trial's settings. Single files keep theirs if they are still hot."""
    if lock is None:
        return None
    names = {compiler.family: name for name, compiler in builds.compilers.items()}
    family = lock.family if lock.family in names else builds.own.family
    if family not in lock.builds:
        return None
    settings = {"compiler": names[family]} | settings_in_force(
        lock, family, builds.hardware, builds.preferences
    )[0]
    for unit, hot in enumerate(builds.hot):
        for name, value in lock.builds[family].files.get(hot.path, {}).items():
            if loop := split_loop_knob(name):
                settings[loop_knob(unit, *loop[1:])] = value
            elif not is_clone_knob(name):
                settings[f"file.{unit}.{name}"] = value
    has_clones = any(is_clone_knob(name) for own in lock.builds[family].files.values() for name in own)
    return settings | (WITH_CLONES if has_clones else {})


def is_sound(lock: Lock, builds: ProjectBuilds) -> bool:
    """Whether the project's lock still gives the build that was timed for it."""
    root, versions = builds.project.root, {each.family: each.version for each in builds.compilers.values()}
    return (
        not lock.edited_inputs(root)
        and not damaged_profiles(str(root / LOCK_FILE))
        and all(
            not retired_in(build.settings)
            and (build.programs is not None or "lto" not in build.settings)
            and versions.get(family, build.compiler_version) == build.compiler_version
            and (not build.profile or (root / PROFILES_FOLDER / build.profile).is_dir())
            for family, build in lock.builds.items()
        )
    )

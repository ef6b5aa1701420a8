"""Reads, checks and writes `ctcc.lock` and its profiles. It can select known knobs, and nothing else."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.atomic import write_atomically
from ctcc.driver.lock import VERSION, Lock, LockedBuild
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE
from ctcc.toolchains.dialects import HOST_FAMILIES
from ctcc.toolchains.knobs import (
    FILE_KNOBS,
    KNOBS,
    MEMORY_KNOBS,
    is_clone_knob,
    is_known,
    split_loop_knob,
)
from ctcc.toolchains.retired import RETIRED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


PROFILES_FOLDER = "ctcc-profiles"
# One training run's files, by their paths within its folder.
Profile = dict[str, bytes]

MOST_BYTES = 32 * 2**20
_PROFILE_NAME = f"({'|'.join(HOST_FAMILIES)})-[0-9a-f]{{16}}"
_OF_THE_BUILD = {*KNOBS, *MEMORY_KNOBS, *RETIRED}
_REMEDY = "Restore it from version control, or make it again with `ctcc tune`."


def read_lock(path: str) -> Lock:
    """CtccError if it is damaged, or from a newer ctcc."""
    data = cache.recall(("lock", path))
    if data is None:
        stamps = cache.stamps([path])
        if not os.path.isfile(path):
            raise CtccError(f"There is no lock at {path}. Make one with `ctcc tune`, or correct CTCC_LOCK.")
        data = read_checked(path)
        cache.remember(("lock", path), data, stamps)
    return Lock.from_json(data)


def read_checked(path: str) -> dict[str, Any]:
    import json
    import re

    try:
        if os.path.getsize(path) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 20} MiB")
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if re.search("^<{7} ", text, re.MULTILINE):
            raise ValueError("it has a merge conflict")
        data = json.loads(text)
        if data["version"] > VERSION:
            raise CtccError(f"{path} has version {data['version']}, from a newer ctcc. Upgrade ctcc.")
        lock = Lock.from_json(data)
        if mistake := next(_mistakes(lock), None):
            raise ValueError(mistake)
    except (OSError, ValueError) as error:
        raise CtccError(f"Cannot use {path}: {error}. {_REMEDY}") from error
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise CtccError(f"Cannot use {path}: a field is missing or of the wrong kind. {_REMEDY}") from error
    return lock.to_json()


def _mistakes(lock: Lock) -> Iterator[str]:
    import re

    if lock.family not in lock.builds or not lock.builds.keys() <= set(HOST_FAMILIES):
        yield f"its builds must be for {' or '.join(HOST_FAMILIES)}, and one of them for its family"
    if not all(re.fullmatch(r"[\w.+-]{1,80}", word) for word in (lock.cpu, lock.instructions)):
        yield "its cpu and instructions must be plain names"
    if not all(map(_is_inside, lock.inputs.keys())):
        yield "its paths must lie inside the project"
    for build in lock.builds.values():
        yield from _mistakes_in(build)


def _mistakes_in(build: LockedBuild) -> Iterator[str]:
    import re

    if not re.fullmatch(r"\d{1,4}(\.\d{1,9}){0,3}", build.compiler_version, re.ASCII):
        yield f"{build.compiler_version!r} is not a compiler's version"
    if not re.fullmatch(f"({_PROFILE_NAME})?", build.profile):
        yield f"{build.profile!r} is not the name of a profile"
    if not all(re.fullmatch("[0-9a-f]{16}", code) for codes in build.checked.values() for code in codes):
        yield "a source's digest is not one"
    if not all(map(_is_inside, [*build.files, *build.checked, *build.reached])):
        yield "its paths must lie inside the project"
    if not isinstance(build.programs, list | None) or any("/" in name for name in build.programs or ()):
        yield "its programs must be a list of file names"
    if len(build.interval) != 2 or not all(0 < each < 1e9 for each in (build.speedup, *build.interval)):
        yield "a speed-up or its interval is out of range"
    for settings in (build.settings, *build.files.values()):
        for name, value in settings.items():
            of_a_file = name in FILE_KNOBS or split_loop_knob(name) or is_clone_knob(name)
            in_place = name in _OF_THE_BUILD if settings is build.settings else of_a_file
            if not (in_place and is_known(name, value)):
                yield f"{name!r} = {value!r} is not a setting that ctcc knows"


def _is_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/") and "\0" not in path


def profile_name(family: str, profile: Profile) -> str:
    return f"{family}-{cache.digest(sorted(profile.items()))[:16]}"


def write_lock(
    folder: str | os.PathLike[str],
    lock: Lock,
    profiles: dict[str, Profile],
    write: Callable[[str, bytes], None] = write_atomically,
) -> str:
    """Gives its path. Profiles are named by their content and go first, so an earlier lock stays whole."""
    import json
    import re
    import shutil

    path, profiles_folder = os.path.join(folder, LOCK_FILE), os.path.join(folder, PROFILES_FOLDER)
    used = {build.profile for build in lock.builds.values() if build.profile}
    for name in used:
        for file, content in profiles[name].items():
            os.makedirs(os.path.dirname(f"{profiles_folder}/{name}/{file}"), exist_ok=True)
            write_atomically(f"{profiles_folder}/{name}/{file}", content)
    # Each list on one line. No JSON string holds a line break, so the pattern cannot match within one.
    text = json.dumps(lock.to_json(), indent=2)
    text = re.sub(r"\[\n([^\]]*)\]", lambda found: f"[{' '.join(found[1].split())}]", text)
    write(path, f"{text}\n".encode())
    for name in os.listdir(profiles_folder) if os.path.isdir(profiles_folder) else ():
        if name not in used and re.fullmatch(_PROFILE_NAME, name):
            shutil.rmtree(f"{profiles_folder}/{name}", ignore_errors=True)
    return path

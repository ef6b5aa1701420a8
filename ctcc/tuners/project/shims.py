"""Links to ctcc under compilers' names, for builds that never look at CC."""

import contextlib
import shutil
import sysconfig
from pathlib import Path

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, make_folder

_NAMES = ("cc", "c++", "gcc", "g++", "clang", "clang++")


def own_script(name: str) -> str:
    path = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if path is None:
        raise CtccError(f"Cannot find the {name} script, which builds have to call. Put it on PATH.")
    return path


def shims_folder() -> Path:
    """Always the same one, since what ctcc knows of a compiler holds for one PATH."""
    script, names = own_script("ctcc"), [name for name in _NAMES if shutil.which(name)]
    folder = Path(cache_folder(), "shims", cache.digest(script, names)[:12])
    make_folder(str(folder))
    for name in names:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(script)
    return folder

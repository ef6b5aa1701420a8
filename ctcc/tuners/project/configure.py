"""Configured build folders. They name the original and its compiler, so a copy needs its own."""

import configparser
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

_CMAKE_ENTRY = re.compile(r"^([\w.+-]+):([A-Z]+)=(.*)$", re.MULTILINE)
# What CMake finds out from the compiler.
_CMAKE_TOOLS = re.compile(
    r"CMAKE_(\w+_COMPILER(_AR|_RANLIB|_CLANG_SCAN_DEPS|_LAUNCHER)?|AR|RANLIB|NM|LINKER|STRIP|OBJ\w+|READELF)"
)
_AUTOCONF_ARGUMENTS = re.compile(r"^ac_cs_config=(.*)$", re.MULTILINE)
_AUTOCONF_SOURCE = re.compile(r"^srcdir='(.*)'$", re.MULTILINE)


@dataclass(frozen=True)
class BuildFolder:
    """`command` configures it again as the user did, when run in the folder `where` of a copy."""

    path: str
    command: tuple[str, ...]
    where: str
    # Files that must not be copied. A disposable folder is not copied at all.
    state: tuple[str, ...]
    is_disposable: bool
    # In a build command that matches this, the user configures it.
    configured_by: str


def build_folder_at(folder: Path, root: Path) -> BuildFolder | None:
    path = os.path.relpath(folder, root)
    if (folder / "CMakeCache.txt").is_file():
        return _cmake(folder, path)
    if (folder / "meson-private" / "cmd_line.txt").is_file():
        return _meson(folder, path)
    if (folder / "config.status").is_file():
        return _autoconf(folder, path)
    return None


def _cmake(folder: Path, path: str) -> BuildFolder:
    entries = _CMAKE_ENTRY.findall(_text(folder / "CMakeCache.txt"))
    values = {name: value for name, _, value in entries}
    built_in, source = values.get("CMAKE_CACHEFILE_DIR", "."), values.get("CMAKE_HOME_DIRECTORY", ".")
    # A folder that is a link may be recorded under either name.
    start = folder.resolve() if Path(built_in) == folder.resolve() else folder
    source = os.path.normpath(start / os.path.relpath(source, built_in))
    options = [
        f"-D{name}:{kind}={value}"
        for name, kind, value in entries
        if kind not in ("INTERNAL", "STATIC") and not _CMAKE_TOOLS.fullmatch(name)
    ]
    command = ("cmake", "-S", source, "-B", path, "-G", values.get("CMAKE_GENERATOR", "Unix Makefiles"))
    state, in_source = ("CMakeCache.txt", "CMakeFiles"), (folder / "CMakeLists.txt").exists()
    configures = r"\bcmake\s+(?!--build|--install|-E)"
    return BuildFolder(path, (*command, *options), ".", state, not in_source and path != ".", configures)


def _meson(folder: Path, path: str) -> BuildFolder:
    given = configparser.ConfigParser(interpolation=None, delimiters=("=",))
    given.optionxform = str  # type: ignore[assignment, method-assign]
    given.read_string(_text(folder / "meson-private" / "cmd_line.txt"))
    options = [f"-D{name}={value}" for name, value in given["options"].items()] if "options" in given else []
    return BuildFolder(path, ("meson", "setup", path, *options), ".", (), path != ".", r"\bmeson\s+setup\b")


def _autoconf(folder: Path, path: str) -> BuildFolder | None:
    script = _text(folder / "config.status")
    quoted, source = _AUTOCONF_ARGUMENTS.search(script), _AUTOCONF_SOURCE.search(script)
    if not (quoted and source):
        return None
    words = shlex.split(" ".join(shlex.split(quoted[1])))
    words = [word for word in words if not word.startswith(("CC=", "CXX="))]
    command = ("/bin/sh", f"{source[1]}/configure", *words)
    return BuildFolder(path, command, path, ("config.status", "config.cache"), False, r"configure\b")


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes())

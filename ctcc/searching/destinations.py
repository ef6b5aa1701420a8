"""Checks where a command will write before its work starts, so that no result is lost, and no input."""

import fcntl
import glob
import os
import re
import shlex
import stat
from collections.abc import Iterable
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.locations import STORE_FILE, data_folder
from ctcc.saving import cannot_write, descriptor_named, status_of
from ctcc.toolchains.invocation import HEADER_SUFFIXES, LANGUAGES, OTHER_SOURCE_SUFFIXES

_SOURCE_SUFFIXES = {
    *LANGUAGES,
    *HEADER_SUFFIXES,
    *OTHER_SOURCE_SUFFIXES,
    *(".inc", ".inl", ".ipp", ".tpp", ".def", ".cuh", ".fi", ".fh", ".l", ".y", ".ld", ".lds", ".sh", ".py"),
    *(".mk", ".mak", ".cmake", ".ninja", ".ac", ".am", ".m4"),
}
_BUILD_FILE = re.compile(
    r"(GNU)?[Mm]akefile(\.in)?|CMakeLists\.txt|meson\.build|configure|.*\.h\.in|ctcc\.(toml|lock)"
)
_CODE = (b"\x7fELF", b"!<arch>")


def require_writable(
    paths: Iterable[Path | None], inputs: Iterable[str | Path] = (), also_written: Iterable[Path] = ()
) -> None:
    """For reports, patches, tables and exports."""
    read, written = _files(inputs), [_identity(path) for path in also_written]
    for path in filter(None, paths):
        _require_harmless(path, read)
        if descriptor_named(path) is None and (path.is_file() or not path.exists()):
            if _identity(path) in written:
                raise CtccError(f"Two results would be written to {path}. Give each a name of its own.")
            written.append(_identity(path))
        if _is_code(path):
            raise CtccError(f"Writing {path} would overwrite a program or a library. Choose another name.")


def require_writable_program(path: Path, compiled: Iterable[str], run_with: Iterable[str]) -> None:
    """A word of a workload may be the name of the last search's program, and mean no file."""
    _require_harmless(path, _files([*compiled, *(() if _is_code(path) else run_with)]), is_code=True)


def require_writable_folder(folder: Path) -> None:
    """It need not exist yet."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK)):
        raise CtccError(
            f"Cannot write in {folder}: {nearest} is not a folder that you can write to. Name one."
        )


def require_place(path: Path, is_code: bool = False) -> None:
    """That writing can succeed, whatever is there now."""
    try:
        status = status_of(path)
    except OSError as error:
        raise cannot_write(path, error.strerror) from error
    folder = os.path.dirname(os.path.realpath(path))
    if (descriptor := descriptor_named(path)) is not None:
        is_allowed = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    elif status and (stat.S_ISDIR(status.st_mode) or stat.S_ISSOCK(status.st_mode)):
        raise cannot_write(path, f"it is a {'folder' if stat.S_ISDIR(status.st_mode) else 'socket'}")
    elif status:
        is_replaced = is_code and stat.S_ISREG(status.st_mode) and os.access(folder, os.W_OK)
        is_allowed = is_replaced or os.access(path, os.W_OK)
    elif not os.path.isdir(folder):
        raise cannot_write(path, f"there is no folder {folder}")
    else:
        is_allowed = os.access(folder, os.W_OK)
    if not is_allowed:
        raise cannot_write(path, "you have no permission")


def named_in_shell(commands: Iterable[str | None]) -> list[str]:
    """The paths that shell commands may read. A lone * is as likely to multiply."""
    names = mentioned(commands) - {"*"}
    return [path for name in names for path in (name, *glob.glob(os.path.expanduser(name)))]


def named_in_words(command: Iterable[str]) -> list[str]:
    """The same for a command that has been split, any word of which may be a script for a shell."""
    words = list(command)
    return [*words, *(word.partition("=")[2] for word in words), *named_in_shell(words)]


def _require_harmless(path: Path, inputs: set[object], is_code: bool = False) -> None:
    require_place(path, is_code)
    if _identity(path) in (_identity(f"{data_folder()}/{STORE_FILE}{end}") for end in ("", "-journal")):
        raise CtccError(f"{path} is the store itself. Choose another name.")
    if _identity(path) in inputs:
        raise CtccError(f"Writing {path} would overwrite an input. Choose another name.")
    # A link to a source is that source, and so is a source that is a link.
    for each in (path, Path(os.path.realpath(path))) if path.is_file() and not _is_code(path) else ():
        if each.suffix in _SOURCE_SUFFIXES or _BUILD_FILE.fullmatch(each.name):
            raise CtccError(f"Writing {path} would overwrite the source file {each}. Choose another name.")


def _identity(path: str | Path) -> object:
    """Equal for all the names of a file."""
    if not os.path.exists(path):
        return os.path.realpath(path)
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _files(names: Iterable[str | Path]) -> set[object]:
    """With our standard input, which workloads read. A workload's /dev/stdout is not ours."""
    files = filter(os.path.isfile, ["/proc/self/fd/0", *names])
    return {_identity(name) for name in files if descriptor_named(name) not in (1, 2)}


def _is_code(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(8).startswith(_CODE)


def mentioned(commands: Iterable[str | None]) -> set[str]:
    """The words of shell text that could be paths. `--input=FILE` has one too."""
    words = [word for command in commands for word in _words(command or "")]
    return {name for word in words for name in (word, word.partition("=")[2]) if name}


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # The shell will say what is wrong with it.
        return command.split()

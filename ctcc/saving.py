"""Writing to a path that the user named: through links, into devices and pipes, keeping a file's mode."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ctcc.errors import CtccError

_MOST_LINKS = 40
_ACL = "system.posix_acl_access"


def save(path: str | Path, content: bytes, is_code: bool = False) -> None:
    with saving(path, is_code) as file:
        file.write(content)


def save_text(path: Path, text: str) -> None:
    save(path, text.encode(errors="replace"))


@contextmanager
def saving(path: str | Path, is_code: bool = False) -> Iterator[BinaryIO]:
    """An ordinary file stays as it was until the block has ended well. `is_code` makes it executable."""
    try:
        old = status_of(path)
        if (descriptor := descriptor_named(path)) is not None:
            # Opening it by name would empty a log that is appended to, and fail for a socket.
            with open(os.dup(descriptor), "wb") as stream:
                yield stream
        elif old and not stat.S_ISREG(old.st_mode):
            with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb") as stream:
                yield stream
        else:
            with _staged(os.path.realpath(path), old, is_code) as file:
                yield file
    except OSError as error:
        raise cannot_write(path, error.strerror) from error


def cannot_write(path: str | Path, cause: str | None) -> CtccError:
    return CtccError(f"Cannot write {path}: {cause}. Name a file in a folder that you can write to.")


def status_of(path: str | Path) -> os.stat_result | None:
    """Raises for a link that loops or that the kernel will not follow, such as another user's in /tmp."""
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def descriptor_named(path: str | Path) -> int | None:
    """1 for /dev/stdout or a link to it, and so on."""
    ours, name = os.path.realpath("/proc/self/fd"), os.fspath(path)
    for _ in range(_MOST_LINKS):
        if not os.path.islink(name):
            break
        folder = os.path.realpath(os.path.dirname(name))
        if folder == ours:
            return int(os.path.basename(name))
        name = os.path.join(folder, os.readlink(name))
    return None


@contextmanager
def _staged(target: str, old: os.stat_result | None, is_code: bool) -> Iterator[BinaryIO]:
    folder = os.path.dirname(target)
    is_beside = not old or os.access(folder, os.W_OK)
    partial = os.path.join(
        folder if is_beside else tempfile.gettempdir(), f"ctcc-{os.urandom(6).hex()}.partial"
    )
    mode = 0o600 if old else 0o777 if is_code else 0o666
    descriptor = os.open(partial, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "w+b") as file:
            yield file
            file.flush()
            if not old:
                os.replace(partial, target)
            elif not (is_beside and _replace(partial, target, old, is_code)):
                if old.st_nlink > 1:
                    raise CtccError(
                        f"{target} has other names, of which one may be a source. Name a new file."
                    )
                file.seek(0)
                with open(target, "wb") as in_place:
                    shutil.copyfileobj(file, in_place)
                if is_code and not os.access(target, os.X_OK):
                    os.chmod(target, _mode(old, is_code))
    finally:
        Path(partial).unlink(missing_ok=True)


def _replace(partial: str, target: str, old: os.stat_result, is_code: bool) -> bool:
    """False if a new file cannot stand for the old: it has another owner, or is mounted there.

    Code gets a new file all the same, as from a linker, since a process may be running the old one.
    """
    try:
        os.chown(partial, old.st_uid, old.st_gid)
    except OSError:
        if not is_code:
            return False
    with suppress(OSError):  # Not every file has an access list, nor every file system modes.
        os.chmod(partial, _mode(old, is_code))
        os.setxattr(partial, _ACL, os.getxattr(target, _ACL))
    try:
        os.replace(partial, target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EPERM):
            raise
        return False
    return True


def _mode(old: os.stat_result, is_code: bool) -> int:
    mode = old.st_mode & 0o777
    return mode | (mode & 0o444) >> 2 if is_code and not mode & stat.S_IXUSR else mode

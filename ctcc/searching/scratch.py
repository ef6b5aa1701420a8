"""A search's scratch folder. It can hold gigabytes, so the next search clears any that a killed one left."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ctcc.file_lock import take_lock

_PREFIX = "ctcc-tune-"
_HELD = "held"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        _clear_if_abandoned(folder)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        folder = Path(name).resolve()
        with open(folder / "new", "wb") as mark:
            # Named only once it is locked, so that no other search can take it for abandoned.
            with contextlib.suppress(OSError):  # a file system without locks
                take_lock(mark.fileno(), wait=True)
                (folder / "new").rename(folder / _HELD)
            yield folder


def _clear_if_abandoned(folder: Path) -> None:
    with contextlib.suppress(OSError):
        if folder.lstat().st_uid == os.geteuid() and not folder.is_symlink():
            with open(folder / _HELD, "r+b") as mark:
                if take_lock(mark.fileno()):
                    shutil.rmtree(folder, ignore_errors=True)

"""Closes state that other users can read, as earlier releases left it. A closed folder hides all below it."""

import os
import stat

from ctcc.locations import STORE_FILE, cache_folder, chosen_home, data_folder, is_open, is_shared

_IN_DATA_FOLDER = frozenset(
    (
        *("background", "cache", "gemm", "mpi-profiles", "openmp", "searches", "studies", "winners"),
        *("model.json", "model.previous.json", "mpi-model.json", "mpi-model.previous.json"),
        *(STORE_FILE, f"{STORE_FILE}-journal"),
    )
)


def close_state() -> None:
    """It never fails: a state folder may be read-only, or on a file system without modes."""
    if is_shared():
        return
    data = data_folder()
    try:
        # CTCC_HOME can name a folder that has other uses, such as the user's home or /tmp.
        if not chosen_home() or (_is_ctccs_alone(data) and not os.stat(data).st_mode & stat.S_ISVTX):
            _close(data)
    except OSError:
        pass
    for name in _IN_DATA_FOLDER - {"cache"}:
        _close(f"{data}/{name}")
    # Last, since compiles take it for the sign that all is done.
    _close(cache_folder())


def _is_ctccs_alone(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return all(
            entry.name in _IN_DATA_FOLDER and entry.stat(follow_symlinks=False).st_uid == os.geteuid()
            for entry in entries
        )


def _close(path: str) -> None:
    try:
        if is_open(status := os.stat(path)) and (os.path.isdir(path) or os.path.isfile(path)):
            os.chmod(path, stat.S_IMODE(status.st_mode) & ~0o077)
    except OSError:
        pass

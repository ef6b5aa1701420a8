"""Files that runs write: fresh for every run, while the user's own are kept aside."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.file_lock import take_lock
from ctcc.tuning.expected_output import Output
from ctcc.tuning.processes import KEPT_BYTES, Launch

_SAVED = ".before-ctcc-"


class OutputFiles:
    def __init__(self) -> None:
        self._saved: dict[Path, Path | None] = {}
        self._locks = contextlib.ExitStack()
        self._searched: set[Path] = set()
        self.notes: list[str] = []

    def clear(self, launch: Launch) -> None:
        folders = {_path(launch, name).parent for name in launch.outputs}
        folders |= {Path.cwd()} if launch.program and not launch.cwd else set()
        for folder in folders - self._searched:
            self.notes += _restore_abandoned(folder)
        self._searched |= folders
        for name in launch.outputs:
            path = _path(launch, name)
            if path.exists() and not path.is_file():
                raise CtccError(f"--output {name} is not a regular file; name a file that the program writes")
            try:
                if path not in self._saved:
                    self._saved[path] = _set_aside(path, self._locks)
                path.unlink(missing_ok=True)
            except OSError as error:
                raise CtccError(
                    f"cannot replace {path}: {error.strerror}; run in a writable folder"
                ) from error

    def read(self, launch: Launch, name: str) -> Output | None:
        """None if the run did not write it."""
        try:
            with _path(launch, name).open("rb") as file:
                content, rest = file.read(KEPT_BYTES), hashlib.sha256()
                while chunk := file.read(1 << 20):
                    rest.update(chunk)
                return Output(content, rest.hexdigest() if file.tell() > KEPT_BYTES else "")
        except OSError:
            return None

    def restore(self) -> None:
        """Leave things as they were: no candidate's output stays behind."""
        for path, saved in self._saved.items():
            if saved and os.path.lexists(saved):
                saved.replace(path)
            elif path.is_file():
                path.unlink()
        self._saved.clear()
        self._locks.close()


@contextlib.contextmanager
def outputs_set_aside(launch: Launch) -> Iterator[None]:
    """For a single run."""
    files = OutputFiles()
    try:
        files.clear(launch)
        yield
    finally:
        files.restore()


def _path(launch: Launch, name: str) -> Path:
    path = Path(launch.cwd or ".", name)
    return path.parent.resolve() / path.name


def _set_aside(path: Path, locks: contextlib.ExitStack) -> Path | None:
    """Under a visible name beside it. A lock on it tells other searches that this one is alive."""
    if not os.path.lexists(path):
        return None
    with contextlib.suppress(OSError):
        take_lock(locks.enter_context(path.open("rb")).fileno(), shared=True)
    saved = path.with_name(f"{path.name}{_SAVED}{os.urandom(3).hex()}")
    path.rename(saved)
    return saved


def _restore_abandoned(folder: Path) -> list[str]:
    """Puts back what a killed search set aside, and says so."""
    notes = []
    for saved in sorted(folder.glob(f"?*{_SAVED}{'[0-9a-f]' * 6}")):
        name, _, mark = saved.name.rpartition(_SAVED)
        path, note = folder / name, f"Restored {name}, which a killed search had set aside."
        if not saved.is_file():
            continue
        with contextlib.suppress(OSError), saved.open("r+b" if os.access(saved, os.W_OK) else "rb") as file:
            if not take_lock(file.fileno()):
                continue
            if os.path.lexists(path):  # A trial's, or one that the user has made since.
                later = path.rename(folder / f"{name}.after-ctcc-{mark}")
                note += f" The file that was in its place is now {later.name}."
            saved.rename(path)
            notes.append(note)
    return notes

"""Files that runs write: fresh for every run, while the user's own are kept aside."""

import hashlib
import os
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.tuning.expected_output import Output
from ctcc.tuning.processes import KEPT_BYTES, Launch


class OutputFiles:
    def __init__(self) -> None:
        self._saved: dict[Path, Path | None] = {}

    def clear(self, launch: Launch) -> None:
        for name in launch.outputs:
            path = _path(launch, name)
            if path.exists() and not path.is_file():
                raise CtccError(f"--output {name} is not a regular file; name a file that the program writes")
            try:
                if path not in self._saved:
                    self._saved[path] = _set_aside(path)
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


def _path(launch: Launch, name: str) -> Path:
    path = Path(launch.cwd or ".", name)
    return path.parent.resolve() / path.name


def _set_aside(path: Path) -> Path | None:
    """Under a visible name beside it, where its owner will find it even after `kill -9`."""
    if not os.path.lexists(path):
        return None
    saved = path.with_name(f"{path.name}.before-ctcc-{os.urandom(3).hex()}")
    path.rename(saved)
    return saved

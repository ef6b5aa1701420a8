"""A temporary folder. Importing `tempfile` would double the cost of a start."""

import os


class ScratchFolder:
    def __enter__(self) -> str:
        name = f"ctcc-{os.urandom(6).hex()}"
        chosen = [os.environ.get(variable) for variable in ("TMPDIR", "TEMP", "TMP")]
        for parent in filter(None, (*chosen, "/tmp", "/var/tmp", ".")):
            self._path = os.path.abspath(f"{parent}/{name}")
            try:
                os.mkdir(self._path, 0o700)
            except OSError:
                continue
            return self._path
        raise FileNotFoundError("no folder takes temporary files")

    def __exit__(self, *_: object) -> None:
        _remove(self._path)


def _remove(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            (_remove if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
    os.rmdir(folder)

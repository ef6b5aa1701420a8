"""The local models' files: those in use, and those from before the last training."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ctcc.errors import CtccError
from ctcc.learning import model, mpi_model, nest_model
from ctcc.learning.model_files import read_model
from ctcc.locations import data_folder, make_folder, write_state

SHIPPED = b""  # in place of a local model: there is none
MODEL_FILES = {"flags": model.MODEL_FILE, "mpi": mpi_model.MODEL_FILE, "nests": nest_model.MODEL_FILE}
_READERS: dict[str, Callable[[str], object]] = {
    model.MODEL_FILE: partial(read_model, model.Model),
    mpi_model.MODEL_FILE: mpi_model.read_mpi_model,
    nest_model.MODEL_FILE: partial(read_model, nest_model.NestModel),
}


def model_bytes(exported: dict[str, Any]) -> bytes:
    return json.dumps(exported, separators=(",", ":")).encode() + b"\n"


def install(**models: bytes) -> None:
    """By the keys of MODEL_FILES. Installing the same models again keeps the ones before them."""
    current = {name: _in_use(name) for name in _READERS}
    given = {MODEL_FILES[kind]: content for kind, content in models.items()}
    if current | given != current:
        for name, content in current.items():
            _write(_previous(name), content)
    for name, content in given.items():
        _write(Path(data_folder(), name), content or None)


def roll_back() -> None:
    """Swap each model with the one before it, so that doing it again undoes it."""
    if not (names := [name for name in _READERS if _previous(name).is_file()]):
        path = Path(data_folder(), model.MODEL_FILE)
        raise CtccError(f"there is no earlier model to return to. Without {path}, the shipped one is used.")
    try:
        earlier = {name: _previous(name).read_bytes() for name in names}
    except OSError as error:
        raise CtccError(f"cannot read {error.filename}: {error.strerror}. Check its permissions.") from error
    for name, content in earlier.items():
        current = _in_use(name)
        _write(Path(data_folder(), name), content or None)
        _write(_previous(name), current)


def _previous(name: str) -> Path:
    return Path(data_folder(), name).with_suffix(".previous.json")


def _write(path: Path, content: bytes | None) -> None:
    """None removes the file."""
    try:
        if content is None:
            path.unlink(missing_ok=True)
        else:
            make_folder(str(path.parent), even_the_home=True)
            write_state(path, content)
    except OSError as error:
        raise CtccError(
            f"cannot write {path}: {error.strerror}. Choose another folder with --output or CTCC_HOME."
        ) from error


def _in_use(name: str) -> bytes:
    """A damaged local model is not in use, and not worth returning to."""
    path = Path(data_folder(), name)
    with suppress(OSError, ValueError, CtccError):
        _READERS[name](str(path))
        return path.read_bytes()
    return SHIPPED

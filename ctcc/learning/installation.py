"""The local model's files: the one in use, and the one before it."""

import json
from pathlib import Path
from typing import Any

from ctcc.errors import CtccError
from ctcc.learning.model import MODEL_FILE, load_model
from ctcc.locations import data_folder, make_folder, write_state

PREVIOUS_FILE = "model.previous.json"
_SHIPPED = b""  # as the previous model: there was no local one


def model_bytes(exported: dict[str, Any]) -> bytes:
    return json.dumps(exported, separators=(",", ":")).encode() + b"\n"


def local_path() -> Path:
    return Path(data_folder(), MODEL_FILE)


def install(content: bytes) -> None:
    """Installing the same model again keeps the one before it."""
    if (current := _in_use()) != content:
        keep(local_path().with_name(PREVIOUS_FILE), current)
        keep(local_path(), content)


def roll_back() -> None:
    """Swap the two, so that doing it again undoes it."""
    path, previous = local_path(), local_path().with_name(PREVIOUS_FILE)
    if not previous.is_file():
        raise CtccError(f"there is no earlier model to return to. Without {path}, the shipped one is used.")
    try:
        current, earlier = _in_use(), previous.read_bytes()
        if earlier == _SHIPPED:
            path.unlink(missing_ok=True)
        else:
            keep(path, earlier)
    except OSError as error:
        raise CtccError(
            f"cannot roll back {path}: {error.strerror}. Check its folder's permissions."
        ) from error
    keep(previous, current)


def keep(path: Path, content: bytes) -> None:
    try:
        make_folder(str(path.parent), even_the_home=True)
        write_state(path, content)
    except OSError as error:
        raise CtccError(
            f"cannot write {path}: {error.strerror}. Choose another folder with --output or CTCC_HOME."
        ) from error


def _in_use() -> bytes:
    """A damaged local model is not in use, and not worth returning to."""
    try:
        is_local = load_model(frozen=False).description["source"] == "local"
    except CtccError:
        return _SHIPPED
    return local_path().read_bytes() if is_local else _SHIPPED

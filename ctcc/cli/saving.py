"""Writing a file whose name the user gave."""

import os
from pathlib import Path

from ctcc.atomic import write_atomically
from ctcc.errors import CtccError


def save_text(path: Path, text: str) -> None:
    """Replace the file, or the one it links to, with all of `text`, or leave it as it was."""
    if path.exists() and not path.is_file():
        raise CtccError(f"{path} is not an ordinary file. Name one to write to.")
    try:
        write_atomically(os.path.realpath(path), text.encode(errors="replace"))
    except OSError as error:
        raise CtccError(f"cannot write {path}: {error.strerror}. Choose another place.") from error

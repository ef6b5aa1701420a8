"""Reading the JSON files in which tuners keep their state."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ctcc.errors import CtccError

Stored = TypeVar("Stored")


class _Heading(msgspec.Struct):
    version: int


def read_versioned(path: Path, kind: type[Stored], newest: int, remedy: str = "") -> Stored | None:
    """None if there is no such file. A damaged one is an error if there is a remedy, and else None too."""
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Heading).version > newest:
            raise CtccError(f"A newer ctcc wrote {path}. Upgrade ctcc, or delete the file.")
        return msgspec.json.decode(content, type=kind, dec_hook=lambda _, text: Path(text))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, msgspec.DecodeError, UnicodeError) as error:
        if remedy:
            raise CtccError(f"Cannot read {path}: {error}. {remedy}") from error
        return None

"""Where the models lie, and how their JSON is checked. The compile path imports this: keep it lean."""

import json
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ctcc.locations import data_folder, shipped_folder

_MOST_BYTES = 2 << 20

Checked = TypeVar("Checked")


def paths_of(name: str, frozen: bool = False) -> list[str]:
    """In the order in which they are tried: the local model's, and then the shipped one's."""
    return [f"{folder}/{name}" for folder in (*[data_folder()] * (not frozen), shipped_folder("models"))]


def read_model(kind: Callable[[Any], Checked], path: str) -> Checked:
    """Raises OSError or ValueError."""
    if not os.path.isfile(path) or os.path.getsize(path) > _MOST_BYTES:
        raise ValueError(f"it is not a file of at most {_MOST_BYTES >> 20} MiB")
    with open(path, "rb") as file:
        try:
            return kind(json.load(file))
        except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError("it is damaged, or not a ctcc model") from error


def numbers(values: Any, length: int | None = None) -> Sequence[int]:
    """So many whole numbers, from a list or from the hexadecimal of little-endian 16-bit integers.

    JSON takes ten times as long over a list. Summing one is the quickest check of its numbers' type.
    """
    if type(values) is str:
        unpacked = memoryview(bytes.fromhex(values)).cast("h")
        if length not in (None, len(unpacked)):
            raise ValueError("a list of numbers has the wrong length")
        return unpacked
    if type(values) is not list or length not in (None, len(values)) or type(sum(values)) is not int:
        raise ValueError("a list of numbers has the wrong length or content")
    if math.hypot(*values) > 1e9:
        raise ValueError("a number is out of range")
    return values

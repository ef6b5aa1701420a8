"""Reads and checks `ctcc.toml`."""

import os
import re
import sys
from difflib import get_close_matches
from typing import Any

from ctcc.errors import CtccError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

VERSION = 1
MOST_BYTES = 2**20

# What each key must be, and the test of it.
_KEYS: dict[str, tuple[str, Any]] = {
    "version": (
        f"{VERSION}, without quotes; a higher one needs a newer ctcc",
        lambda value: repr(value) == repr(VERSION),
    ),
    "target": ('"native", "portable", a CPU or a file', lambda value: isinstance(value, str) and value),
    "math": ('"exact" or "fast"', lambda value: str(value).lower() in ("exact", "fast")),
    "loops": ('"likely" or "all"', lambda value: str(value).lower() in ("likely", "all")),
    "frozen": ("true or false", lambda value: isinstance(value, bool)),
    "exclude": (
        'a list of paths, such as ["legacy/", "src/*.c"]',
        lambda value: isinstance(value, list) and all(isinstance(path, str) and path for path in value),
    ),
    **dict.fromkeys(
        ("build", "clean", "configure", "held_out"),
        ("a shell command", lambda value: isinstance(value, str) and value.strip()),
    ),
    "run": (
        "a shell command, or a list of them",
        lambda value: isinstance(value, str | list) and value and all(isinstance(run, str) for run in value),
    ),
    # Only --cluster acts on it, and checks its keys.
    "cluster": (
        'a [cluster] table of text, whole numbers and lists of text, such as walltime = "01:00:00"',
        lambda value: isinstance(value, dict) and all(_is_plain(each) for each in value.values()),
    ),
}


def read_project_file(path: str) -> dict[str, Any]:
    try:
        if os.path.getsize(path) > MOST_BYTES:
            raise CtccError(f"{path} is larger than {MOST_BYTES >> 20} MiB. Shorten it.")
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        values = tomllib.loads(text + "\n")
    except OSError as error:
        raise CtccError(f"Cannot read {path}: {error.strerror}. Make it readable, or remove it.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CtccError(f"{path}, line {line}: this is not UTF-8. Save the file as UTF-8.") from error
    except RecursionError as error:
        raise CtccError(f"{path} nests too deeply. Its values are text, or flat lists of it.") from error
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = int(place[1]) if place else len(text.splitlines())
        cause = str(error).partition(" (at ")[0]
        if "\N{NO-BREAK SPACE}" in text.split("\n")[min(line - 1, text.count("\n"))]:
            cause += " (the line has a no-break space)"
        raise CtccError(f'{path}, line {line}: {cause}. Write each setting as key = "value".') from error
    for key, value in values.items():
        if mistake := _mistake(key, value):
            raise CtccError(f"{path}, line {line_of(key, text)}: {mistake}")
    return values | {"lines": {key: line_of(key, text) for key in values}}


def _is_plain(value: object) -> bool:
    return all(isinstance(each, str | int) for each in (value if isinstance(value, list) else [value]))


def line_of(key: str, text: str) -> int:
    found = re.search(rf"""^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
    return text.count("\n", 0, found.start() if found else 0) + 1


def _mistake(key: str, value: object) -> str | None:
    if key not in _KEYS:
        close = get_close_matches(key.lower(), _KEYS, n=1)
        remedy = f"Did you mean '{close[0]}'?" if close else f"The settings are {', '.join(_KEYS)}."
        return f"unknown setting {key!r}. {remedy}"
    wanted, holds = _KEYS[key]
    return None if holds(value) else f"'{key}' must be {wanted}."

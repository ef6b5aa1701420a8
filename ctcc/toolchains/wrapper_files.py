"""The files from which a wrapper around a compiler may take options."""

import os
import re
import shutil

_MOST_FILES = 40
_MOST_BYTES = 2**17
# A comment is not read, and a log changes at every call.
_NOT_READ = re.compile(r"^\s*#.*|>+\s*\S+", re.MULTILINE)
_PATH = re.compile(r"[\w./+-]+")


def files_behind(program: str) -> list[str]:
    """The program, and if it is a script, the files that it names, and those that these name."""
    files = [program]
    for path in files:  # grows as files are found
        folders = {".", os.path.dirname(path), os.path.dirname(os.path.realpath(path))}
        for name in dict.fromkeys(_PATH.findall(_NOT_READ.sub("", _text(path)))):
            # What follows $HOME or $(dirname "$0") looks like a path of its own.
            tail = name.removeprefix("HOME/").lstrip("/")
            places = [name, shutil.which(name), os.path.expanduser(f"~/{tail}")]
            for place in [*places, *(os.path.join(folder, tail) for folder in sorted(folders))]:
                if place and place not in files and os.path.isfile(place) and len(files) < _MOST_FILES:
                    files.append(place)
    real = os.path.realpath(program)
    if os.path.basename(real) == "opal_wrapper":
        name = os.path.basename(program)
        files.append(f"{os.path.dirname(real)}/../share/openmpi/{name}-wrapper-data.txt")
    return files


def _text(path: str) -> str:
    """Empty for a binary."""
    try:
        with open(path, "rb") as file:
            content = file.read(_MOST_BYTES)
    except OSError:
        return ""
    return "" if b"\0" in content else os.fsdecode(content)

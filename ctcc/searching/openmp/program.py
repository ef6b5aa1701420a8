"""The program behind a command, named by its code, so that a rebuild does not inherit its settings."""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state
from ctcc.searching.machine_code import fingerprint_and_size, is_linked
from ctcc.searching.openmp.binaries import read_use

VERSION = 1
_SCRIPT_SUFFIXES = (".sh", ".py", ".pl", ".R", ".jl")


class Program:
    """`named` are the command's own files: what it starts and, if that is a launcher, what it is given."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = tuple(command)
        self.named = [Path(find_executable(command[0])).resolve()]
        if not read_use(self.named[0]):
            self.named += [Path(word).resolve() for word in command[1:] if _is_code(word)]
        # It names files, so it is kept apart from the store, whose records are shared.
        self._note = Path(data_folder(), "openmp", cache.digest(*map(str, self.named)) + ".json")

    @property
    def was_tuned(self) -> bool:
        return self._note.exists()

    def note_files(self, files: Sequence[Path]) -> None:
        """These hold OpenMP code that the command was seen to run."""
        write_state(self._note, json.dumps({"version": VERSION, "files": [*map(str, files)]}).encode())

    def subject(self, files: Sequence[Path] | None = None) -> str:
        """With these files of OpenMP code, or else those that were noted."""
        return cache.digest(
            *sorted(map(_content, {*self.named, *(self._noted_files() if files is None else files)}))
        )

    def workload(self, *conditions: object) -> str:
        """Starts with `workload()`, so that runs with the same arguments can be told from the others."""
        return cache.digest(self.command[1:]) + (cache.digest(*conditions) if conditions else "")

    def _noted_files(self) -> list[Path]:
        try:
            note = json.loads(self._note.read_bytes())
            if note["version"] > VERSION:
                raise CtccError(f"{self._note} was written by a newer ctcc. Upgrade ctcc, or delete it.")
            return [Path(name) for name in note["files"]]
        except (OSError, ValueError, LookupError, TypeError):
            return []


def find_executable(name: str) -> str:
    if path := shutil.which(name):
        return path
    if "=" in name and not os.path.exists(name):
        raise CtccError(f"{name} is not a program. Put variables before ctcc.")
    if os.path.isfile(name):
        remedy = "Make it executable with chmod +x." if "/" in name else f"Write it as ./{name}."
        raise CtccError(f"Cannot run {name}. {remedy}")
    raise CtccError(f"There is no program {name}. Check its name and PATH.")


def _is_code(word: str) -> bool:
    if not (os.path.isfile(word) and os.access(word, os.R_OK)):
        return False
    with open(word, "rb") as file:
        return word.endswith(_SCRIPT_SUFFIXES) or file.read(4).startswith((b"#!", b"\x7fELF"))


def _content(path: Path) -> str:
    if not os.access(path, os.R_OK):
        return ""
    return fingerprint_and_size(path)[0] if is_linked(path) else hashlib.sha256(path.read_bytes()).hexdigest()

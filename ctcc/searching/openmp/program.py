"""The program behind a command, named by its code, so that a rebuild does not inherit its settings."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state
from ctcc.searching.machine_code import fingerprint_and_size, is_linked
from ctcc.searching.openmp.binaries import read_use
from ctcc.searching.openmp.command import find_executable, is_code

VERSION = 1


class Program:
    """`named` are the command's own files: what it starts and, if that is a launcher, what it is given."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = tuple(command)
        self.named = [Path(find_executable(command[0])).resolve()]
        if not read_use(self.named[0]):
            self.named += [Path(word).resolve() for word in command[1:] if is_code(word)]
        # It names files, so it is kept apart from the store, whose records are shared.
        self._note = Path(data_folder(), "openmp", cache.digest(*map(str, self.named)) + ".json")

    @property
    def was_tuned(self) -> bool:
        return self._note.exists()

    @property
    def files(self) -> list[Path]:
        """All that its subject depends on."""
        return [*self.named, self._note, *self._noted_files()]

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


def _content(path: Path) -> str:
    if not os.access(path, os.R_OK):
        return ""
    return fingerprint_and_size(path)[0] if is_linked(path) else hashlib.sha256(path.read_bytes()).hexdigest()

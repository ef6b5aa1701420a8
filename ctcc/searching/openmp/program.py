"""The program behind a command, its use of OpenMP, and the settings that are stored for it.

It is named by its code, so that a rebuild does not inherit its settings.
"""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ctcc import cache
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.locations import data_folder, write_state
from ctcc.searching.machine_code import fingerprint_and_size, is_linked
from ctcc.searching.openmp.command import find_executable, is_code
from ctcc.searching.openmp.host import Host
from ctcc.searching.openmp.space import (
    as_far_as_possible,
    claimed_knobs,
    crowding,
    openmp_space,
    users_variables,
)
from ctcc.store.database import Store
from ctcc.toolchains.knobs import Settings

VERSION = 1
# gcc calls the runtime's GOMP_ functions, and clang its __kmpc_ ones.
_CALLS = re.compile(rb"\0(?:GOMP|__kmpc)_\w")
# clang starts every loop whose schedule is not plainly static with the same call.
_RUNTIME_SCHEDULE = re.compile(rb"\0(?:GOMP_\w*runtime|__kmpc_dispatch_init)")
_HELD_RUNTIMES = {"libomp": b"KMP_BLOCKTIME\0", "libgomp": b"GOMP_SPINCOUNT\0"}
# Python's packages carry copies with names such as libgomp-a34b3233.so.1.
RUNTIME_FILE = re.compile(r"\b(libgomp|libomp|libiomp5|libnvomp)(?:-\w+)?\.so")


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


@dataclass(frozen=True)
class OpenMPUse:
    runtime: str
    reads_schedule: bool  # false if no loop can have schedule(runtime)


def read_use(path: Path) -> OpenMPUse | None:
    """None for a file that neither calls a runtime nor is linked statically with one."""
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            if section := elf.get_section_by_name(".dynstr"):
                names = section.data()
                if _CALLS.search(names):
                    runtime = RUNTIME_FILE.search(names.decode("latin-1"))
                    return OpenMPUse(
                        runtime[1] if runtime else "unknown", bool(_RUNTIME_SCHEDULE.search(names))
                    )
            section = elf.get_section_by_name(".rodata")
            constants = section.data() if section else b""
    except (OSError, ELFError):
        return None
    return next((OpenMPUse(name, True) for name, mark in _HELD_RUNTIMES.items() if mark in constants), None)


def host_features(host: Host) -> dict[str, float]:
    """What has to be the same for a record to apply, besides the kind of machine."""
    return {"cpus": host.cpus, "most_threads": host.most_threads, "numa_nodes": len(host.nodes)}


def stored_settings(program: Program, host: Host) -> dict[str, tuple[Settings, list[str]]]:
    """With notes for the user, by the digest of the arguments that were tuned. "" stands for any others."""
    name, here, variables = program.command[0], this_machine().key(), users_variables(program.command)
    runs = sorted(Store().runs("openmp", program.subject()), key=lambda run: run.measured_at)
    verdicts = [run for run in runs if (run.stage, run.outcome) == ("confirmation", "ok")]
    features = host_features(host).items()
    usable = [run for run in verdicts if run.hardware.key == here and features <= run.features.items()]
    if not usable:
        why = "has changed since it was tuned" if program.was_tuned and not runs else "has no stored settings"
        why = "was tuned on other CPUs than it may use now" if verdicts else why
        note = f"{name} {why}, so it runs with the defaults. Run `ctcc omp tune` on it."
        if any(map(read_use, program.named[1:])):
            note += f" For the settings of the program that it starts, put {name} before ctcc."
        return {"": ({}, [note, *crowding(host, variables, {})])}
    space, found = openmp_space(host, variables, reads_schedule=True), {}
    latest = {run.workload[: len(program.workload())]: run.settings for run in usable}
    for arguments, best in (latest | {"": usable[-1].settings}).items():
        # Records can be imported, so only what this host's own knobs allow gets through.
        settings = as_far_as_possible(best, space)
        notes = [
            f"Your {variable} stays, in place of the stored {knob}."
            for knob, variable in claimed_knobs(variables).items()
            if knob in best
        ]
        if settings and not arguments:
            notes.append(f"{name} was tuned with other arguments. Using those settings.")
        found[arguments] = settings, notes + crowding(host, variables, settings)
    return found

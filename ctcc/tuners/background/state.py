"""What the user approved for a project, and what sampling has found there. None of it lies in the project."""

import os
from datetime import date
from pathlib import Path
from typing import TypeVar

import msgspec

from ctcc.driver.background import APPROVAL_FILE, project_folder, project_name
from ctcc.errors import CtccError
from ctcc.locations import write_state
from ctcc.searching.versioned import read_versioned
from ctcc.tuners.project.request import Project, commands_in_file

VERSION = 1
_FINDINGS_FILE = "findings.json"


class Versioned(msgspec.Struct, kw_only=True):
    version: int = VERSION


class Limits(msgspec.Struct):
    trials: int  # for each version of the code
    daily_seconds: float
    disk_bytes: int
    idle_seconds: float  # since the last compile


class Approval(Versioned):
    project: Project
    limits: Limits
    environment: dict[str, str]
    in_file: dict[str, str | tuple[str, ...]]  # the commands of ctcc.toml at the time

    @property
    def folder(self) -> Path:
        return folder_of(self.project.root)

    def objection(self) -> str | None:
        """Why its commands may not be run now."""
        if not self.project.root.is_dir():
            return f"{self.project.root} is gone"
        try:
            if commands_in_file(self.project.root) == self.in_file:
                return None
        except CtccError as error:
            return str(error)
        return "the commands in ctcc.toml have changed; read them, then run `ctcc background on` again"


class Findings(Versioned):
    sampled: str = ""  # a digest of the code, the compilers and the approval of the last whole round
    outcome: str = ""
    not_compared: tuple[str, ...] = ()  # what the last round left out of the output
    over_earlier: float | None = None  # its winner's gain over what builds got before that round
    beat_plain: bool = False  # False if its winner comes from a release that did not compare them
    trials: int = 0
    faster_nests: int = 0
    nest_winners: tuple[str, ...] = ()  # the files' names, one for each nest that was searched
    discarded: int = 0  # timings
    day: str = ""
    seconds: float = 0.0  # spent on that day

    @property
    def seconds_today(self) -> float:
        return self.seconds if self.day == date.today().isoformat() else 0.0

    def spend(self, seconds: float) -> None:
        self.day, self.seconds = date.today().isoformat(), self.seconds_today + seconds


Stored = TypeVar("Stored", bound=Versioned)


def folder_of(root: Path) -> Path:
    return Path(project_folder(project_name(str(root))))


def read(path: Path, kind: type[Stored]) -> Stored | None:
    return read_versioned(path, kind, VERSION, "Delete it, and run `ctcc background on`.")


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=os.fspath)


def write(path: Path, value: Versioned) -> None:
    write_state(path, encode(value), mode=0o600)


def read_approval(folder: Path) -> Approval | None:
    return read(folder / APPROVAL_FILE, Approval)


def read_findings(folder: Path) -> Findings:
    return read(folder / _FINDINGS_FILE, Findings) or Findings()


def write_findings(folder: Path, findings: Findings) -> None:
    write(folder / _FINDINGS_FILE, findings)

"""`ctcc.lock`: a project's confirmed settings. It can select known knobs, and nothing else."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.errors import CtccError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ctcc.machine.hardware import Hardware
    from ctcc.toolchains.knobs import Settings

VERSION = 1
PROFILES_FOLDER = "ctcc-profiles"


class LockedBuild:
    """The best build with one family of compilers. Paths are relative to the lock."""

    def __init__(self, compiler_version: str, settings: Settings) -> None:
        self.compiler_version, self.settings = compiler_version, settings
        # What single sources add to `settings`.
        self.files: dict[str, Settings] = {}
        # For each source, a digest of each way in which it was compiled when the output was checked.
        self.checked: dict[str, list[str]] = {}
        # The names of the executables and libraries that the workload ran. None if that is not known.
        self.programs: list[str] | None = None
        # With nests=unreached: the sources with nests that the workload ran.
        self.reached: list[str] = []
        # A folder in PROFILES_FOLDER, or nothing.
        self.profile = ""
        self.speedup = 1.0
        self.interval = [1.0, 1.0]


class Lock:
    """`family` names the one of `builds` that serves when the user names no compiler."""

    def __init__(self, family: str, builds: dict[str, LockedBuild], cpu: str, instructions: str) -> None:
        self.family, self.builds = family, builds
        self.cpu, self.instructions = cpu, instructions
        # A digest of each source and header, from which `ctcc status` tells what has been edited.
        self.inputs: dict[str, str] = {}

    @property
    def compiler(self) -> str:
        return f"{self.family}-{self.builds[self.family].compiler_version.partition('.')[0]}"

    def to_json(self) -> dict[str, Any]:
        builds = {family: vars(build) for family, build in self.builds.items()}
        return {"version": VERSION, **vars(self), "builds": builds}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Lock:
        lock = cls(data["family"], {}, data["cpu"], data["instructions"])
        lock.inputs = data["inputs"]
        for family, fields in data["builds"].items():
            build = lock.builds[family] = LockedBuild("", {})
            vars(build).update(
                {name: ({"programs": None, "reached": []} | fields)[name] for name in vars(build)}
            )
        return lock


def program_name(path: str) -> str:
    """What a lock knows a link's output by. libtool links a program again, under a prefix, to run it."""
    return os.path.basename(path).removeprefix("lt-")


def instructions_of(hardware: Hardware | None) -> str:
    """What the full target means on this hardware."""
    if hardware is None:
        return "portable"
    return f"x86-64-v{hardware.x86_level}" if hardware.x86_level else hardware.microarchitecture


def content_digest(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return cache.digest(file.read().replace(b"\r\n", b"\n"))[:16]
    except OSError:
        return None


def read_lock(path: str) -> Lock:
    """CtccError if it is damaged, or from a newer ctcc."""
    data = cache.recall(("lock", path))
    if data is None:
        from ctcc.driver.lock_file import read_checked

        stamps = cache.stamps([path])
        if not os.path.isfile(path):
            raise CtccError(f"There is no lock at {path}. Make one with `ctcc tune`, or correct CTCC_LOCK.")
        data = read_checked(path)
        cache.remember(("lock", path), data, stamps)
    return Lock.from_json(data)

"""A lock: a project's confirmed settings, and which of them are in force."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.toolchains.knobs import (
    without,
)
from ctcc.toolchains.retired import retired_in, successor, without_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ctcc.driver.preferences import Preferences
    from ctcc.machine.hardware import Hardware
    from ctcc.toolchains.knobs import Settings

VERSION = 1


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

    def edited_inputs(self, root: str | os.PathLike[str]) -> list[str]:
        return [path for path, digest in self.inputs.items() if content_digest(f"{root}/{path}") != digest]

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


def settings_in_force(
    lock: Lock, family: str, hardware: Hardware | None, preferences: Preferences
) -> tuple[Settings, list[str]]:
    """And a sentence on each thing left out. With any, the lock's speed-up is of another build.

    The full target changes macros, so every object must have it or none. Nothing here is per file.
    """
    stored, left_out = lock.builds[family].settings, []
    settings = successor(stored)
    if retired := retired_in(stored):
        left_out.append(f"left out {' '.join(retired)}, which ctcc no longer has; tune again")
    if "target" in settings:
        target = instructions_of(hardware)
        if hardware is None or target != lock.instructions:
            left_out.append(
                f"left out the full target: it is for {lock.instructions}, and the target is {target}"
            )
            settings = without_target(settings)
        elif preferences.has_exclusions:
            left_out.append("left out the full target: ctcc.toml excludes sources")
            settings = without_target(settings)
    if "math" in settings and preferences.exact_math:
        left_out.append(f"left out math={settings['math']}: you asked for exact maths")
        settings = without(settings, {"math"})
    return settings, left_out

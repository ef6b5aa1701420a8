"""A record: one candidate build measured against its baseline.

Records are shared, so every field is a number, a digest or a word from a closed list:
there is no room for source, a path, a flag or a command.
"""

import hashlib
import time
from functools import lru_cache
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from ctcc.errors import CtccError
from ctcc.toolchains.knobs import Settings, is_known

RECORD_VERSION = 1

Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{8,128}\Z")]
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.:+-]{1,80}\Z")]
Numbers = Annotated[dict[Name, Annotated[float, Meta(ge=-1e30, le=1e30)]], Meta(max_length=1000)]
Samples = Annotated[tuple[Annotated[float, Meta(ge=0, le=1e15)], ...], Meta(max_length=10_000)]

Family = Literal["gcc", "clang", "nvcc"]
Level = Literal["0", "1", "2", "3", "s", "z", "g", "fast"]
Objective = Literal["time", "size"]
Stage = Literal["trial", "confirmation", "campaign"]
Outcome = Literal["ok", "duplicate", "wrong-output", "build-failed", "crashed", "timed-out"]


class CompilerVersion(Struct, frozen=True, forbid_unknown_fields=True):
    family: Family
    version: Annotated[str, Meta(pattern=r"\A[0-9]{1,3}(\.[0-9]{1,9}){0,3}\Z")]

    @property
    def knob(self) -> str:
        """The value of the `compiler` knob that selects this compiler."""
        return f"{self.family}-{self.version.partition('.')[0]}"


class Machine(Struct, frozen=True, forbid_unknown_fields=True):
    key: Name
    properties: Numbers


class UserSettings(Struct, frozen=True, forbid_unknown_fields=True):
    level: Level
    flags: Digest  # raw flags can hold paths and secrets


class Experiment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What all the records of one search have in common."""

    program: Digest  # the same for every size and precision of a program
    code: Digest
    workload: Digest
    feature_version: Annotated[int, Meta(ge=0, le=1_000_000)]
    features: Numbers
    hardware: Machine
    user: UserSettings
    objective: Objective = "time"
    baseline: CompilerVersion

    def key(self) -> str:
        """Equal for experiments whose speed-ups can be compared."""
        return content_id(
            (self.code, self.workload, self.hardware.key, self.baseline, self.user, self.objective)
        )


class PairedSeconds(Struct, frozen=True, forbid_unknown_fields=True):
    """Paired runs in seconds. The reference is the baseline (no knobs) or an earlier candidate."""

    candidate: Samples = ()
    reference: Samples = ()
    reference_knobs: Settings = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.candidate) != len(self.reference):
            raise ValueError("`candidate` and `reference` must hold the same number of runs")
        _require_known(self.reference_knobs)


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    experiment: Experiment
    compiler: CompilerVersion
    knobs: Settings
    stage: Stage
    outcome: Outcome
    timings: PairedSeconds = field(default_factory=PairedSeconds)
    # Over the baseline, whatever the reference was. A duplicate has that of the build it repeats.
    speedup: Annotated[float, Meta(ge=1e-9, le=1e9)] | None = None
    usage: Numbers = field(default_factory=dict)
    measured_at: Annotated[int, Meta(ge=0, le=2**40)] = field(default_factory=lambda: int(time.time()))

    def __post_init__(self) -> None:
        _require_known(self.knobs)
        if self.knobs.get("compiler", self.experiment.baseline.knob) != self.compiler.knob:
            raise ValueError(
                "`compiler` must be the one that the `compiler` knob names, or else the baseline's"
            )
        if self.outcome == "ok" and self.speedup is None:
            raise ValueError("a record whose outcome is `ok` needs a `speedup`")


_Stored = TypeVar("_Stored", bound=Struct)


def validated(record: _Stored) -> _Stored:
    """The record as any reader would see it. msgspec checks types and limits only when decoding."""
    try:
        return msgspec.json.decode(msgspec.json.encode(record), type=type(record))
    except msgspec.ValidationError as error:
        raise CtccError(f"cannot store a measurement: {error}") from error


def canonical_json(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def content_id(value: object) -> str:
    return hashlib.sha256(canonical_json(value)).hexdigest()[:32]


def _require_known(knobs: Settings) -> None:
    for name, value in knobs.items():
        _require_knob(name, value)


@lru_cache(1 << 14)
def _require_knob(name: str, value: str) -> None:
    if not is_known(name, value):
        raise ValueError(f"unknown knob {name[:40]!r} = {value[:40]!r}; a newer ctcc may know it")

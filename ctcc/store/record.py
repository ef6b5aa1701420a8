"""The three kinds of record: of builds, of run-time settings and of loop nests.

Records are shared, so every field is a number, a digest or a single word:
there is no room for source, a path, a flag or a command.
"""

import hashlib
import time
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from ctcc.errors import CtccError
from ctcc.toolchains.knobs import Settings, is_known

RECORD_VERSION = RUN_VERSION = NEST_VERSION = 1

Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{8,128}\Z")]
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.:+-]{1,80}\Z")]
Numbers = Annotated[dict[Name, Annotated[float, Meta(ge=-1e30, le=1e30)]], Meta(max_length=1000)]
Samples = Annotated[tuple[Annotated[float, Meta(ge=0, le=1e15)], ...], Meta(max_length=10_000)]

Speedup = Annotated[float, Meta(ge=1e-9, le=1e9)]
UnixTime = Annotated[int, Meta(ge=0, le=2**40)]
FeatureVersion = Annotated[int, Meta(ge=0, le=1_000_000)]
Family = Literal["gcc", "clang", "nvcc"]
Level = Literal["0", "1", "2", "3", "s", "z", "g", "fast"]
Objective = Literal["time", "size"]
Stage = Literal["trial", "confirmation", "campaign"]
Outcome = Literal["ok", "duplicate", "wrong-output", "build-failed", "crashed", "timed-out"]

Tuner = Literal["openmp", "mpi", "gemm"]
Words = Annotated[dict[Name, Name], Meta(max_length=100)]

ScheduleName = Annotated[str, Meta(pattern=r"\A[a-z0-9.+-]{1,2000}\Z")]
Features = Annotated[list[Annotated[int, Meta(ge=0, lt=2**15)]], Meta(max_length=100_000)]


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
    feature_version: FeatureVersion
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
    """One candidate build, measured against its baseline."""

    experiment: Experiment
    compiler: CompilerVersion
    knobs: Settings
    stage: Stage
    outcome: Outcome
    timings: PairedSeconds = field(default_factory=PairedSeconds)
    # Over the baseline, whatever the reference was. A duplicate has that of the build it repeats.
    speedup: Speedup | None = None
    usage: Numbers = field(default_factory=dict)
    measured_at: UnixTime = field(default_factory=lambda: int(time.time()))

    def __post_init__(self) -> None:
        _require_known(self.knobs)
        if self.knobs.get("compiler", self.experiment.baseline.knob) != self.compiler.knob:
            raise ValueError(
                "`compiler` must be the one that the `compiler` knob names, or else the baseline's"
            )
        if self.outcome == "ok" and self.speedup is None:
            raise ValueError("a record whose outcome is `ok` needs a `speedup`")


class RunRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One choice of run-time settings on one workload. A tuner checks them against its own knobs."""

    tuner: Tuner
    subject: Digest  # the program, or the routine
    workload: Digest
    library: Name  # what reads the settings, such as openmpi-4.1
    hardware: Machine
    features: Numbers = field(default_factory=dict)
    settings: Words
    stage: Stage
    outcome: Outcome
    seconds: Samples = ()
    reference_seconds: Samples = ()  # paired with `seconds`; empty if it was timed alone
    reference_settings: Words = field(default_factory=dict)
    speedup: Speedup | None = None  # over the default settings
    usage: Numbers = field(default_factory=dict)
    measured_at: UnixTime = field(default_factory=lambda: int(time.time()))


class NestRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Schedules of one loop nest at one size, each timed alone against the user's loop.

    Nothing is ever built from it: it only trains the model.
    """

    program: Digest  # nests of one program are left out together when the model is scored
    nest: Digest
    size: Literal["small", "middle", "large", "own"]
    compiler: CompilerVersion
    hardware: Machine
    feature_version: FeatureVersion
    features: Features
    schedules: Annotated[list[ScheduleName], Meta(min_length=1, max_length=1000)]
    schedule_features: Features  # one row after another
    speedups: list[Annotated[float, Meta(ge=1e-6, le=1e6)]]
    measured_at: UnixTime = field(default_factory=lambda: int(time.time()))

    def __post_init__(self) -> None:
        if len(self.speedups) != len(self.schedules) or len(self.schedule_features) % len(self.schedules):
            raise ValueError("each of the `schedules` needs a speed-up and a row of `schedule_features`")


Measurement = Record | RunRecord | NestRecord


def validated(record: Measurement) -> Measurement:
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

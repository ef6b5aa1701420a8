"""A nest record: schedules of one loop nest at one size, each timed alone against the user's loop.

It holds numbers, digests and the kinds of steps. Nothing is ever built from it: it only trains the model.
"""

import time
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from ctcc.store.record import CompilerVersion, Digest, Machine

NEST_VERSION = 1

ScheduleName = Annotated[str, Meta(pattern=r"\A[a-z0-9.+-]{1,2000}\Z")]
Features = Annotated[list[Annotated[int, Meta(ge=0, lt=2**15)]], Meta(max_length=100_000)]


class NestRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    program: Digest  # nests of one program are left out together when the model is scored
    nest: Digest
    size: Literal["small", "middle", "large", "own"]
    compiler: CompilerVersion
    hardware: Machine
    feature_version: Annotated[int, Meta(ge=0, le=1_000_000)]
    features: Features
    schedules: Annotated[list[ScheduleName], Meta(min_length=1, max_length=1000)]
    schedule_features: Features  # one row after another
    speedups: list[Annotated[float, Meta(ge=1e-6, le=1e6)]]
    measured_at: Annotated[int, Meta(ge=0, le=2**40)] = field(default_factory=lambda: int(time.time()))

    def __post_init__(self) -> None:
        if len(self.speedups) != len(self.schedules) or len(self.schedule_features) % len(self.schedules):
            raise ValueError("each of the `schedules` needs a speed-up and a row of `schedule_features`")

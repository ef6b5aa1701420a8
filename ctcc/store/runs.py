"""A run record: one choice of run-time settings (OpenMP, MPI or GEMM) measured on one workload.

Like a build's record it holds only numbers, digests and single words. A tuner checks the settings against
its own knobs before it uses them.
"""

import time
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from ctcc.store.record import Digest, Machine, Name, Numbers, Outcome, Samples, Stage

RUN_VERSION = 1

Tuner = Literal["openmp", "mpi", "gemm"]
Words = Annotated[dict[Name, Name], Meta(max_length=100)]


class RunRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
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
    speedup: Annotated[float, Meta(ge=1e-9, le=1e9)] | None = None  # over the default settings
    usage: Numbers = field(default_factory=dict)
    measured_at: Annotated[int, Meta(ge=0, le=2**40)] = field(default_factory=lambda: int(time.time()))

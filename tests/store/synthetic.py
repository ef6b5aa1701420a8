"""Synthetic records for tests. Nothing here was measured."""

import hashlib
import random

from ctcc.program.source import FEATURE_VERSION
from ctcc.store.record import (
    CompilerVersion,
    Experiment,
    Machine,
    PairedSeconds,
    Record,
    RunRecord,
    UserSettings,
)
from ctcc.toolchains.knobs import suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO

GCC, CLANG = CompilerVersion("gcc", "12.2.0"), CompilerVersion("clang", "19.1.7")
MACHINE = Machine("synthetic-1", {"vector_bits": 256.0, "cores": 4.0})
SAFE = [entry for entry in PORTFOLIO["gcc"] if suits_any_unit(entry)]
STEADY, FOR_DEEP_NESTS, USELESS = SAFE[:3]
UNSAFE = next(entry for entry in PORTFOLIO["gcc"] if not suits_any_unit(entry))


def digest(name):
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def features(name, depth=2):
    noise = random.Random(name)
    return {"nest_depth": float(depth), **{f"noise{i}": float(noise.randrange(100)) for i in range(8)}}


def experiment(name="a", **changes):
    fields = {
        "program": digest(name),
        "code": digest(f"code of {name}"),
        "workload": digest("workload"),
        "feature_version": FEATURE_VERSION,
        "features": features(name),
        "hardware": MACHINE,
        "user": UserSettings("2", digest("")),
        "baseline": GCC,
    }
    return Experiment(**{**fields, **changes})


def record(of=None, knobs=STEADY, speedup=1.25, **changes):
    fields = {
        "experiment": of or experiment(),
        "compiler": CLANG if knobs.get("compiler") == CLANG.knob else GCC,
        "knobs": knobs,
        "stage": "trial",
        "outcome": "ok",
        "timings": PairedSeconds((0.8, 0.81), (1.0, 1.02)),
        "speedup": speedup,
        "measured_at": 1000,
    }
    return Record(**{**fields, **changes})


def campaign(programs=24):
    """STEADY always gains a little; FOR_DEEP_NESTS doubles a deep nest's speed and slows the rest."""
    records = []
    for number in range(programs):
        name, deep = f"program {number}", number % 2
        of = experiment(name, features=features(name, depth=4 if deep else 1))
        noise = random.Random(number)
        for entry in PORTFOLIO["gcc"]:
            known = [(STEADY, 1.2), (FOR_DEEP_NESTS, 2.0 if deep else 0.8), (UNSAFE, 3.0)]
            speedup = next((speedup for each, speedup in known if each == entry), 1.0)
            records.append(record(of, entry, speedup * noise.uniform(0.99, 1.01), stage="campaign"))
    return records


def run_record(**changes):
    fields = {
        "tuner": "mpi",
        "subject": digest("solver"),
        "workload": digest("workload"),
        "library": "openmpi-4.1",
        "hardware": MACHINE,
        "settings": {"eager_limit": "32768"},
        "stage": "trial",
        "outcome": "ok",
        "seconds": (0.5,),
        "speedup": 2.0,
        "measured_at": 1000,
    }
    return RunRecord(**{**fields, **changes})


def predicted_gain(model, code, entry):
    return next(gain for each, gain in model.rank("gcc", code, MACHINE.properties) if each == entry)

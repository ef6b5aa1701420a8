"""SYNTHETIC response surfaces: invented, not measured. A few big wins, many knobs that do nothing."""

import math
import random

from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.space import Knob, Space

CLANG = {"compiler": ("clang-14", "clang-19")}
SIZES = ("8", "16", "32", "64", "128", "256")
SPACE = Space(
    [
        Knob("compiler", ("gcc-12", "clang-14", "clang-19"), 5, required="gcc-12"),
        Knob("level", ("3", "s"), 2),
        Knob("target", ("wide", "full"), 4),
        Knob("width", ("128", "256", "512"), 2, value_when={"512": [{"target": ("full",)}]}),
        Knob("unroll", ("off", "2", "4", "8"), 2),
        Knob("polyhedral", ("reorder", "tile", "matmul"), 5, value_when={"matmul": [CLANG]}),
        Knob("tile_size", SIZES, 2, when=[{"polyhedral": ("tile",)}]),
        Knob("strips", ("on",), 2, when=[{**CLANG, "polyhedral": ("reorder", "tile")}]),
        Knob("pgo", ("on",), 2),
        *(Knob(f"minor{index}", ("off", "on"), 0.4) for index in range(16)),
        *(Knob(f"loop{index}", ("1", "2", "4", "8"), 0.7) for index in range(12)),
    ]
)
WIDE = {"level": "3", "target": "wide"}
FULL = {"level": "3", "target": "full", "width": "512"}
SEEDS = [
    {"compiler": "clang-19", **FULL, "polyhedral": "tile", "strips": "on"},
    {**FULL, "unroll": "4"},
    {"compiler": "clang-19", **FULL},
    {"compiler": "clang-19", **WIDE, "polyhedral": "matmul"},
    {**FULL, "pgo": "on"},
    {**WIDE, "polyhedral": "tile"},
    {"compiler": "clang-14", **WIDE},
    {"compiler": "clang-19", **WIDE, "polyhedral": "tile"},
    {"compiler": "clang-19", **FULL, "pgo": "on"},
    WIDE,
    {"level": "3"},
]
SPREADS = {"compiler": 0.15, "polyhedral": 0.45, "tile_size": 0.15, "strips": 0.2, "width": 0.1}


def program(number):
    """One invented program's response to settings."""
    rng = random.Random(number)
    live = {name for name, knob in SPACE.knobs.items() if rng.random() < 0.3 * knob.weight}

    def effect(name, value, family):
        shared, own = (
            random.Random(f"{number} {name} {value}"),
            random.Random(f"{number} {name} {value} {family}"),
        )
        mean = {"wide": 0.2, "full": 0.25, "3": 0.1, "s": -0.4}.get(value, -0.02)
        return mean + SPREADS.get(name, 0.05) * (shared.gauss(0, 0.8) + own.gauss(0, 0.6))

    def respond(settings):
        family = settings["compiler"].partition("-")[0]
        active = {k: v for k, v in settings.items() if k in live and SPACE.baseline.get(k) != v}
        if settings.get("minor0") == "on" and family == "clang":
            return Trial(settings, TrialOutcome.BUILD_FAILED)
        gain = sum(effect(name, value, family) for name, value in active.items())
        return Trial(settings, TrialOutcome.MEASURED, math.exp(gain), str(sorted(active.items())))

    return respond


def placebo(settings):
    """Every knob changes the machine code, and none changes its speed."""
    return Trial(settings, TrialOutcome.MEASURED, 1.0, str(settings))

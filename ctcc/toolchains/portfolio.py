"""Settings worth trying first. The training campaign measures these, and the model ranks them.

The entries that are safe unchecked are those that `python -m benchmarks.campaign.choosing` prints.
"""

from ctcc.toolchains.knobs import Settings

_WIDE = {"level": "3", "target": "wide"}
_UNROLLED = {**_WIDE, "unroll": "on"}
_FULL = {"level": "3", "target": "full", "vector_width": "512"}
_POLLY = {"polyhedral": "tile", "polyhedral_vectorize": "16"}
_UNTILED = {**_POLLY, "polyhedral": "reorder"}
_WHOLE = {"lto": "on", "math_errors": "off"}

PORTFOLIO: dict[str, tuple[Settings, ...]] = {
    "gcc": (
        {**_UNROLLED, "jam_lanes": "8"},
        {"level": "3"},
        {**_WIDE, "jam_lanes": "16", "align": "64"},
        {**_UNROLLED, "if_conversion": "more", "inline": "more"},
        {**_FULL, **_WHOLE, "unroll": "on"},
        {**_FULL, **_WHOLE, "pgo": "on"},
        {**_FULL, **_WHOLE, "unroll": "on", "polyhedral": "tile"},
    ),
    "clang": (
        {**_UNROLLED, "jam_lanes": "16"},
        {"level": "3"},
        {**_WIDE, "jam_lanes": "16", "align": "64"},
        {**_WIDE, "if_conversion": "more", "inline": "more"},
        {**_WIDE, "jam_lanes": "8"},
        {**_WIDE, **_POLLY, "inline": "less"},
        {**_WIDE, **_POLLY, "polyhedral_scope": "early"},
        {**_WIDE, **_UNTILED},
        {**_FULL, "math_errors": "off"},
        {**_FULL, **_WHOLE, "pgo": "on"},
        {**_FULL, **_UNTILED, "math_errors": "off", "polyhedral_scope": "wide"},
        {**_FULL, **_POLLY, "math_errors": "off", "inline": "less"},
        {**_FULL, **_POLLY, "math_errors": "off", "polyhedral_scope": "early"},
    ),
    "nvcc": (
        {"level": "3", "gpu_arch": "native"},
        {"level": "3", "gpu_arch": "native", "gpu_registers": "64"},
        {"level": "3", "gpu_arch": "native", "gpu_load_cache": "cg"},
        {"level": "3", "gpu_arch": "native", "gpu_vectorize": "on"},
    ),
}

# The directives that are predicted for an innermost loop, and the settings that they are measured over.
LOOP_PORTFOLIO = {
    "gcc": (("unroll", "1"), ("unroll", "4"), ("unroll", "16")),
    "clang": (("unroll", "8"), ("vector_width", "1"), ("vector_width", "8"), ("interleave", "8")),
}
LOOP_BASE = {"gcc": _UNROLLED, "clang": _WIDE}

"""Settings worth trying first. The training campaign measures these, and the model ranks them."""

from ctcc.toolchains.knobs import Settings

_WIDE = {"level": "3", "target": "wide"}
_FULL = {"level": "3", "target": "full", "vector_width": "512"}
_POLLY = {"polyhedral": "tile", "polyhedral_vectorize": "16"}
_UNTILED = {**_POLLY, "polyhedral": "reorder"}
_WHOLE = {"lto": "on", "math_errors": "off"}

PORTFOLIO: dict[str, tuple[Settings, ...]] = {
    "gcc": (
        {"level": "3"},
        {"level": "2", "target": "wide", "unroll": "on"},
        _WIDE,
        {**_WIDE, "unroll": "on"},
        {**_WIDE, "unroll": "on", "vectorize": "off"},
        {**_WIDE, "unroll": "on", "if_conversion": "more", "inline": "more"},
        {**_FULL, **_WHOLE, "unroll": "on"},
        {**_FULL, **_WHOLE, "pgo": "on"},
        {**_FULL, **_WHOLE, "unroll": "on", "polyhedral": "tile"},
    ),
    "clang": (
        {"level": "3"},
        _WIDE,
        {**_WIDE, **_UNTILED},
        {**_WIDE, **_POLLY, "polyhedral_scope": "early"},
        {**_WIDE, "unroll_jam": "on"},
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
LOOP_BASE = {"gcc": {**_WIDE, "unroll": "on"}, "clang": _WIDE}

"""Settings worth trying first. The training campaign measures these, and the model ranks them.

The entries that suit any unit are those that `python -m benchmarks.campaign.choosing` prints.
"""

from ctcc.toolchains.knobs import Settings

_NESTS = {"level": "3", "nests": "on"}
_UNROLLED = {**_NESTS, "unroll": "on"}
_FULL = {**_NESTS, "target": "full", "vector_width": "512"}
_WHOLE = {"lto": "on", "math_errors": "off"}

PORTFOLIO: dict[str, tuple[Settings, ...]] = {
    "gcc": (
        {**_UNROLLED, "jam_lanes": "8"},
        {"level": "3"},
        {**_NESTS, "jam_lanes": "16", "align": "64"},
        {**_UNROLLED, "if_conversion": "more", "inline": "more"},
        {**_FULL, **_WHOLE, "unroll": "on"},
        {**_FULL, **_WHOLE, "pgo": "on"},
    ),
    "clang": (
        {**_UNROLLED, "jam_lanes": "16"},
        {"level": "3"},
        {**_NESTS, "jam_lanes": "16", "align": "64"},
        {**_NESTS, "if_conversion": "more", "inline": "more"},
        {**_NESTS, "jam_lanes": "8"},
        {**_FULL, "math_errors": "off"},
        {**_FULL, **_WHOLE, "pgo": "on"},
    ),
    "nvcc": (
        {"level": "3", "gpu_arch": "native"},
        {"level": "3", "gpu_arch": "native", "gpu_registers": "64"},
        {"level": "3", "gpu_arch": "native", "gpu_load_cache": "cg"},
        {"level": "3", "gpu_arch": "native", "gpu_vectorize": "on"},
    ),
}


# For --objective size, with any compiler.
SIZE_PORTFOLIO: tuple[Settings, ...] = (
    {"level": "z", "lto": "on"},
    {"level": "s", "lto": "on"},
    {"level": "z"},
    {"level": "s"},
)

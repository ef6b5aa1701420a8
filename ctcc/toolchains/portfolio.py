"""Settings worth trying first. The training campaign measures these, and the model ranks them."""

from ctcc.toolchains.knobs import Settings

_WIDE = {"level": "3", "target": "wide"}
_FULL = {"level": "3", "target": "full", "vector_width": "512"}
_POLLY = {"polyhedral": "tile", "polyhedral_vectorize": "on", "polyhedral_scope": "wide"}

PORTFOLIO: dict[str, tuple[Settings, ...]] = {
    "gcc": (
        {"level": "3"},
        {"level": "2", "target": "wide", "unroll": "on"},
        _WIDE,
        {**_WIDE, "unroll": "on"},
        {**_WIDE, "unroll": "on", "vectorize": "off"},
        {**_WIDE, "unroll": "on", "polyhedral": "tile"},
        {**_FULL, "unroll": "on", "lto": "on"},
        {**_FULL, "lto": "on", "pgo": "on"},
    ),
    "clang": (
        {"level": "3"},
        _WIDE,
        {**_WIDE, "polyhedral": "matmul"},
        {**_WIDE, **_POLLY},
        _FULL,
        {**_FULL, "lto": "on", "pgo": "on"},
        {**_FULL, **_POLLY},
        {**_FULL, **_POLLY, "tile_inner": "256", "register_tile": "4"},
        {**_FULL, "polyhedral": "matmul", "polyhedral_scope": "wide"},
    ),
    "nvcc": (
        {"level": "3", "gpu_arch": "native"},
        {"level": "3", "gpu_arch": "native", "gpu_registers": "64"},
        {"level": "3", "gpu_arch": "native", "gpu_load_cache": "cg"},
        {"level": "3", "gpu_arch": "native", "gpu_vectorize": "on"},
    ),
}

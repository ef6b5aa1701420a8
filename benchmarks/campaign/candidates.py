"""The settings that the campaign tries on every kernel. The portfolio's general entries come from these."""

from ctcc.toolchains.knobs import Settings

_NESTS = {"level": "3", "nests": "on"}
_UNROLLED = {**_NESTS, "unroll": "on"}
_JAM = {"jam_lanes": "16"}

CANDIDATES: dict[str, tuple[Settings, ...]] = {
    "gcc": (
        {"level": "3"},
        _NESTS,
        _UNROLLED,
        {**_UNROLLED, "if_conversion": "more", "inline": "more"},
        {**_UNROLLED, "alias": "more", "interchange": "on", "unroll_jam": "on", "vector_cost": "unlimited"},
        {**_UNROLLED, "jam_lanes": "8"},
        {**_UNROLLED, **_JAM},
        {**_UNROLLED, **_JAM, "align": "64"},
        {**_NESTS, **_JAM},
        {**_NESTS, **_JAM, "align": "64"},
    ),
    "clang": (
        {"level": "3"},
        _NESTS,
        {**_NESTS, "if_conversion": "more", "inline": "more"},
        {**_NESTS, "jam_lanes": "8"},
        {**_NESTS, **_JAM},
        {**_NESTS, **_JAM, "align": "64"},
        {**_UNROLLED, **_JAM},
    ),
}

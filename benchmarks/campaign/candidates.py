"""The settings that the campaign tries on every kernel. The portfolio's unchecked entries come from these."""

from ctcc.toolchains.knobs import Settings

_WIDE = {"level": "3", "target": "wide"}
_UNROLLED = {**_WIDE, "unroll": "on"}
_JAM = {"jam_lanes": "16"}

CANDIDATES: dict[str, tuple[Settings, ...]] = {
    "gcc": (
        {"level": "3"},
        _WIDE,
        _UNROLLED,
        {**_UNROLLED, "if_conversion": "more", "inline": "more"},
        {**_UNROLLED, "alias": "more", "interchange": "on", "unroll_jam": "on", "vector_cost": "unlimited"},
        {**_UNROLLED, "jam_lanes": "8"},
        {**_UNROLLED, **_JAM},
        {**_UNROLLED, **_JAM, "align": "64"},
        {**_WIDE, **_JAM},
        {**_WIDE, **_JAM, "align": "64"},
    ),
    "clang": (
        {"level": "3"},
        _WIDE,
        {**_WIDE, "if_conversion": "more", "inline": "more"},
        {**_WIDE, "jam_lanes": "8"},
        {**_WIDE, **_JAM},
        {**_WIDE, **_JAM, "align": "64"},
        {**_UNROLLED, **_JAM},
    ),
}

"""Unit features that summarise loops, and the features of a program made of several units.

A feature's prefix says how it merges: `max_` by the largest value, `hot_` by a mean weighted with
`loop_weight`, `share_` by a mean weighted with `operations`, and any other by the sum.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.loops import Loop

_HOT_FEATURES = """
    depth counted known_trip_count log_trip_count triangular affine_depth perfect_depth operations
    additions multiplications divisions bitwise_operations comparisons branches cases exits calls math_calls
    loads stores arrays arithmetic_per_byte invariant_share unit_stride_share strided_share irregular_share
    indirect_share float_share double_share narrow_integer_share wide_integer_share record_share
    restrict_share vla_share multidimensional_share flat_index_share float_reductions integer_reductions
    recurrences carried_dependences scattered_stores may_alias interchange_share interchange_gain
    outer_reuse_share stencil_neighbours vectorisable openmp
"""
_SHARES = ("branches", "calls", "subscripts", "dereferences", "multiplications", "bitwise_operations")


def summarise_loops(loops: list[Loop]) -> dict[str, float]:
    innermost = [loop for loop in loops if loop.innermost]
    weight = sum(loop.weight for loop in innermost)
    features = {
        "loops": len(loops),
        "innermost_loops": len(innermost),
        "loop_nests": sum(loop.parent is None for loop in loops),
        "counted_loops": sum(loop.features["counted"] for loop in loops),
        "affine_loops": sum(loop.features["affine_depth"] > 0 for loop in loops),
        "vectorisable_loops": sum(loop.features["vectorisable"] for loop in loops),
        "gpu_loops": sum(loop.features["on_gpu"] for loop in loops),
        "loop_weight": weight,
    }
    for name in ("depth", "affine_depth", "perfect_depth", "interchange_gain"):
        features[f"max_{name}"] = max((loop.features[name] for loop in loops), default=0)
    for name in _HOT_FEATURES.split():
        features[f"hot_{name}"] = sum(loop.weight * loop.features[name] for loop in innermost) / (weight or 1)
    return {name: float(value) for name, value in features.items()}


def summarise_patterns(loops: list[Loop], jams: set[int]) -> dict[str, float]:
    """The share of the weight in each kind of loop that some optimisation is made for."""
    shares = dict.fromkeys(("jammable", "jammable_sum", "affine_sum", "affine_strided", "affine_stream"), 0.0)
    weight = sum(loop.weight for loop in loops if loop.innermost)
    for index, loop in enumerate(loops):
        features = loop.features
        is_affine, sums = features["affine_depth"] > 1, features["float_reductions"] > 0
        kinds = (
            *(index in jams, index in jams and sums),
            *(is_affine and sums, is_affine and features["interchange_gain"] > 0),
            is_affine and features["vectorisable"] > 0,
        )
        for name, is_of_kind in zip(shares, kinds, strict=True):
            shares[name] += loop.weight / weight if is_of_kind and loop.innermost else 0.0
    shares["affine_unjammed"] = max(
        0.0, max(shares["affine_sum"], shares["affine_strided"]) - shares["jammable"]
    )
    return {f"hot_{name}": share for name, share in shares.items()}


def operation_shares(counts: dict[str, float]) -> dict[str, float]:
    return {f"share_{name}": counts[name] / (counts["operations"] or 1) for name in _SHARES}


def merge_features(units: list[dict[str, float]]) -> dict[str, float]:
    """The features that the units would have as one."""
    merged = {}
    for name in units[0] if units else ():
        prefix = name.partition("_")[0]
        if prefix == "max":
            merged[name] = max(unit[name] for unit in units)
        elif weight := {"hot": "loop_weight", "share": "operations"}.get(prefix):
            total = sum(unit[weight] for unit in units)
            merged[name] = sum(unit[name] * (unit[weight] / (total or 1)) for unit in units)
        else:
            merged[name] = sum(unit[name] for unit in units)
    return merged

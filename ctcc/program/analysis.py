"""The features of a translation unit and of each of its loops. features/catalogue.toml defines them."""

from __future__ import annotations

from ctcc.program.counts import Letters, count_device_shapes, count_loops, count_shapes
from ctcc.program.lexical import words
from ctcc.program.limits import MAX_LOOPS, MAX_PARSED_TOKENS, TooLarge, check_limit
from ctcc.program.loops import SourceLoop, find_loops
from ctcc.program.outline import FunctionSpan, Outline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctcc.program.source import Preprocessed

__all__ = ["Analysis", "SourceLoop", "TooLarge", "analyse", "merge_features"]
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


class Analysis:
    __slots__ = ("features", "loops")

    def __init__(self, features: dict[str, float], loops: list[SourceLoop]) -> None:
        self.features, self.loops = features, loops


def analyse(
    source: Preprocessed, language: str, refine: Callable[[list[SourceLoop]], set[int]] | None = None
) -> Analysis:
    """`language` is "c", "c++" or "cuda". Raises TooLarge past the limits of ctcc.program.limits.

    `refine` may correct the loops' features. It gives the indices of the innermost that jamming helps.
    """
    source.check_size()
    outline = Outline(source.masked)
    letters = Letters()
    shapes = {
        function: letters.shape(source.masked[function.start : function.end])
        for function in outline.functions
    }
    loop_counts = {function: count_loops(shape) for function, shape in shapes.items()}
    looping = [function for function, count in loop_counts.items() if count > 0]
    check_limit(sum(loop_counts.values()), MAX_LOOPS, "loops")
    for function in looping:
        check_limit(len(shapes[function]), MAX_PARSED_TOKENS, "tokens in one function that has loops")
    loops = find_loops(source, shapes, outline.declarations, language) if looping else []
    counts = count_shapes(list(shapes.values()))
    jams = refine(loops) if refine and loops else set()
    features = {
        **counts,
        **_operation_shares(counts),
        **_summarise_loops(loops),
        **_summarise_patterns(loops, jams),
        **_device_features(source, shapes),
        "exported_functions": float(sum(function.exported for function in shapes)),
        "openmp_pragmas": float(
            sum(source.code[start:end].split()[1:2] == [b"omp"] for start, end in source.pragmas)
        ),
    }
    return Analysis(features, loops)


def _device_features(source: Preprocessed, shapes: dict[FunctionSpan, bytes]) -> dict[str, float]:
    on_gpu = [function for function in shapes if function.runs_on_gpu()]
    code = b"".join(source.masked[function.start : function.end] for function in on_gpu)
    return {
        **count_device_shapes([shapes[function] for function in on_gpu]),
        "gpu_kernels": float(sum(function.has_attribute(b"global") for function in on_gpu)),
        "gpu_launch_bounds": float(sum(b"launch_bounds" in function.head for function in on_gpu)),
        "gpu_restrict_parameters": float(sum(function.parameters.count(b"restrict") for function in on_gpu)),
        "gpu_shared_arrays": float(code.count(b"((shared))")),
        "gpu_double_names": float(
            sum(words(function.parameters).count(b"double") for function in on_gpu)
            + words(code).count(b"double")
        ),
        "gpu_launches": float(source.masked.count(b"<<<")),
    }


def _summarise_loops(loops: list[SourceLoop]) -> dict[str, float]:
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


def _summarise_patterns(loops: list[SourceLoop], jams: set[int]) -> dict[str, float]:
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


def _operation_shares(counts: dict[str, float]) -> dict[str, float]:
    return {f"share_{name}": counts[name] / (counts["operations"] or 1) for name in _SHARES}


def merge_features(units: list[dict[str, float]]) -> dict[str, float]:
    """The features that the units would have as one.

    A feature's prefix says how it merges: `max_` by the largest value, `hot_` by a mean weighted with
    `loop_weight`, `share_` by a mean weighted with `operations`, and any other by the sum.
    """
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

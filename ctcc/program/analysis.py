"""The features of a translation unit and of each of its loops. features/catalogue.toml defines them."""

from __future__ import annotations

from ctcc.program.counts import Letters, count_device_shapes, count_loops, count_shapes
from ctcc.program.lexical import words
from ctcc.program.limits import MAX_LOOPS, MAX_PARSED_TOKENS, TooLarge, check_limit
from ctcc.program.loops import Loop, find_loops
from ctcc.program.outline import Function, Outline
from ctcc.program.summary import merge_features, operation_shares, summarise_loops, summarise_patterns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctcc.program.source import Source

__all__ = ["Analysis", "Loop", "TooLarge", "analyse", "merge_features"]


class Analysis:
    __slots__ = ("features", "loops")

    def __init__(self, features: dict[str, float], loops: list[Loop]) -> None:
        self.features, self.loops = features, loops


def analyse(
    source: Source, language: str, refine: Callable[[list[Loop]], set[int]] | None = None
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
        **operation_shares(counts),
        **summarise_loops(loops),
        **summarise_patterns(loops, jams),
        **_device_features(source, shapes),
        "exported_functions": float(sum(function.exported for function in shapes)),
        "openmp_pragmas": float(
            sum(source.code[start:end].split()[1:2] == [b"omp"] for start, end in source.pragmas)
        ),
    }
    return Analysis(features, loops)


def _device_features(source: Source, shapes: dict[Function, bytes]) -> dict[str, float]:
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

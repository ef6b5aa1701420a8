"""What the optimiser knows of the user's compiler and options."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class SeenFusion:
    """What the compiler did with each operator, by its offset. See `toolchains/fused_operations`."""

    forms: Mapping[int, str | tuple[frozenset[int], int | None]]
    rounded_products: Collection[int]


@dataclass(frozen=True)
class Build:
    architecture: str = "x86_64"
    standard: str = "gnu17"
    wraps: bool = False  # signed overflow is defined
    aliases_freely: bool = False  # a store of any type may change any object
    has_openmp: bool = True
    has_threads: bool = False  # OpenMP's, and not only its `simd`
    optimises_at_link: bool = False
    interposes: bool = True  # a call may reach another definition than the unit's own
    sets_errno: bool = True
    fuses: bool = False  # a product and a sum in one expression become one instruction, by clang's rule
    fuses_late: bool = False  # by no rule, as gcc does, so nests follow `seen_fusion`
    seen_fusion: SeenFusion | None = None  # None for a first look at whether any nest would gain
    folds_fused: bool = False  # no such instruction, but `a * b + c` of constants is worked out as if fused
    fuses_complex_products: bool = False
    fuses_pairs: bool = False  # a sum and a difference of products in one vector, though it was told not to
    squares_by_product: bool = True  # for `pow(x, 2)`
    is_loose: bool = False  # the user has allowed fast maths
    reorders_sums: bool = False
    loses_rounding_to_float: bool = False
    ignores_exceptions: bool = False  # its optimiser takes no care of the floating-point flags
    vector_size: int = 0  # the bytes in which it vectorises an innermost loop itself
    vectorises_any_length: bool = True  # and not only a loop whose length is a known multiple of the vector's

    @property
    def own_vector_size(self) -> int:
        """Of generated code: AVX2's, or Neon's."""
        return 32 if self.architecture == "x86_64" else 16

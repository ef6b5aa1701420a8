"""The builds of a kernel that each part of the benchmark needs."""

from collections.abc import Collection
from dataclasses import dataclass

from benchmarks.kernel_builds import PRECOMPILED
from benchmarks.loop_kernels.catalogue import PRODUCTS
from benchmarks.serial_kernels import Case

PARTS = ("release", "polly", "twins", "products", "flags")
POLLY_COMPILER = "clang-19"
POLLY_FLAGS = ("-O3", "-march=native", "-ffp-contract=off", "-mllvm", "-polly")
FLAG_SETS = {
    "-O3": ("-O3",),
    "-g": ("-O2", "-g"),
    "-flto": ("-O2", "-flto"),
    "precompiled": ("-O2", *PRECOMPILED),
    "aliasing": ("-O2", "-fno-strict-aliasing"),
    "native-unfused": ("-O2", "-march=native", "-ffp-contract=off"),
    "native": ("-O2", "-march=native"),
}


@dataclass(frozen=True)
class Recipe:
    case: Case
    side: str
    flags: tuple[str, ...] = ("-O2",)

    @property
    def reference(self) -> "Recipe":
        """The build whose output this one must give. Flags such as -march=native may change the rounding."""
        return Recipe(self.case, "plain", ("-O2",) if self.side == "plain" else self.flags)


def recipes_for(case: Case, size: str, parts: Collection[str]) -> dict[str, Recipe]:
    """The builds to time, by name."""
    recipes = {"plain": Recipe(case, "plain"), "now": Recipe(case, "now")}
    if "release" in parts:
        recipes["released"] = Recipe(case, "released")
    if "polly" in parts:
        recipes["polly"] = Recipe(Case(case.kernel, POLLY_COMPILER), "plain", POLLY_FLAGS)
    if "flags" in parts:
        recipes |= {name: Recipe(case, "now", flags) for name, flags in FLAG_SETS.items()}
    if "products" in parts and case.kernel.name in PRODUCTS:
        at_size, level, _ = PRODUCTS[case.kernel.name]
        if size == at_size:
            recipes |= {f"product-{side}": Recipe(case, side, (level,)) for side in ("plain", "now")}
    return recipes

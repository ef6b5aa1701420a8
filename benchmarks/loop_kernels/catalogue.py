"""What the names and the opening comments of the loop kernels say about them."""

import re

from ctcc.tuners.kernels import Kernel

SIZES = ("small", "large")
# The two products that have targets of their own: the size, the level, and the least gain over that level.
PRODUCTS = {"naive_product": ("large", "-O2", 8.0), "matrix_vector": ("small", "-O3", 3.0)}


def sizes_of(kernel: Kernel) -> dict[str, tuple[str, ...]]:
    """The arguments for each size. A kernel of another group has only its default, which counts as small."""
    stated = re.search(r"^// Sizes: small (\d+), large (\d+)\.$", kernel.path.read_text(), re.MULTILINE)
    return {"small": (stated[1],), "large": (stated[2],)} if stated else {"small": ()}


def twin_of(name: str) -> str:
    """The name of a C++ kernel's twin in C."""
    return f"{name}_c"

"""The sizes and types of products."""

import math
import re
from typing import Literal, NamedTuple

from ctcc.errors import CtccError

Dtype = Literal["double", "float"]
BYTES: dict[Dtype, int] = {"double": 8, "float": 4}

LARGEST = 16384
LARGEST_FIXED = 128
MOST_SHAPES = 64


class Shape(NamedTuple):
    """C is m by n, and column-major; k is the inner size."""

    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return str(self.n) if self.is_square else f"{self.m}x{self.n}x{self.k}"

    @property
    def is_square(self) -> bool:
        return self.m == self.n == self.k

    @property
    def volume(self) -> int:
        return self.m * self.n * self.k

    def gflops(self, seconds: float) -> float:
        return 2e-9 * self.volume / seconds

    def distance(self, other: "Shape") -> float:
        return sum(abs(math.log2(ours / theirs)) for ours, theirs in zip(self, other, strict=True))


def square(n: int) -> Shape:
    return Shape(n, n, n)


def read_shape(word: str, largest: int = LARGEST) -> Shape:
    if not re.fullmatch(r"[0-9]{1,9}((x[0-9]{1,9}){2})?", word):
        raise CtccError(
            f"{word[:40]!r} is not a size. Write 512 for square matrices, or MxNxK as in 12x8x30."
        )
    sizes = [int(size) for size in word.split("x")]
    if not 1 <= min(sizes) <= max(sizes) <= largest:
        raise CtccError(f"The size {word} is out of range. Each of M, N and K may be from 1 to {largest}.")
    return Shape(*sizes) if len(sizes) == 3 else square(sizes[0])


def read_shapes(text: str, largest: int = LARGEST) -> list[Shape]:
    """From a list with commas or spaces. Squares come first, and each kind in increasing size."""
    shapes = {read_shape(word, largest) for word in text.lower().replace("×", "x").replace(",", " ").split()}
    if len(shapes) > MOST_SHAPES:
        raise CtccError(f"{len(shapes)} sizes are too many. Give at most {MOST_SHAPES}.")
    return sorted(shapes, key=lambda shape: (not shape.is_square, shape.volume, shape))


def in_both_layouts(shapes: list[Shape]) -> list[Shape]:
    """A row-major product is a column-major one with m and n exchanged."""
    return list(dict.fromkeys(each for m, n, k in shapes for each in (Shape(m, n, k), Shape(n, m, k))))

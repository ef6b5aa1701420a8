"""Sums and differences of products, in the shapes that a compiler may or may not fuse."""

from collections.abc import Callable
from random import Random

from benchmarks.nests.values import Type, Value

_PRODUCTS = {
    "@ * @": 12,
    "(@ * @)": 1,
    "-(@ * @)": 2,
    "-@ * @": 2,
    "@ * -@": 1,
    "product_#(@, @)": 2,
    "@ * @ * @": 1,
    "@ * @ * 1": 1,
}
_SUMS = ("P", "P", "P ~ @", "P ~ @", "@ ~ P", "@ ~ P", "P ~ P", "P ~ P", "-@ ~ P", "-(P ~ @)", "P ~ P ~ @")


def sum_of_products(random: Random, kind: Type, operand: Callable[[], str]) -> Value:
    """Each operand appears once, so it may have a side effect."""

    def expanded(pattern: str) -> str:
        return "".join(symbols[each]() if each in symbols else each for each in pattern)

    symbols: dict[str, Callable[[], str]] = {
        "P": lambda: expanded(random.choices(list(_PRODUCTS), list(_PRODUCTS.values()))[0]),
        "~": lambda: random.choice("+-"),
        "#": lambda: kind.code,
        "@": operand,
    }
    return Value(f"({expanded(random.choice(_SUMS))})", kind)

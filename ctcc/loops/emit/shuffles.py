"""The helpers that load or store whole vectors although the lanes' elements lie apart."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

MACRO = """#ifdef __clang__
#define CTCC_SHUFFLE(picks, x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define CTCC_SHUFFLE(picks, x, y, ...) __builtin_shuffle(x, y, __extension__ (picks){__VA_ARGS__})
#endif"""

Function = tuple[str, str, list[str]]  # its result, its parameters and its lines


class Shuffles(Struct, frozen=True):
    """For vectors of the C type `whole`, with `width` lanes of `real`. `picks` is the type of their masks."""

    real: str
    whole: str
    picks: str
    width: int

    def every_other(self) -> Function:
        """The second load ends at the last lane's element."""
        loads = f"*({self.whole} *)from", f"*({self.whole} *)(from + {self.width - 1})"
        picks = (2 * lane + (2 * lane >= self.width) for lane in range(self.width))
        return self.whole, f"const {self.real} *from", [f"return {self._shuffle(*loads, picks)};"]

    def reversed(self) -> Function:
        return self.whole, f"{self.whole} x", [f"return {self._shuffle('x', 'x', range(self.width)[::-1])};"]

    def store_pairs(self) -> Function:
        picks = [lane + half * self.width for lane in range(self.width) for half in (0, 1)]
        halves = (self._shuffle("even", "odd", each) for each in (picks[: self.width], picks[self.width :]))
        stores = [f"(({self.whole} *)to)[{place}] = {half};" for place, half in enumerate(halves)]
        return "void", f"{self.real} *to, {self.whole} even, {self.whole} odd", stores

    def transpose(self, piece: str) -> Function:
        """Each half of a vector gets a `piece` of one row, and the halves are transposed side by side."""
        side = self.width // 2
        names = [f"v{row}" for row in range(side)]
        lines = [f"{self.whole} {', '.join(names)};"]
        for row, name in enumerate(names):
            pieces = ", ".join(f'"m"(*({piece} *)row{each})' for each in (row, row + side))
            lines.append(
                f'__asm__("vmovups %1, %x0; vinsertf128 $1, %2, %0, %0" : "=&x"({name}) : {pieces});'
            )
        lanes = [(half + lane, other) for half in (0, side) for lane in range(side // 2) for other in (0, 1)]
        zips = [[start + lane + other * self.width for lane, other in lanes] for start in (0, side // 2)]
        for stage in range(side.bit_length() - 1):
            pairs = zip(names, names[side // 2 :], strict=False)
            merged = [self._shuffle(*pair, picks) for pair in pairs for picks in zips]
            names = [f"t{stage}{row}" for row in range(side)]
            lines += [f"{self.whole} {name} = {value};" for name, value in zip(names, merged, strict=True)]
        parameters = [f"{self.whole} *to{row}" for row in range(side)]
        parameters += [f"const {self.real} *row{row}" for row in range(self.width)]
        return (
            "void",
            ", ".join(parameters),
            [*lines, *(f"*to{row} = {name};" for row, name in enumerate(names))],
        )

    def _shuffle(self, first: str, second: str, picks: Iterable[int]) -> str:
        return f"CTCC_SHUFFLE({self.picks}, {first}, {second}, {', '.join(map(str, picks))})"

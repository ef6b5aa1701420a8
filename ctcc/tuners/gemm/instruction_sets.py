"""The instruction sets that have a micro-kernel. c/vector.h spells their operations."""

from dataclasses import dataclass

from ctcc.machine.hardware import Hardware


@dataclass(frozen=True)
class InstructionSet:
    name: str
    needs: frozenset[str]  # of the CPU's vector extensions
    flags: tuple[str, ...]
    widths: tuple[int, ...]  # of its vectors in bytes, the widest last
    registers: int

    @property
    def tiles(self) -> tuple[tuple[int, int], ...]:
        """Vectors and columns whose sums leave registers for one column of A and an element of B."""
        if self.registers == 16:
            return (1, 12), (2, 4), (2, 6), (3, 4), (4, 2)
        return (2, 8), (2, 14), (2, 12), (3, 8), (4, 6), (5, 4)


_AVX2 = ("-mavx2", "-mfma")
# The best first.
INSTRUCTION_SETS = {
    each.name: each
    for each in (
        InstructionSet(
            "avx512",
            frozenset({"avx512f", "avx512vl"}),
            (*_AVX2, "-mavx512f", "-mavx512vl"),
            (16, 32, 64),
            32,
        ),
        InstructionSet("avx2", frozenset({"avx2", "fma"}), _AVX2, (16, 32), 16),
        InstructionSet("neon", frozenset({"asimd"}), (), (16,), 32),
        InstructionSet("portable", frozenset(), (), (16,), 16),
    )
}


def best_for(hardware: Hardware) -> InstructionSet:
    return next(each for each in INSTRUCTION_SETS.values() if each.needs <= set(hardware.vector_extensions))

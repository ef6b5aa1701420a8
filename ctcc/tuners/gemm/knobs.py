"""What each level may vary, and where it starts. Every value that reaches a build is listed here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from ctcc.machine.hardware import Hardware
from ctcc.tuners.gemm.analytical import InstructionSet, best_for, cache_blocks, register_tile
from ctcc.tuners.gemm.shapes import BYTES, LARGEST, Dtype, Shape
from ctcc.tuning.space import Settings

Level = Literal["core", "fixed", "node", "gpu", "lu", "strassen", "summa"]
# Each knob's values in order, and the knobs most likely to matter first.
Ladders = Mapping[str, Sequence[str]]

MOST_GPUS = 8
MOST_THREADS = 4096
KERNEL_KNOBS = ("tile", "prefetch", "unroll", "flags")  # those of a core that need a compile
# These two are passed to C by their positions.
PACKINGS = ("none", "a", "both")
PARTITIONS = ("rows", "grid", "columns")
FLAGS = {"O2": ("-O2",), "O2-tune": ("-O2", "-mtune={}"), "O3-tune": ("-O3", "-mtune={}")}
# A large tile leaves L1 room for only a short kc, but passing over C more often costs more than missing L1.
_LEAST_KC = 256
_MOST_UNPACKED = 128
_THREAD_WORK = 100_000  # as in c/blocked.c


def _words(numbers: Iterable[int]) -> tuple[str, ...]:
    return tuple(map(str, sorted(set(numbers))))


def _doubling(low: int, high: int) -> tuple[str, ...]:
    """Powers of two, and the numbers half-way between them."""
    steps = (size << shift for shift in range(high.bit_length()) for size in (1, 3))
    return _words(size for size in steps if low <= size <= high)


def lanes(isa: InstructionSet, dtype: Dtype) -> int:
    return isa.widths[-1] // BYTES[dtype]


def all_values(level: Level, isa: InstructionSet, dtype: Dtype) -> Ladders:
    unroll = _words((1, 2, 4, 8))
    every: dict[Level, Ladders] = {
        "core": {
            "packing": PACKINGS,
            "tile": [f"{vectors * lanes(isa, dtype)}x{columns}" for vectors, columns in isa.tiles],
            "kc": _doubling(64, 1024),
            "mc": _words((48, 96, 192, 384, 768, 1536)),
            "nc": _words((512, 1024, 2048, 4096, 8192)),
            "prefetch": _words((0, 4, 8, 16)),
            "unroll": unroll,
            "flags": tuple(FLAGS),
        },
        "fixed": {
            "vectors": _words(range(1, 5)),
            "columns": _words(range(1, 13)),
            "unroll": unroll,
            "vector_bytes": _words(isa.widths),
        },
        "node": {
            "threads": _words(range(1, MOST_THREADS + 1)),
            "partition": PARTITIONS,
            "pieces": _words((1, 2, 4)),
        },
        "gpu": {"gpu": _words(range(0, 101, 5))}
        | {f"weight{i}": _words(range(101)) for i in range(MOST_GPUS)},
        "lu": {"block": _doubling(16, 512)},
        "strassen": {"cutoff": _words(1 << shift for shift in range(6, LARGEST.bit_length()))},
        "summa": {
            "panel": _words((32, 64, 128, 256, 512, 1024)),
            "grid_rows": _words(range(1, MOST_THREADS + 1)),
            "balance": _words((0, 50, 75, 100, 125)),
        },
    }
    return every[level]


def nearest(values: Sequence[str], wanted: float) -> str:
    return min(values, key=lambda value: abs(math.log(int(value) / wanted)))


def up_to(values: Sequence[str], size: float) -> list[str]:
    """Those below the size and the first to reach it: any larger one would do just the same."""
    return list(values[: 1 + sum(int(value) < size for value in values)])


def core_ladders(isa: InstructionSet, dtype: Dtype, shape: Shape) -> Ladders:
    values = all_values("core", isa, dtype)
    sizes = {"mc": shape.m, "nc": shape.n, "kc": shape.k}
    return {name: up_to(each, sizes[name]) if name in sizes else each for name, each in values.items()}


def core_start(hardware: Hardware, dtype: Dtype) -> Settings:
    isa = best_for(hardware)
    values = all_values("core", isa, dtype)
    # Latency times issue width would give the smallest tile that can reach the peak. One that fills three
    # quarters of the registers does so too, loads less, and needs no table of latencies.
    mr, nr = register_tile(lanes(isa, dtype), isa.registers * 3 // 4)
    blocks = cache_blocks(hardware, BYTES[dtype], mr, nr, _LEAST_KC)._asdict()
    # Rounded down, since a block that outgrows its cache costs far more than one that leaves room.
    sizes = {name: _at_most(values[name], size) for name, size in blocks.items()}
    return {
        "packing": "both",
        "tile": f"{mr}x{nr}",
        **sizes,
        "prefetch": "8",
        "unroll": "4",
        "flags": "O2-tune",
    }


def start_for(hardware: Hardware, dtype: Dtype, shape: Shape) -> Settings:
    """Small matrices are not worth packing. Each column of an unpacked B takes a register to address."""
    if max(shape) > _MOST_UNPACKED:
        return core_start(hardware, dtype)
    isa = best_for(hardware)
    vectors, columns = max((tile for tile in isa.tiles if tile[1] <= 8), key=math.prod)
    return core_start(hardware, dtype) | {
        "packing": "none",
        "tile": f"{vectors * lanes(isa, dtype)}x{columns}",
    }


def fixed_ladders(isa: InstructionSet, dtype: Dtype, shape: Shape) -> Ladders:
    values, column_bytes = all_values("fixed", isa, dtype), shape.m * BYTES[dtype]
    widths = up_to(values["vector_bytes"], column_bytes)
    return {
        "vectors": up_to(values["vectors"], column_bytes / int(widths[-1])),
        "columns": [str(width) for width in _even_pieces(shape.n) if str(width) in values["columns"]],
        "unroll": up_to(values["unroll"], shape.k),
        "vector_bytes": widths,
    }


def fixed_start(isa: InstructionSet, dtype: Dtype, shape: Shape) -> Settings:
    """The largest even pieces that fit in the registers."""
    width = int(fixed_ladders(isa, dtype, shape)["vector_bytes"][-1])
    needed = math.ceil(shape.m * BYTES[dtype] / width)
    vectors = max(piece for piece in _even_pieces(needed) if piece <= isa.registers // 8)
    columns = max(
        piece for piece in _even_pieces(shape.n) if piece <= min(8, (isa.registers - 1) // vectors - 1)
    )
    return {"vectors": str(vectors), "columns": str(columns), "unroll": "4", "vector_bytes": str(width)}


def node_ladders(threads: int, shape: Shape) -> Ladders:
    useful = max(1, min(threads, shape.volume // _THREAD_WORK))
    counts = _words((*map(int, _doubling(1, useful)), useful))
    if useful == 1:
        return {"threads": counts}
    return {"threads": counts, "partition": PARTITIONS, "pieces": _words((1, 2, 4))}


def node_start(threads: int) -> Settings:
    return {"threads": str(min(threads, MOST_THREADS)), "partition": "grid", "pieces": "1"}


def _at_most(values: Sequence[str], size: int) -> str:
    return next((value for value in reversed(values) if int(value) <= size), values[0])


def _even_pieces(size: int) -> list[int]:
    return sorted({math.ceil(size / pieces) for pieces in range(1, size + 1)})

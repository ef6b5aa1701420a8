"""The library of a default install against the fastest OpenBLAS here."""

from functools import partial
from itertools import product
from statistics import geometric_mean

from benchmarks.gemm.measuring import Figure, Pieces, installed, mean_of
from ctcc.report.gemm import describe_result
from ctcc.tuners.gemm.bench import Bench
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.shapes import BYTES, Shape, in_both_layouts, read_shapes
from ctcc.tuning.processes import Processes

# Those between the powers of two are neither installed nor whole tiles, and 2048 is not installed either.
LARGE = read_shapes("256,362,512,724,1024,1448,2048")
FIXED = read_shapes("4,8,12,16,24,32,5x7x9,20x9x40")


def against_openblas(pieces: Pieces) -> None:
    table = installed()
    table.add_fixed(in_both_layouts(FIXED))
    with Processes() as processes:
        bench = Bench(table, Builder(processes), processes)

        def compare(shapes: list[Shape], threads: int) -> list[Figure]:
            results = []
            for dtype, shape in product(BYTES, shapes):
                measure = partial(bench.compare, shape, dtype, threads, 9 if shape.n > 1024 else 15)
                results.append(pieces(f"openblas-{dtype}-{shape}-{threads}", measure))
                print(describe_result(results[-1]))
            return results

        groups = {
            "fixed shapes": compare(FIXED, 1),
            "1 thread": compare(LARGE, 1),
            "2 threads": compare(LARGE, 2),
        }
    for name, results in (groups | {"1 and 2 threads": groups["1 thread"] + groups["2 threads"]}).items():
        control = geometric_mean(each["control"] for each in results)
        print(f"{name}: {mean_of(results)} of OpenBLAS; control {control:.3f}")

"""Double on one thread against the fastest OpenBLAS here, at sizes beyond those that are installed."""

from functools import partial

from benchmarks.gemm.measuring import Pieces
from ctcc.cli.gemm import DEFAULT_BUDGET, DEFAULT_SIZES
from ctcc.report.gemm import describe_result, describe_row
from ctcc.tuners.gemm.bench import Bench
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.install import Installation, open_site
from ctcc.tuners.gemm.levels import Request, core
from ctcc.tuners.gemm.shapes import read_shapes, square
from ctcc.tuning.processes import Processes

ROUNDS = {2048: 15, 4096: 6}


def large_against_openblas(_pieces: Pieces) -> None:
    """It installs only what a default install uses for these. That is kept, and the timings are not."""
    squares = [shape for shape in read_shapes(DEFAULT_SIZES) if shape.is_square]
    with open_site(None, print) as site:
        installation = Installation(site, lambda row, is_new: print(describe_row(row, is_new)), print)
        table, request = installation.table, Request(squares, [], ["double"], DEFAULT_BUDGET)
        installation.take(core(request, table, "double"), partial(site.runner, table))
    with Processes() as processes:
        bench = Bench(table, Builder(processes), processes)
        for size, rounds in ROUNDS.items():
            result = bench.compare(square(size), "double", 1, rounds)
            print(f"{describe_result(result)}; control {result['control']:.3f}", flush=True)

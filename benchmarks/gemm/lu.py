"""LU as installed, from GEMM's tables, against LU whose block and products were tuned on LU itself."""

from functools import partial

from benchmarks.gemm.measuring import Figure, Pieces, installed, mean_of, retimed, searched
from ctcc.report.terminal import describe_gain, describe_settings
from ctcc.tuners.gemm import knobs
from ctcc.tuners.gemm.shapes import Shape, read_shapes
from ctcc.tuners.gemm.step import LevelSearch, task
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.space import Settings

SIZES = read_shapes("256,512,1024")
_TRIALS = 60


def tuned_directly(pieces: Pieces, table: Table, shape: Shape, start: Settings) -> Figure:
    """Every block, and then a guided search of the block with the knobs of GEMM's core and node."""
    frozen, blocks = task("lu", "double", shape), knobs.all_values("lu", table.isa, "double")["block"]
    sweep = [frozen | start | {"block": block} for block in knobs.up_to(blocks, shape.n)]
    best = max(
        pieces(f"lu-{shape}-blocks", lambda: retimed(table, sweep, 7)), key=lambda each: each["speedup"]
    )
    ladders = {
        "block": blocks,
        **knobs.core_ladders(table.isa, "double", shape),
        **knobs.node_ladders(table.hardware.cores, shape),
    }
    step = LevelSearch(
        "lu", "double", shape, frozen, ladders, start | {"block": best["settings"]["block"]}, _TRIALS
    )
    found = pieces(f"lu-{shape}-direct", lambda: searched(table, step))
    return found | {"points": found["points"] + len(sweep)}


def reused_against_direct(pieces: Pieces) -> None:
    table = installed()
    start = knobs.core_start(table.hardware, "double") | knobs.node_start(table.hardware.cores)
    results, controls = [], []
    for shape in SIZES:
        direct, row = tuned_directly(pieces, table, shape, start), table.row("lu", "double", shape)
        assert row
        start, frozen = direct["settings"], task("lu", "double", shape)
        field = [frozen | start, frozen | start, frozen | row.settings]
        _, control, reused = pieces(f"lu-{shape}-retimed", partial(retimed, table, field, 41))
        results.append(reused)
        controls.append(control)
        print(
            f"{shape}: {row.trials + 1} points, {describe_gain(reused['speedup'], reused['interval'])} of "
            f"{direct['points']} points, which chose {describe_settings(start)}"
        )
    print(f"LU from reused tables: {mean_of(results)} of LU tuned directly; control {mean_of(controls)}")

import pytest

from ctcc.machine.detect import hardware_named
from ctcc.machine.hardware import Cache
from ctcc.tuners.gemm import knobs
from ctcc.tuners.gemm.analytical import best_for, cache_blocks, register_tile
from ctcc.tuners.gemm.predictions import lu_block, strassen_cutoff
from ctcc.tuners.gemm.shapes import BYTES, Shape, square
from ctcc.tuners.gemm.table import Row
from ctcc.tuning.results import Trial, TrialOutcome
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.strategies.guided import GuidedStrategy


def guided(times, start, tolerance, batch):
    """The positions measured, and the best of them."""
    space = Space([Knob("position", tuple(map(str, range(len(times)))), required=str(start))])
    strategy, measured = GuidedStrategy(space, tolerance), [start]
    while asked := [proposal.settings for _ in range(batch) if (proposal := strategy.ask())]:
        for settings in asked:
            measured.append(int(settings["position"]))
            strategy.tell(Trial(settings, TrialOutcome.MEASURED, times[start] / times[measured[-1]]))
    return sorted(measured), min(measured, key=times.__getitem__)


@pytest.mark.parametrize("batch", [1, 4])
def test_guided_search(batch):
    times = (10, 8, 8.3, 7, 7.2, 9, 6)
    assert guided(times, 0, 0.05, batch) == ([0, 1, 2, 3, 4, 5], 3)
    assert guided(times, 0, 0, batch) == ([0, 1, 2], 1)
    assert guided((40, 33, 30, 28, 25, 27, 29), 3, 0.05, batch) == ([2, 3, 4, 5], 4)


def with_caches(*caches):
    hardware = hardware_named("sandybridge")
    hardware.caches = tuple(Cache(level, "data", kib << 10, ways, 64) for level, kib, ways in caches)
    return hardware


def test_the_analytical_point():
    assert register_tile(lanes=4, in_flight=8 * 1) == (8, 4)
    blocks = cache_blocks(with_caches((1, 32, 8), (2, 256, 8), (3, 6144, 12)), 8, 8, 4)
    assert (blocks.kc, blocks.mc) == (256, 96)
    assert 0 < blocks.kc * blocks.nc * 8 <= 6144 << 10


def test_unknown_and_two_way_caches_get_the_defaults():
    assert cache_blocks(with_caches(), 8, 8, 4)[:2] == (256, 96)
    assert cache_blocks(with_caches((1, 64, 2), (2, 0, 0)), 8, 8, 4)[:2] == (256, 96)


@pytest.mark.parametrize("cpu", ["zen4", "haswell", "neoverse_n1", "x86_64"])
@pytest.mark.parametrize("dtype", BYTES)
def test_every_start_is_among_its_knobs_values(cpu, dtype):
    hardware = hardware_named(cpu)
    isa = best_for(hardware)
    starts = [("core", knobs.core_start(hardware, dtype)), ("node", knobs.node_start(7))]
    starts += [("core", knobs.start_for(hardware, dtype, square(64)))]
    starts += [("fixed", knobs.fixed_start(isa, dtype, Shape(size, size, 1))) for size in range(1, 129)]
    for level, start in starts:
        values = knobs.all_values(level, isa, dtype)
        assert start.keys() == values.keys()
        assert all(value in values[name] for name, value in start.items())


def plans(rates):
    return [
        Row(level="core", dtype="double", shape=shape, settings={}, gflops=rate)
        for shape, rate in rates.items()
    ]


def test_lu_takes_the_block_whose_updates_run_fastest():
    def chosen(fast):
        rates = {Shape(1024, 1024, k): 50 if k == fast else 10 for k in (32, 64, 128, 256)}
        return lu_block(plans(rates), 2048, [16, 32, 64, 128, 256])

    assert [chosen(fast) for fast in (32, 64, 128)] == [32, 64, 128]
    assert chosen(fast=None) == 32


def test_strassen_splits_only_where_an_eighth_of_the_product_outweighs_the_sums():
    # One product of halves takes 2 h³ / 50e9 s and the sums 16 h² ns, so splitting pays from h = 400.
    flat, cutoffs = plans({square(1000): 50}), [128, 256, 512, 1024, 2048, 4096]
    assert strassen_cutoff(flat, 1e-9, cutoffs) == 1024
    assert strassen_cutoff(flat, 0.4e-9, cutoffs) == 256
    assert strassen_cutoff(plans({square(768): 30, square(1536): 50}), 0.4e-9, cutoffs) == 2048

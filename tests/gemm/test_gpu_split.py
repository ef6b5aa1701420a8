"""No GPU is used: the split is built against cuBLAS, and run on a stand-in for it."""

import os
import subprocess

import numpy as np
import pytest

from ctcc.driver.target import this_machine
from ctcc.machine.hardware import Gpu, Hardware
from ctcc.tuners.gemm.install import Installation, Site, local_runner
from ctcc.tuners.gemm.knobs import core_start
from ctcc.tuners.gemm.levels import Request, gpu
from ctcc.tuners.gemm.predictions import Device, balanced_shares
from ctcc.tuners.gemm.shapes import BYTES, Shape, square
from ctcc.tuners.gemm.table import Row, Table, load_table
from tests.conftest import IN_CI
from tests.gemm.calling import DTYPES, HERE, Caller, product, random_product


def at_rate(shape, gflops):
    seconds = 2e-9 * shape.volume / gflops
    return Device(seconds / 2, seconds)


def test_shares_follow_rates_recorded_on_a_node_with_six_gpus():
    # Two Xeon E5-2690 v2 and six Tesla K40, as reported in github.com/davidrohr/caldgemm/pull/7.
    shape = Shape(30720, 30720, 2048)
    own, *shares = balanced_shares([at_rate(shape, 109), *[at_rate(shape, 6024 / 6)] * 6])
    assert own == pytest.approx(109 / (109 + 6024))
    assert shares == pytest.approx([(1 - own) / 6] * 6)


def test_all_finish_together_and_a_device_that_is_slow_to_start_gets_nothing():
    devices = [Device(0.5, 1.0), Device(0.15, 0.2), Device(0.45, 0.5), Device(0.21, 0.4)]
    shares = balanced_shares(devices)
    ends = [
        each.half + (share - 0.5) * 2 * (each.whole - each.half)
        for each, share in zip(devices, shares, strict=True)
    ]
    assert sum(shares) == pytest.approx(1)
    assert shares[2] == 0
    assert ends[0] == pytest.approx(ends[1]) == pytest.approx(ends[3])


def test_noisy_rates_still_give_shares():
    for half in (0.1, 1.0, 1.2):
        shares = balanced_shares([Device(1, 2), Device(half, 1.0)])
        assert sum(shares) == pytest.approx(1) and min(shares) >= 0


@pytest.fixture
def pretend_gpu(tmp_path, monkeypatch):
    if (fetched := HERE.parent.parent / "build/cublas/nvidia/cu13").exists():  # by .ci/run
        for name, folder in (("CPATH", "include"), ("LIBRARY_PATH", "lib"), ("LD_LIBRARY_PATH", "lib")):
            monkeypatch.setenv(name, str(fetched / folder), prepend=os.pathsep)
    words = ["nvcc", "-shared", "-O3", "-Xcompiler", "-fPIC", "-cudart=none", HERE / "pretend_gpu.c"]
    built = subprocess.run([*words, "-o", tmp_path / "gpu.so"], capture_output=True, text=True)
    if "cublas_v2.h" in built.stderr and not IN_CI:
        pytest.skip("not installed: cuBLAS")
    assert built.returncode == 0, built.stderr
    return str(tmp_path / "gpu.so")


def rows(hardware, level, settings):
    return [
        Row(level=level, dtype=dtype, shape=square(256), settings=settings or core_start(hardware, dtype))
        for dtype in BYTES
    ]


@pytest.mark.needs("nvcc")
def test_the_split_is_right_with_gpus_that_work_fail_or_are_missing(pretend_gpu, tmp_path):
    hardware = this_machine()
    split = {"gpu": "80"} | {f"weight{i}": weight for i, weight in enumerate("43100000")}
    table = Table(
        machine=hardware.to_json(), rows=rows(hardware, "core", None) + rows(hardware, "gpu", split)
    )
    caller, rng = Caller(table, tmp_path), np.random.default_rng(14)
    shapes = [*rng.integers(50, 90, (20, 3)), (1, 400, 400), (400, 1, 400), (400, 400, 1)] * 2
    calls = [random_product(rng, dtype, *shape) for dtype in DTYPES for shape in shapes]
    pretending = os.environ | {"LD_PRELOAD": pretend_gpu, "SAY_SHARES": "1"}
    caller.check_products(calls, env=pretending)
    caller.check_products([product(rng, np.float64, 60, 100, 60)], env=pretending)
    assert sorted(caller.errors.splitlines()) == ["device 0: 40 columns", "device 1: 30 columns"]
    caller.check_products(calls[:8], env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.needs("nvcc")
def test_an_install_times_each_gpu_and_searches_around_the_balance(pretend_gpu, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", pretend_gpu)
    hardware = Hardware.from_own_json(this_machine().to_json())
    hardware.gpus = (Gpu("pretend", 0, ""),)
    installation = Installation(Site(hardware, "gcc", local_runner), lambda row, is_new: None, print)
    table = installation.table
    table.rows = rows(hardware, "core", None)
    installation.take(gpu(Request([square(256)], [], [], 1), table, "float"), lambda: local_runner(table))
    [row] = load_table(hardware).rows_of("gpu", "float")
    assert (row.trials, row.settings["weight0"], row.settings["weight1"]) == (1, "100", "0")

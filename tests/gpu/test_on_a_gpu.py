"""What only a real GPU can show. CI has none, so these skip there too."""

import subprocess

import numpy as np
import pytest

from ctcc.driver.target import this_machine
from ctcc.tuners.gemm.knobs import core_start
from ctcc.tuners.gemm.shapes import BYTES, square
from ctcc.tuners.gemm.table import Row, Table
from ctcc.tuners.kernel_runs import cuda_obstacle
from ctcc.tuners.kernels import all_kernels
from tests.exploring import ctcc, ctcc_json
from tests.gemm.calling import DTYPES, Caller, random_product

pytestmark = pytest.mark.skipif(bool(cuda_obstacle()), reason="needs an NVIDIA GPU and nvcc")
KERNELS = {kernel.name: kernel for kernel in all_kernels() if kernel.group == "montblanc"}


def output(*command):
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("name", KERNELS)
def test_a_cuda_variant_agrees_with_the_serial_program_and_with_plain_nvcc(name, precision, tmp_path):
    arguments = ["-O2", *KERNELS[name].compile_arguments(precision, "cuda")]
    assert ctcc(*arguments, "-o", "through", cwd=tmp_path).returncode == 0
    output("nvcc", *arguments, "-o", tmp_path / "plain")
    for size in ([], [23]):
        assert output(tmp_path / "through", *size, "--check") == output(tmp_path / "plain", *size)


def test_a_search_tries_device_knobs_and_keeps_the_output(tmp_path, monkeypatch):
    monkeypatch.setenv("CTCC_TARGET", "native")
    source = KERNELS["nbody"].source("cuda")
    timed = ("--run", "{} --time", "--metric", r"seconds (\S+)")
    found = ctcc_json("--explore", 6, *timed, "--json", "-O2", source, "-o", "best", cwd=tmp_path)
    assert any(knob.startswith("gpu_") for each in found["candidates"] for knob in each["settings"])
    output("nvcc", "-O2", source, "-o", tmp_path / "plain")
    assert output(tmp_path / "best") == output(tmp_path / "plain")


@pytest.mark.parametrize("share", ["60", "100"])
def test_a_product_that_is_split_with_cublas_is_within_the_bound(share, tmp_path):
    hardware, rows = this_machine(), []
    for dtype in BYTES:
        for level, settings in (
            ("core", core_start(hardware, dtype)),
            ("gpu", {"gpu": share, "weight0": "1"}),
        ):
            rows.append(Row(level=level, dtype=dtype, shape=square(256), settings=settings))
    caller, rng = Caller(Table(machine=hardware.to_json(), rows=rows), tmp_path), np.random.default_rng(14)
    shapes = [*rng.integers(50, 400, (20, 3)), (1, 400, 400), (400, 1, 400), (400, 400, 1)] * 2
    calls = [random_product(rng, dtype, *shape) for dtype in DTYPES for shape in shapes]
    # The CPU silently takes the share of a GPU that fails, so cuBLAS's own log has to show the calls.
    log = tmp_path / "cublas.log"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUBLAS_LOGINFO_DBG", "1")
        patch.setenv("CUBLAS_LOGDEST_DBG", str(log))
        caller.check_products(calls)
    assert "cublasDgemm" in log.read_text() and "cublasSgemm" in log.read_text()

"""`ctcc kernels bench` and `run`, as a user calls them."""

import os
import re

import pytest

from ctcc.errors import CtccError
from ctcc.searching.openmp.host import this_host
from ctcc.tuners.kernels import all_kernels, find_kernel
from ctcc.tuners.study.request import thread_counts, work_of
from ctcc.tuners.study.results import Measured, Unfinished
from tests.explore.conftest import probed_once, shared_cache  # noqa: F401
from tests.exploring import ctcc, ctcc_json, refusal

pytestmark = pytest.mark.needs("gcc")
QUICK = ("--rounds", 6, "--precision", "float")


@pytest.mark.skipif(this_host().most_threads < 2, reason="scaling needs two CPUs")
def test_a_study_from_check_to_report(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setenv("CTCC_CC", "gcc")
    grid = ("convolution2d", "--variant", "openmp", "--threads", 2, "--threads", 1, "--explore", 1)
    found = ctcc_json("kernels", "bench", *grid, *QUICK, "--json", "--report", "r.html", cwd=tmp_path)
    one, two = found["study"]
    assert (one["threads"], two["threads"], two["size"], two["unit"]) == (1, 2, 335, "GFLOPS")
    assert one["scaling"] is one["first_touch"] is None
    assert two["scaling"]["interval"][0] <= two["scaling"]["speedup"] and two["first_touch"]["speedup"] > 0
    assert "omp_threads" not in two["best"]
    for build in ("o2", "predicted", "explored"):
        assert two[build]["rate"] * two[build]["seconds"] * 1e9 == pytest.approx(20 * 335 * 335 * 50)
    assert found["speedup"] == pytest.approx(one["predicted"]["speedup"])
    [roofline] = found["rooflines"]
    [point] = roofline["kernels"]
    assert point["intensity"] == 50 / 8
    assert point["memory_roof"] == min(roofline["gflops"], roofline["memory_gbps"] * 50 / 8) > 0

    page = (tmp_path / "r.html").read_text()
    assert len(re.findall("<title>openmp, (?:-O2|predicted|explored): ", page)) == 6
    assert "Roofline for float, 2 threads" in page
    assert not re.search("<script|src=|href=", page)


def test_a_paused_study_goes_on_and_a_finished_one_is_forgotten(tmp_path, ctcc_home):
    command = ("kernels", "bench", "histogram", "merge_sort", "--variant", "serial", "--explore", 0, *QUICK)
    first = ctcc_json(*command, "--time", "0.001s", "--json", cwd=tmp_path)
    [row] = first["results"]
    assert row["source"] in ("default", "pass-through")
    assert row["interval"][0] <= row["speedup"] <= row["interval"][1]
    assert (first["remaining"], first["study"][0]["unit"]) == (1, "Gsamples/s")
    second = ctcc(*command, "--no-roofline", cwd=tmp_path)
    assert "Programs to measure: 1 of 2." in second.stderr
    assert f"{first['study'][0]['o2']['rate']:.3g} Gsamples/s" in second.stdout
    assert "Gkeys/s" in second.stdout and "Unfinished" not in second.stdout
    assert not list((ctcc_home / "studies").iterdir())


def test_a_damaged_study_starts_again_and_a_newer_one_is_refused(ctcc_home):
    Unfinished("key").save(Measured())
    (ctcc_home / "studies/key.json").write_text('{"version": 1, "rows": [{"ker')
    assert Unfinished("key").load() == Measured()
    (ctcc_home / "studies/key.json").write_text('{"version": 2, "rows": 7}')
    with pytest.raises(CtccError, match="A newer ctcc"):
        Unfinished("key").load()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench --variant cuda", "nvidia-smi finds no GPU here"),
        ("run fft --variant cuda", "nvidia-smi finds no GPU here"),
        ("bench crc32_packets --variant tasks", "crc32_packets has no tasks variant"),
        ("run ftt", "Did you mean fft"),
        ("bench --threads 0", "--threads must be from 1 to"),
        ("bench --scale nan", "Give a number from 1"),
        ("run fft --variant openmp --placement serial", "convolution2d, stencil3d, vector_operation"),
    ],
)
def test_what_cannot_be_done_is_explained(arguments, message, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nexit 9\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert message in refusal(ctcc("kernels", *arguments.split(), cwd=tmp_path))


def test_a_variant_runs_by_name_and_mpi_programs_are_only_listed(tmp_path):
    variant = ("stencil3d", 5, "--variant", "tasks", "--placement", "serial")
    assert ctcc("kernels", "run", *variant, cwd=tmp_path).stdout.startswith("checksum ")
    serial = ("fft", 64, "--precision", "float")
    assert ctcc("kernels", "run", *serial, cwd=tmp_path).stdout.startswith("checksum ")
    listing = ctcc_json("kernels", "list", "--json", cwd=tmp_path)
    assert listing["mpi_programs"] and len(listing["kernels"]) >= 60
    assert {(each["group"], len(each["variants"])) for each in listing["kernels"]} == {
        *(("montblanc", 4), ("dense", 1), ("irregular", 1), ("loops", 1))
    }


def test_work_is_counted_for_the_ten():
    assert {kernel.name for kernel in all_kernels() if work_of(kernel, 1)} == {
        kernel.name for kernel in all_kernels() if kernel.group == "montblanc"
    }
    assert work_of(find_kernel("matmul"), 8).operations == 2 * 650**3
    assert work_of(find_kernel("fft"), 1).operations == 140 * 5 * 16384 * 14
    assert work_of(find_kernel("histogram"), 1).operations == 497 * 70000


def test_thread_counts_double_up_to_every_cpu():
    assert thread_counts([], 96) == (1, 2, 4, 8, 16, 32, 64, 96)
    assert thread_counts([], 1) == (1,)
    assert thread_counts([4, 2, 4], 8) == (2, 4)

"""A quick sample of `python -m benchmarks.nests`."""

import shutil

import pytest

from benchmarks.nests.checking import Checker
from benchmarks.nests.units import generate
from tests.sandbox import needs_avx2

SEED = 7
# Each compiler once, and gcc 12 for both C and C++.
UNITS = [
    pytest.param(
        number,
        id=unit.command,
        # Debian 12 has no gcc 15, so even CI may lack it.
        marks=pytest.mark.skipif(not shutil.which(unit.command), reason="not installed")
        if unit.compiler == "gcc-15"
        else pytest.mark.needs(unit.command),
    )
    for number in (0, 2, 3, 5, 8)
    for unit in [generate(SEED, number, count=0)]
]


@needs_avx2
@pytest.mark.parametrize("number", UNITS)
def test_generated_code_runs_and_changes_no_result(number, tmp_path):
    result = Checker(tmp_path / "work", tmp_path, SEED).check(number)
    assert not result.differences, "\n\n".join(result.differences)
    assert result.ran > 0


@pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64", "clang-19")
@pytest.mark.parametrize("number", [0, 3], ids=["gcc", "clang"])
def test_on_arm64_under_qemu(number, tmp_path):
    result = Checker(tmp_path / "work", tmp_path, SEED, arm64=True).check(number, count=5)
    assert not result.differences, "\n\n".join(result.differences)
    assert result.ran > 0


@pytest.mark.needs("clang-19", "clang++-19")
@pytest.mark.parametrize("number", [0, 2], ids=["C", "C++"])
def test_the_nests_are_well_defined(number, tmp_path):
    result = Checker(tmp_path / "work", tmp_path, SEED).check(number, sanitised=True)
    assert not result.differences, "\n\n".join(result.differences)

"""The wheel, built from the source archive and installed outside the checkout."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tests.exploring import FASTER_AT_O3, METRIC


@pytest.mark.needs("gcc", "g++")
def test_an_installed_wheel_compiles_explores_and_finds_its_data(tmp_path):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", Path(__file__).parents[2])
    run(sys.executable, "-m", "venv", "--without-pip", "a venv")
    python = tmp_path / "a venv/bin/python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        *tmp_path.glob("dist/*.whl"),
    )
    # Borrows this environment's libraries, so that the test needs no network.
    [packages] = tmp_path.glob("a venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(site.getsitepackages()[0])
    os.symlink(tmp_path / "a venv/bin/ctcc", tmp_path / "ctcc")

    assert str(packages) in run("./ctcc", "status", "--json")
    assert run("./ctcc", "kernels", "run", "histogram", "100").startswith("checksum")
    (tmp_path / "p.c").write_text(FASTER_AT_O3)
    assert "Confirmed speed-up: 2.00×" in run("./ctcc", "--explore", "3", *METRIC, "gcc", "p.c")
    assert "c++" in run(tmp_path / "a venv/bin/ctcc++", "--version")
    assert Path(run("./ctcc", "cmake-toolchain").strip()).is_file()

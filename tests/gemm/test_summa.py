import ctypes
import subprocess
import sys

import pytest

from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.emit import emit
from ctcc.tuners.gemm.install import Installation, open_site
from ctcc.tuners.gemm.knobs import core_start
from ctcc.tuners.gemm.levels import Request
from ctcc.tuners.gemm.shapes import square
from ctcc.tuners.gemm.summa import Ranks
from ctcc.tuners.gemm.table import Row, Table, save_table
from ctcc.tuning.processes import Processes
from tests.gemm.calling import HERE

pytestmark = pytest.mark.needs("mpirun", "mpicc")


@pytest.fixture(autouse=True)
def on_this_host_alone(monkeypatch):
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_mpi_yield_when_idle"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("OMPI_MCA_rmaps_base_oversubscribe", "1")
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")


def installed_table():
    hardware = this_machine()
    core = Row(
        level="core", dtype="double", shape=square(100), settings=core_start(hardware, "double"), gflops=12.5
    )
    return Table(machine=hardware.to_json(), rows=[core])


def test_every_grid_is_right_and_shares_follow_the_speeds(tmp_path):
    emit(installed_table(), Builder(Processes()), tmp_path)
    words = ["-Wall", "-Wextra", "-Werror", "-Iinclude", "-Llib", "-lctcc_gemm", "-lm", "-Wl,-rpath,lib"]
    subprocess.run(["mpicc", HERE / "spread.c", *words], cwd=tmp_path, check=True)
    ran = subprocess.run(
        ["mpirun", "-n", "4", "./a.out"], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert ran.stdout.splitlines() == [
        "grid 1 120x12 120x24 120x36 120x48",
        "grid 2 36x48 36x72 84x48 84x72",
        "grid 3 refused",
        "grid 4 12x120 24x120 36x120 48x120",
    ], ran.stderr


def test_an_install_under_mpirun_reaches_the_library():
    save_table(installed_table())
    with open_site(None, print) as site:
        installation = Installation(site, lambda row, is_new: None, print)
        installation.cluster(
            Request([square(100)], [], ["double"], 1), Ranks.started_by(["mpirun", "-n", "2"])
        )
    [row] = installation.measured
    assert (row.level, row.ranks, row.trials) == ("summa", 2, 1)

    row.settings["panel"] = "32"
    library = ctypes.CDLL(Builder(Processes()).library(installation.table))

    class Settings(ctypes.Structure):
        _fields_ = (
            ("rows", ctypes.c_int),
            ("panel", ctypes.c_int),
            ("balance", ctypes.c_double),
            ("speed", ctypes.c_double),
        )

    library.ctcc_dsumma_settings.restype = Settings
    two, twelve = (library.ctcc_dsumma_settings(ranks, 90, 90, 90) for ranks in (2, 12))
    assert (two.rows, two.panel, two.balance, two.speed) == (int(row.settings["grid_rows"]), 32, 1, 12.5)
    assert (twelve.rows, twelve.panel) == (3, 256)


def test_a_node_without_a_table_is_named():
    steps = Ranks.started_by(["mpirun", "-n", "1"]).steps(Request([], [], [], 1), installed_table(), "double")
    with pytest.raises(CtccError, match=f"(?s){sys.executable}.*has no table for double"):
        next(steps)

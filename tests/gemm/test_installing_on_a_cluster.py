from ctcc.driver.target import this_machine
from ctcc.store.database import Store
from ctcc.tuners.gemm.table import load_table
from tests.cluster.conftest import Dask
from tests.exploring import ctcc_json


def test_workers_measure_and_the_coordinator_keeps_the_table(tmp_path, shared_builds):
    dask = Dask(tmp_path, shared_builds / "entries")
    try:
        dask.start("first")
        words = ("--sizes", "40", "--dtype", "float", "--budget", "1", "--cluster", dask.address, "--json")
        summary = ctcc_json("gemm", "install", *words, cwd=tmp_path)
        dask.assert_tidy()
    finally:
        dask.close()
    assert summary["cluster"]["hosts"] == 1
    assert load_table(this_machine()).rows_of("core", "float")[0].trials == 1
    assert Store().runs("gemm")

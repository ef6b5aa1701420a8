import json

import pytest

from benchmarks.schedules.corpus import Source
from benchmarks.schedules.on_cluster import measure_on_cluster
from ctcc.store.database import Store
from tests.exploring import ctcc
from tests.nests.programs import MATRIX_VECTOR
from tests.sandbox import needs_avx2

pytestmark = [needs_avx2, pytest.mark.needs("gcc")]


def test_workers_search_nests_and_run_their_campaign(dask, tmp_path):
    (tmp_path / "nest.c").write_text(MATRIX_VECTOR)
    dask.start("a")
    command = ("gcc", "-O2", "-c", "nest.c")
    done = ctcc("--explore", 3, "--json", "--cluster", dask.address, *command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (nest,) = json.loads(done.stdout)["nests"]
    assert (nest["trials"], nest["line"]) == (3, 2) and nest["schedule"]
    assert b"ctcc_nest_" in (tmp_path / "nest.o").read_bytes() and len(list(Store().nests())) == 3
    assert json.loads(ctcc("--explain", "--json", *command, cwd=tmp_path).stdout)["nests"][0]["measured"]

    sources = [Source("nest", "generated", ["gcc", "-O2", "-c", str(tmp_path / "nest.c")])]
    records = measure_on_cluster(dask.address, sources, tmp_path / "campaign", count=2)
    assert {len(each.schedules) for each in records} == {2}
    assert measure_on_cluster(dask.address, sources, tmp_path / "campaign", count=2) == records
    dask.assert_tidy()

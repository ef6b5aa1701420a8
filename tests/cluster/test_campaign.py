import pytest

from benchmarks.campaign.on_cluster import measure_on_cluster
from ctcc.store.database import Store


@pytest.mark.needs("clang-19")
def test_the_campaign_stores_what_a_worker_measured_and_does_not_repeat_it(dask, monkeypatch):
    monkeypatch.setenv("CTCC_TARGET", "native")
    dask.start("a")
    measure_on_cluster(dask.address, ["gram_matrix"], ["double"], pairs=1)
    records = list(Store().records())
    assert {(record.stage, record.compiler.family) for record in records} == {
        ("campaign", "gcc"),
        ("campaign", "clang"),
    }
    measure_on_cluster(dask.address, ["gram_matrix"], ["double"], pairs=1)
    assert list(Store().records()) == records
    dask.assert_tidy()

"""The engine on three workers: two on host a, and one on host b."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.campaign.listed import measure_settings
from benchmarks.search.uniform import RandomStrategy
from ctcc.errors import CtccError
from ctcc.searching.cluster_opening import open_cluster
from ctcc.tuning.cluster.table import ClusterTable
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.results import Observer, Stage, TrialOutcome
from ctcc.tuning.search import search
from tests.cluster.toy import SPACE, Toy, open_station, variable

CANDIDATES = [{"speed": speed} for speed in "65432"]


@pytest.fixture(scope="module")
def dask(module_dask):
    module_dask.start("a", "a", "b")
    return module_dask


def measure(dask, toy):
    with open_cluster(dask.address, print) as cluster, cluster.runner(open_station, toy) as runner:
        return measure_settings(runner, SPACE.baseline, CANDIDATES, pairs=3), cluster.summary()


def test_hosts_work_side_by_side_and_each_times_its_own_baseline(dask, tmp_path):
    trials, summary = measure(dask, Toy(str(tmp_path), meet=True))
    assert [trial.speedup for trial in trials] == pytest.approx([6, 5, 4, 3, 2])
    assert {trial.timings.reference_costs[0] for trial in trials} == {(600,), (6000,)}
    assert sorted(trial.number for trial in trials) == [1, 2, 3, 4, 5]
    assert summary["hosts"] == 2
    dask.assert_tidy()


def test_a_host_does_one_thing_at_a_time_even_for_two_searches(dask, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(measure, [dask] * 2, [Toy(str(tmp_path))] * 2))
    events = [line.split() for line in (tmp_path / "events").read_text().splitlines()]
    assert len(events) > 100
    for host in "ab":
        edges = [event[1] for event in events if event[0] == host]
        assert edges == ["begin", "end"] * (len(edges) // 2)


def test_a_confirmation_that_loses_its_host_starts_again_on_another(dask, tmp_path):
    class Arming(Observer):
        def stage(self, stage):
            if stage is Stage.CONFIRM:
                (tmp_path / "armed").touch()

    dies = "[ -e armed ] && echo >>armed && [ $(wc -l <armed) = 4 ] && kill -9 $PPID && exit"
    toy = Toy(str(tmp_path), meet=True, before_run=dies)
    with open_cluster(dask.address, print) as cluster, cluster.runner(open_station, toy) as runner:
        result = search(runner, SPACE, RandomStrategy(SPACE), SearchPlan(trials=5, patience=0.1), Arming())
    assert cluster.summary()["lost_workers"] == 1
    assert (result.best, result.speedup, len(result.trials)) == ({"speed": "6"}, pytest.approx(6), 5)
    assert len(set(result.confirmation.timings.reference_costs)) == 1
    # Both runs of every pair came after the four on the lost host.
    assert len((tmp_path / "armed").read_text()) >= 4 + 2 * len(result.confirmation.timings.costs)
    dask.assert_tidy()


def test_a_candidate_that_takes_every_worker_down_is_given_up(dask, tmp_path):
    trials, summary = measure(dask, Toy(str(tmp_path), before_run="[ $1 = 4 ] && kill -9 $PPID && exit"))
    assert [trial.speedup for trial in trials] == pytest.approx([6, 5, None, 3, 2])
    assert (trials[2].outcome, summary["lost_workers"]) == (TrialOutcome.CRASHED, 3)


def test_runs_get_our_variables_and_not_those_that_dask_sets(dask, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_PLACES", "cores")
    names = ("OMP_NUM_THREADS", "OMP_PLACES", "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES")
    with open_cluster(dask.address, print) as cluster, cluster.runner(open_station, Toy("")) as runner:
        assert [runner.call(variable, name) for name in names] == [None, "cores", None]


def test_a_missing_compiler_or_cpu_is_named(dask):
    with (
        pytest.raises(CtccError, match="no working compiler 'gcc-99'"),
        open_cluster(dask.address, print, "gcc-99"),
    ):
        pass
    table = ClusterTable(dask.address, cpu="z80")
    with pytest.raises(CtccError, match="No worker has the CPU z80; there are "), open_cluster(table, print):
        pass

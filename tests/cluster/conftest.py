import gc
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Scheduler, SpecCluster

REPOSITORY = Path(__file__).resolve().parents[2]


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


class Dask:
    """A real scheduler on loopback. Each worker is a process, and each of `hosts` a pretended machine."""

    def __init__(self, folder, cache):
        options = {"host": "127.0.0.1", "port": 0, "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        self._cluster = SpecCluster(scheduler={"cls": Scheduler, "options": options})
        self.address, self.folder, self.workers = self._cluster.scheduler_address, folder, []
        self.home, self.scratch, self.log = folder / "home", folder / "tmp", folder / "log"
        (self.home / "cache").mkdir(parents=True)
        cache.mkdir(exist_ok=True)
        (self.home / "cache/entries").symlink_to(cache)
        self.scratch.mkdir()

    def start(self, *hosts, **variables):
        expected = len(self._cluster.scheduler.workers) + len(hosts)
        # The shell leaves the worker's id where a workload can find it.
        command = ["/bin/sh", "-c", 'export WORKER=$$; exec "$@"', "sh", sys.executable, "-m"]
        command += ["distributed.cli.dask_worker", self.address, "--host", "127.0.0.1", "--no-nanny"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "2"]
        command += ["--local-directory", str(self.folder), "--memory-limit", "0"]
        for host in hosts:
            environment = {name: value for name, value in os.environ.items() if name != "CI"}
            environment |= {"CTCC_HOME": str(self.home), "TMPDIR": str(self.scratch), "LOG": str(self.log)}
            environment |= {"CTCC_HOST": f"{self.folder}-{host}", "HOST": host, "OMP_NUM_THREADS": "1"}
            environment |= {"PYTHONPATH": str(REPOSITORY), "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]"}
            environment |= {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False", **variables}
            self.workers.append(subprocess.Popen(command, cwd=self.folder, env=environment))
        wait_until(lambda: len(self._cluster.scheduler.workers) == expected, "the workers have joined")

    def assert_tidy(self):
        """No file and no process is left but the workers themselves, and they have stored nothing."""
        wait_until(lambda: not self._leftovers(), "the workers have tidied up")
        assert [path.name for path in self.home.iterdir()] == ["cache"]

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self._cluster.close()

    def _leftovers(self):
        folders = [each.info["cwd"] or "" for each in psutil.process_iter(["cwd"])]
        return [*self.scratch.iterdir(), *(each for each in folders if each.startswith(str(self.scratch)))]


def _dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"), tmp_path_factory.getbasetemp() / "shared-cache")
    try:
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def dask(tmp_path_factory):
    # An earlier client's finaliser can block, and must not run in the thread that starts a new one's loop.
    gc.collect()
    yield from _dask(tmp_path_factory)


@pytest.fixture(scope="module")
def module_dask(tmp_path_factory):
    yield from _dask(tmp_path_factory)


@pytest.fixture
def until():
    return wait_until

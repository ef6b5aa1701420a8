import os
import socket
import sys

import pytest

from ctcc import __version__
from ctcc.errors import CtccError
from ctcc.searching.cluster_opening import open_cluster, read_table
from ctcc.tuning.cluster import connecting
from tests.cluster.toy import SPACE, Toy, open_station
from tests.exploring import FASTER_AT_O3, ctcc, refusal


def refused(where):
    with pytest.raises(CtccError) as raised, open_cluster(where, print):
        pass
    return str(raised.value)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'ctcc[cluster]'" in refused("127.0.0.1:1")


def test_an_address_where_nothing_listens(monkeypatch):
    monkeypatch.setattr(connecting, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in refused(address)
        assert "certificates" in refused(f"tls://{address}")


def test_a_scheduler_that_goes_away_ends_the_search(dask):
    dask.start("a")
    with open_cluster(dask.address, print) as cluster, cluster.runner(open_station, Toy("")) as runner:
        dask.close()
        with pytest.raises(CtccError, match="connection to the Dask scheduler was lost"):
            runner.build([SPACE.baseline])
    dask.assert_tidy()


@pytest.mark.parametrize("address", ["", "head", "slurm", "http://head:80", "--json"])
def test_what_is_no_address(address):
    assert "is not a scheduler's address" in refused(address)


def test_unlike_workers_are_kept_apart_and_unfit_ones_left_out(dask, tmp_path, monkeypatch):
    with monkeypatch.context() as impatient:
        impatient.setattr(connecting, "_WORKER_SECONDS", 0)
        assert "dask worker tcp://" in refused(dask.address)
    (tmp_path / "ctcc").mkdir()
    (tmp_path / "ctcc/__init__.py").write_text('__version__ = "0.0.1"\n')
    dask.start("old", PYTHONPATH=str(tmp_path))
    message = refused(dask.address)
    assert "has ctcc 0.0.1" in message
    assert f"ctcc[cluster]=={__version__}" in message

    (tmp_path / "cc").write_text('#!/bin/sh\nexec gcc -U__GNUC_MINOR__ -D__GNUC_MINOR__=99 "$@"\n')
    (tmp_path / "cc").chmod(0o755)
    dask.start("a", "b", PATH=f"{tmp_path}:{os.environ['PATH']}")
    dask.start("c")
    notes = []
    with open_cluster(dask.address, notes.append) as cluster:
        assert ".99." in cluster.group.compilers["cc"]
    assert [note.partition(":")[0].partition(".")[0] for note in notes] == [
        "Warning",
        "Using 2 hosts",
        "Not using 1 host of another kind",
        "Not using 1 worker",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('target = "native"', "has no [cluster] table"),
        ("[cluster]", "give either `address`"),
        ('[cluster]\nnodes = 2\naddress = "head:1"', "give either `address`"),
        ("[cluster]\nnode = 2", "unknown field `node`"),
        ("[cluster]\nnodes = 0", "`nodes`"),
        ("[cluster]\nnodes = 1\nwalltime = 01:00:00", 'walltime = "01:00:00"'),
        ('[cluster]\nnodes = 1\npartition = "a\\nreboot"', "`partition`"),
    ],
)
def test_mistakes_in_the_table(tmp_path, text, cause):
    (tmp_path / "ctcc.toml").write_text(text)
    with pytest.raises(CtccError) as raised:
        read_table(str(tmp_path / "ctcc.toml"))
    assert cause in str(raised.value)


def test_a_table_does_nothing_unless_the_command_line_names_it(tmp_path):
    (tmp_path / "a.c").write_text(FASTER_AT_O3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        (tmp_path / "ctcc.toml").write_text(f'[cluster]\naddress = "127.0.0.1:{server.getsockname()[1]}"\n')
        assert ctcc("gcc", "-O2", "-c", "a.c", cwd=tmp_path).returncode == 0
        # The baseline is run here, and fails.
        result = ctcc("--explore", 1, "--run", "{} && false", "gcc", "a.c", cwd=tmp_path)
        assert "the baseline exited with status 1" in refusal(result)
        with pytest.raises(BlockingIOError):
            server.accept()

"""With stand-ins for Slurm's commands, which run the real job script on this machine."""

import os
import signal
import ssl
import subprocess

import psutil
import pytest
from distributed import Client, Security

from ctcc.errors import CtccError
from ctcc.searching.cluster_opening import open_cluster
from ctcc.tuning.cluster import connecting
from ctcc.tuning.cluster.slurm import job_script
from ctcc.tuning.cluster.table import ClusterTable
from tests.exploring import BIN, FASTER_AT_O3

TABLE = ClusterTable(nodes=1, interface="lo")


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    commands = {
        "sbatch": "cat >script; TMPDIR=$PWD/tmp setsid bash script >log 2>&1 & echo $! >job",
        "squeue": "grep -qs '^State:.[^Z]' /proc/$(cat job)/status && echo 1; true",
        "scancel": 'echo "$@" >cancelled; [ ! -e job ] || kill -- -$(cat job) 2>/dev/null; true',
    }
    for name, body in commands.items():
        (tmp_path / name).write_text(f"#!/bin/bash\ncd {tmp_path}\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path


def test_the_job_script():
    table = ClusterTable(
        nodes=2, partition="short", account="lab", options=("-C zen4",), setup=("module add gcc",)
    )
    lines = job_script(table, "tls://head:1", "ctcc-x").splitlines()
    directives = {line.removeprefix("#SBATCH ") for line in lines if line.startswith("#SBATCH")}
    assert directives >= {"--partition=short", "--account=lab", "--time=01:00:00", "--exclusive", "-C zen4"}
    assert not any(each.startswith(("--mem", "--cpus")) for each in directives)
    assert lines.index("module add gcc") > lines.index("#SBATCH -C zen4")
    assert {"tls://head:1", "--no-dashboard", "--no-nanny"} <= set(lines[-1].split())

    script = job_script(ClusterTable(nodes=1, exclusive=False, cores=8, memory="4G"), "tls://head:1", "x")
    assert ("--exclusive" in script, "--cpus-per-task=8" in script, "--mem=4G" in script) == (
        False,
        True,
        True,
    )


def test_the_cluster_wants_its_own_certificate_and_goes_with_an_interrupt(slurm, until):
    with pytest.raises(KeyboardInterrupt), open_cluster(TABLE, print) as cluster:
        script = (slurm / "script").read_text()
        assert "PRIVATE KEY" not in script
        assert "cc" in cluster.group.compilers
        [address] = [word for word in script.split() if word.startswith("tls://")]
        with pytest.raises((OSError, ssl.SSLError)):
            Client(address, security=Security.temporary(), timeout=1, set_as_default=False)
        job = psutil.Process(int((slurm / "job").read_text()))
        processes = [job, *job.children()]
        sockets = [each for process in (psutil.Process(), *processes) for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        raise KeyboardInterrupt
    assert f"--name={script.partition('--job-name=')[2].split()[0]}" in (slurm / "cancelled").read_text()
    until(lambda: not any((slurm / "tmp").iterdir()), "the job has tidied up")


def test_ctrl_c_cancels_jobs_that_are_still_queued(slurm):
    (slurm / "sbatch").write_text("#!/bin/sh\ncat >/dev/null\n")
    (slurm / "squeue").write_text("#!/bin/sh\necho 1\n")
    (slurm / "a.c").write_text(FASTER_AT_O3)
    (slurm / "ctcc.toml").write_text('[cluster]\nnodes = 2\ninterface = "lo"\n')
    command = [BIN / "ctcc", "--explore", "5", "--cluster", "ctcc.toml", "a.c"]
    with subprocess.Popen(command, cwd=slurm, stderr=subprocess.PIPE, text=True) as process:
        assert "Waiting for Slurm to start 2 jobs" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read().strip()) == (130, "")
    assert (slurm / "cancelled").exists()


def test_jobs_that_end_at_once_are_not_waited_for(slurm, monkeypatch):
    monkeypatch.setattr(connecting, "_LOOK_AT_QUEUE_SECONDS", 0)
    table = ClusterTable(nodes=1, interface="lo", python="/no/python")
    with pytest.raises(CtccError, match="jobs ended before a worker connected"), open_cluster(table, print):
        pass


def test_a_refused_job_gives_slurms_reason(slurm):
    (slurm / "sbatch").write_text("#!/bin/sh\necho 'sbatch: error: invalid partition' >&2; exit 1\n")
    with pytest.raises(CtccError, match="invalid partition"), open_cluster(TABLE, print):
        pass
    assert (slurm / "cancelled").exists()

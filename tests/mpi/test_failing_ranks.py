import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.mpi.launching import MPICH, ctcc_mpi
from tests.sandbox import CTCC


@pytest.fixture
def program(mpi, tmp_path):
    """Under a name that only this test's processes have."""
    return shutil.copy(mpi.build("actor.c"), tmp_path / "actor")


def survivors(program):
    return [
        each.info["cmdline"]
        for each in psutil.process_iter(["cmdline"])
        if str(program) in (each.info["cmdline"] or ())
    ]


def test_a_failed_rank_is_named_and_nothing_is_left(mpi, program, ctcc_home):
    done = ctcc_mpi("run", "--", *mpi.launcher(), program, "fail", status=None)
    assert "a rank failed" in done.stderr
    assert "reach" in done.stderr.splitlines()[-1]
    assert not survivors(program)
    assert not (ctcc_home / "mpi-profiles").exists()


@MPICH.needed
@pytest.mark.parametrize("verb", ["run", "tune"])
def test_a_hung_rank_is_named_and_nothing_is_left(mpich, tmp_path, verb):
    program = shutil.copy(mpich.build("actor.c"), tmp_path / "actor")
    command = *mpich.launcher(), program, "hang"
    done = ctcc_mpi(verb, "--timeout", "2s", "--", *command, status=124 if verb == "run" else 1)
    assert "was still running after 2" in done.stderr
    assert "Rank 1 did not reach MPI_Finalize" in done.stderr
    assert not survivors(program)


def test_one_signal_ends_a_launcher_that_deadlocks_with_its_ranks_unreaped():
    """As Open MPI 4.1's mpirun sometimes does."""
    launcher = "trap '' TERM; true & kill -TERM $PPID; exec sleep 60"
    script = (
        "import os, sys, ctcc.tuners.mpi.running as s; s._CHECKPOINT_SECONDS = 0.1;"
        "ending = s.supervise('/bin/sh', ['sh', '-c', sys.argv[1]], os.environ, None);"
        "print(ending.status, ending.stopped_by, ending.timed_out)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, launcher], capture_output=True, text=True, timeout=50
    )
    assert done.stdout == "-9 15 False\n"


def test_a_signal_to_ctcc_ends_the_job(mpi, program):
    with subprocess.Popen(
        [CTCC, "mpi", "run", *mpi.launcher(), program, "hang"], stdin=subprocess.DEVNULL
    ) as ctcc:
        while not os.path.exists("started") and ctcc.poll() is None:
            time.sleep(0.02)
        assert len(survivors(program)) >= 4
        ctcc.terminate()
    assert ctcc.returncode == -signal.SIGTERM
    assert not survivors(program)

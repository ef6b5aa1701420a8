import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from tests.mpi.launching import ctcc_mpi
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


@pytest.mark.parametrize("verb", ["run", "tune"])
def test_a_hung_rank_is_named_and_nothing_is_left(mpi, program, verb):
    done = ctcc_mpi(
        verb, "--timeout", "2s", "--", *mpi.launcher(), program, "hang", status=124 if verb == "run" else 1
    )
    assert "was still running after 2" in done.stderr
    assert "Rank 1 did not reach MPI_Finalize" in done.stderr
    assert not survivors(program)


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

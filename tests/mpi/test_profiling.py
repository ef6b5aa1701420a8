import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ctcc.errors import CtccError
from ctcc.tuners.mpi.profile import attributes_of
from tests.mpi.launching import MPICH, OPEN_MPI, SOURCES


def messages(profile):
    return {name: [size[1:] for size in calls.sizes] for name, calls in profile.calls.items() if calls.sizes}


def test_every_message_is_sized_from_the_arguments_that_count(mpi):
    profile = mpi.profile(mpi.job("actor.c", "everything"))
    assert messages(profile) == {
        "Sendrecv": [(2, 2000)],
        "Isend": [(2, 1400)],
        "Startall": [(2, 800)],
        "Gather": [(1, 20)],
        "Scatter": [(1, 24)],
        "Allgather": [(2, 56)],
        "Alltoallv": [(2, 240)],
        "Ibcast": [(2, 36)],
        "Allreduce": [(2, 24)],
    }
    assert (profile.ranks, profile.nodes, profile.peers, profile.inexact_reductions) == (2, 1, 1, False)
    assert profile.calls["Waitall"].calls == 4
    attributes = attributes_of(profile)
    assert 0 < attributes["nonblocking_share"] < attributes["collective_share"] < 1
    assert 0 < attributes["mpi_time_share"] <= 1


@pytest.mark.skipif(not shutil.which("mpicc_abi"), reason="needs MPICH 5, which Debian 12 lacks")
def test_a_program_built_for_the_standard_abi_is_profiled(mpich):
    prefix = Path(shutil.which("mpicc_abi")).parents[1]
    build = ["mpicc_abi", SOURCES / "actor.c", f"-Wl,-rpath,{prefix}/lib", "-o", "actor"]
    subprocess.run(build, env=os.environ | {"MPICH_CC": "cc"}, check=True)
    controls = mpich.controls([f"{prefix}/bin/mpiexec", "-n", "2", "./actor", "everything"])
    assert messages(controls.profile) == messages(mpich.profile(mpich.job("actor.c", "everything")))
    assert controls.library.name.startswith("mpich-5") and "yield" in controls.space.knobs


def test_frequent_calls_are_counted_exactly_and_one_inexact_sum_among_them_is_seen(mpi):
    profile = mpi.profile(mpi.job("actor.c", "sum", 1))
    assert profile.calls["Allreduce"].calls == 6000
    assert profile.inexact_reductions


def test_quick_calls_do_not_hide_the_large_ones_after_them(mpi):
    sizes = mpi.profile(mpi.job("actor.c", "phases", 300)).calls["Bcast"].sizes
    assert [count for _, count, _ in sizes] == pytest.approx([600, 600], rel=0.2)


@pytest.mark.needs("gfortran")
def test_fortran_is_profiled(mpi):
    profile = mpi.profile(mpi.job("reduce.f90"))
    assert messages(profile) == {"Allreduce": [(2, 1600)]}
    assert profile.inexact_reductions


def test_a_library_that_python_opens_privately_is_profiled(mpi):
    library = mpi.build("actor.c", "-shared", "-fPIC")
    script = f"import ctypes as c; c.CDLL({library!r}).main(3, (c.c_char_p * 4)(b'', b'sloppy', b'100'))"
    profile = mpi.profile([*mpi.launcher(), sys.executable, "-c", script])
    assert messages(profile) == {"Send": [(2, 200)]}


def test_the_users_own_pmpi_tool_still_runs(mpi, monkeypatch, tmp_path):
    job = mpi.job("actor.c", "own-operation")
    monkeypatch.setenv("LD_PRELOAD", mpi.build("tool.c", "-shared", "-fPIC"))
    assert mpi.profile(job).calls["Allreduce"].calls == 2
    assert (tmp_path / "tool-was-called").exists()


@OPEN_MPI.needed
def test_a_sanitized_program_runs_from_a_home_with_a_space(open_mpi, monkeypatch, tmp_path):
    monkeypatch.setenv("CTCC_HOME", str(tmp_path / "my home"))
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    job = [*open_mpi.launcher(), open_mpi.build("actor.c", "-fsanitize=address"), "sloppy", "100"]
    assert messages(open_mpi.profile(job)) == {"Send": [(2, 200)]}


@MPICH.needed
@OPEN_MPI.needed
def test_another_librarys_launcher_is_named_as_the_cause(mpich, open_mpi):
    with pytest.raises(CtccError, match=r"Each of the 2 processes ran alone.*libmpich"):
        mpich.profile([*open_mpi.launcher(), mpich.build("actor.c"), "sum", "0"])


def test_a_rank_that_cannot_report_is_not_mistaken_for_a_smaller_job(mpi):
    program = [mpi.build("actor.c"), "sloppy", "1"]
    job = [*mpi.launcher(1), *program, ":", "-n", "1", "env", "CTCC_MPI_PROFILE=/nonexistent", *program]
    assert subprocess.run(job, check=False).returncode == 0
    with pytest.raises(CtccError, match=r"Rank 1 left no profile.*every node shares"):
        mpi.profile(job)

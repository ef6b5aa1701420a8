import pytest

from tests.mpi.launching import MPICH, OPEN_MPI, Mpi


@pytest.fixture(autouse=True)
def _allow_any_launch(monkeypatch, tmp_path):
    for name in Mpi.inherited_settings():
        monkeypatch.delenv(name)
    for name in ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM"):
        monkeypatch.setenv(f"OMPI_{name}", "1")
    # Saves Open MPI a search for fabrics, and its wait before it kills the ranks of a failed job.
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return tmp_path_factory.mktemp("mpi-programs")


@pytest.fixture(params=[pytest.param(each, id=each.family, marks=each.needed) for each in (OPEN_MPI, MPICH)])
def mpi(request, programs, ctcc_home):
    return Mpi(request.param, programs, ctcc_home)


@pytest.fixture
def open_mpi(programs, ctcc_home):
    return Mpi(OPEN_MPI, programs, ctcc_home)


@pytest.fixture
def mpich(programs, ctcc_home):
    return Mpi(MPICH, programs, ctcc_home)

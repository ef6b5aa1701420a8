import os

import pytest


@pytest.fixture(scope="session")
def shared_builds(tmp_path_factory):
    """One build cache for every test and every xdist worker, since compiling is most of their time."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "gemm-builds"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def cached_builds(ctcc_home, shared_builds):
    (ctcc_home / "cache").symlink_to(shared_builds)

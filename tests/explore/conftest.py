import pytest


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def probed_once(ctcc_home, shared_cache):
    """Probing every knob takes seconds, and its answers are the same for every test."""
    (ctcc_home / "cache").symlink_to(shared_cache)

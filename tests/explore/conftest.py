import pytest


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """With the entries that a sandbox has, and the small libraries that ctcc builds."""
    folder, entries = tmp_path_factory.mktemp("cache"), tmp_path_factory.getbasetemp() / "shared-cache"
    entries.mkdir(exist_ok=True)
    (folder / "entries").symlink_to(entries)
    return folder


@pytest.fixture(autouse=True)
def probed_once(ctcc_home, shared_cache):
    """Probing every knob takes seconds, and its answers are the same for every test."""
    (ctcc_home / "cache").symlink_to(shared_cache)

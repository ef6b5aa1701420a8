import pytest


@pytest.fixture(autouse=True)
def shipped(tmp_path_factory, monkeypatch):
    """An empty stand-in for models/, so that these tests do not depend on the real measurements."""
    folder = tmp_path_factory.mktemp("models")
    for module in ("ctcc.store.exchange", "ctcc.learning.model_files"):
        monkeypatch.setattr(f"{module}.shipped_folder", lambda name: str(folder))
    return folder

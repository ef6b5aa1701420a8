import pytest

from benchmarks.nests.models import install_eager_model
from tests.sandbox import box  # noqa: F401


@pytest.fixture(autouse=True)
def in_the_box(request, monkeypatch, ctcc_home):
    # Or a test that a nest is left could pass because its file was never read.
    monkeypatch.setenv("CTCC_LOOPS", "all")
    if "box" in request.fixturenames:
        monkeypatch.chdir(request.getfixturevalue("box").folder)


@pytest.fixture
def eager(ctcc_home):
    """For tests of what can be rewritten, whatever that is predicted to gain."""
    install_eager_model(ctcc_home)

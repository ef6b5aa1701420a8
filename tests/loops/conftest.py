import pytest

from tests.sandbox import box  # noqa: F401


@pytest.fixture(autouse=True)
def in_the_box(request, monkeypatch):
    if "box" in request.fixturenames:
        monkeypatch.chdir(request.getfixturevalue("box").folder)

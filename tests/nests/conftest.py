import pytest

from ctcc.tuners.nests.explore import read_nests
from tests.learning.conftest import ctcc_train  # noqa: F401
from tests.sandbox import box  # noqa: F401


@pytest.fixture
def nests_of(box, monkeypatch):  # noqa: F811
    """The nests of some code that a search would take, the outermost first."""
    monkeypatch.chdir(box.folder)
    monkeypatch.setenv("CTCC_INSIDE", "")
    monkeypatch.delenv("CTCC_INSIDE")

    def read(code, command="gcc -O2", name="nest.c"):
        box.write({name: code})
        return read_nests("ctcc", [*command.split(), "-c", name])

    return read

import sys

import pytest

from ctcc.cli.train import main
from ctcc.learning.candidates import Candidate
from ctcc.store.exchange import write_records
from tests.store.conftest import shipped  # noqa: F401
from tests.store.synthetic import campaign


@pytest.fixture(scope="module", autouse=True)
def one_small_candidate():
    """Most tests are not about the choice of design, which takes most of training's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ctcc.learning.candidates.CANDIDATES", (Candidate("forest", trees=12),))
        yield


@pytest.fixture
def ctcc_train(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ctcc-train", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def measurements(shipped):  # noqa: F811
    write_records(shipped / "measurements.jsonl.gz", campaign(24))

import sys

import pytest

from ctcc.cli.train import main
from ctcc.store.exchange import write_records
from tests.store.conftest import shipped  # noqa: F401
from tests.store.synthetic import campaign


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

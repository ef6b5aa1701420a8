import subprocess

import pytest

from ctcc.program.analysis import analyse
from ctcc.program.source import read_preprocessed


@pytest.fixture
def preprocess(tmp_path, monkeypatch):
    """Saves code in a scratch folder, which becomes the current one, and returns `cc -E` of it."""
    monkeypatch.chdir(tmp_path)

    def run(code, name="unit.c", compiler="gcc", flags=()):
        (tmp_path / name).write_bytes(code.encode() if isinstance(code, str) else code)
        return subprocess.run([compiler, "-E", *flags, name], capture_output=True, check=True).stdout

    return run


@pytest.fixture
def analysed():
    """Analyses code that needs no preprocessor."""
    return lambda code, language="c": analyse(read_preprocessed(code.encode()), language)

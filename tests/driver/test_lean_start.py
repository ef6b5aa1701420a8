"""The compile path runs thousands of times a build, so it imports next to nothing."""

import platformdirs
import pytest

from ctcc import locations
from tests.sandbox import BIN, CTCC

COSTLY = {"re", "json", "typing", "enum", "subprocess", "sqlite3", "hashlib", "pathlib", "collections"}
# Without `site`, whose .pth files import what they like.
START = "import sys; sys.path.append(sys.argv[1]); from ctcc.entry import main; main('ctcc', sys.argv[2:])"


@pytest.mark.parametrize(
    ("level", "decision"), [("-O0", "debug-build"), ("-O2", "nothing-to-add"), ("-Wall", "default")]
)
def test_a_pass_through_and_a_rebuild_import_nothing_costly(box, level, decision):
    box.write({"ctcc.toml": 'exclude = ["old/"]'})
    box.settle()
    command = [box.spy(), level, "-c", "a.c"]
    box.check([CTCC, *command])
    (box.tools / "calls").unlink()
    packages = locations.__file__.removesuffix("/ctcc/locations.py")
    python = [BIN / "python", "-I", "-S", "-X", "importtime", "-c", START, packages]
    report = box.check([*python, *command]).stderr.decode()
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "ctcc.driver.classify" in imported
    assert imported & COSTLY == set()
    assert box.decision == decision
    assert len(box.calls(level)) == 1


@pytest.mark.parametrize("base", [None, "", "/srv/state"])
def test_locations_are_those_of_platformdirs(monkeypatch, base):
    monkeypatch.delenv("CTCC_HOME")
    for variable in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
        if base is not None:
            monkeypatch.setenv(variable, base)
    assert locations.data_folder() == platformdirs.user_data_dir("ctcc")
    assert locations.cache_folder() == platformdirs.user_cache_dir("ctcc")

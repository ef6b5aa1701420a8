import subprocess
import sys
import tempfile

from ctcc.searching.scratch import scratch_folder

KILLED = """
import os
from ctcc.searching.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "tree").mkdir()
    os.kill(os.getpid(), 9)
"""


def test_a_killed_search_is_cleared_and_a_running_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (tmp_path / "ctcc-tune-notes").mkdir()
    with scratch_folder() as running:
        subprocess.run([sys.executable, "-c", KILLED])
        assert len(list(tmp_path.glob("*/tree"))) == 1
        with scratch_folder():
            assert not list(tmp_path.glob("*/tree"))
            assert running.is_dir()
    assert [path.name for path in tmp_path.glob("ctcc-tune-*")] == ["ctcc-tune-notes"]

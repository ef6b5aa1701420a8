import os
import shutil
import signal

import pytest
from hypothesis import settings

from ctcc.machine.site import BUILDERS

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# These change what ctcc decides, so no test may inherit them.
AMBIENT_VARIABLES = (
    *BUILDERS,
    "SOURCE_DATE_EPOCH",
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "MAKEFLAGS",
    "MAKELEVEL",
)
IN_CI = bool(os.environ.get("CI"))


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): skip without them, or fail in CI")
    # Under nohup or `&` these are ignored, and so they would be in each process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_runtest_setup(item):
    wanted = [program for mark in item.iter_markers("needs") for program in mark.args]
    if missing := [program for program in wanted if not shutil.which(program)]:
        (pytest.fail if IN_CI else pytest.skip)(f"not installed: {', '.join(missing)}")


@pytest.fixture(autouse=True)
def ctcc_home(tmp_path_factory, monkeypatch):
    """An empty CTCC_HOME for every test."""
    for name in list(os.environ):
        if name in AMBIENT_VARIABLES or name.startswith("CTCC_"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("ctcc-home")
    monkeypatch.setenv("CTCC_HOME", str(home))
    return home

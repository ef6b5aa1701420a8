import os
import stat
from pathlib import Path

import pytest

from ctcc import cache
from ctcc.driver import background, journal
from ctcc.driver.plan import pass_through
from ctcc.driver.winners import Winner, winner_path, write_winner
from ctcc.learning.installation import install
from ctcc.locations import SHARED_MARK, cache_folder, data_folder
from ctcc.searching.summary import save_search
from ctcc.store.database import Store
from ctcc.toolchains.reasons import Reason
from tests.store.synthetic import record

OLD_STATE = (
    "store.sqlite",
    "model.json",
    "searches/1.json",
    "winners/gcc/a.json",
    "background/hosts/a/built",
)


@pytest.fixture(autouse=True)
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def make_state():
    Store().add([record()])
    save_search({"baseline": ["gcc", "-DKEY=sesame"]})
    write_winner(winner_path("gcc", "unit"), Winner({"level": "3"}, 1.5, (1.4, 1.6)))
    install(flags=b"{}")
    background.enqueue("/project")
    cache.remember(("key",), "value")
    journal.record(pass_through(Reason.PROBE), ["a.c"])


def leave_old_state():
    """With the modes that the first release gave."""
    os.umask(0o022)
    for path in (*(Path(data_folder(), name) for name in OLD_STATE), Path(cache_folder(), "journal-v1")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def open_to_others(folder):
    """The names of the files that another user can reach and read."""
    names = set()
    for path in Path(folder).iterdir() if mode_of(folder) & 0o077 else ():
        names |= open_to_others(path) if path.is_dir() else {path.name} if mode_of(path) & 0o077 else set()
    return names


@pytest.fixture(params=["chosen", "default"])
def home(request, tmp_path, monkeypatch):
    (home := tmp_path / "user").mkdir(0o755)
    monkeypatch.setenv("HOME", str(home))
    for variable in ("CTCC_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    if request.param == "chosen":
        monkeypatch.setenv("CTCC_HOME", str(home / "state"))
    return home


def test_new_state_is_private_whatever_the_umask(home):
    make_state()
    made = [path for path in home.rglob("*") if path.is_dir() or path.stat().st_size]
    assert {mode_of(path) for path in made} == {0o700, 0o600}


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("command", ["ctcc gcc -O0 -c a.c", "ctcc version"])
def test_any_call_closes_an_earlier_releases_state(box, home, command):
    leave_old_state()
    assert "1.json" in open_to_others(home)
    box.check(command)
    assert (mode_of(data_folder()), mode_of(cache_folder()), mode_of(home)) == (0o700, 0o700, 0o755)


def test_a_folder_with_other_uses_keeps_its_mode(ctcc_home):
    ctcc_home.chmod(0o2775)
    leave_old_state()
    (ctcc_home / "paper.tex").touch()
    make_state()
    assert (mode_of(ctcc_home), open_to_others(ctcc_home)) == (0o2775, {"paper.tex"})


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_leaves_another_users_state_as_it_is(ctcc_home):
    ctcc_home.chmod(0o755)
    leave_old_state()
    for path in (ctcc_home, *ctcc_home.rglob("*")):
        os.chown(path, 1234, 1234)
    journal.record(pass_through(Reason.PROBE), [])
    save_search({})
    assert {mode_of(ctcc_home / name) for name in (".", "cache", "searches")} == {0o755}


def test_a_marked_folder_shares_results_and_no_commands(ctcc_home):
    ctcc_home.chmod(0o775)
    (ctcc_home / SHARED_MARK).touch()
    make_state()
    shared = {path.name for path in ctcc_home.rglob("*") if path.is_file() and path.stat().st_size}
    assert shared & open_to_others(ctcc_home) == {
        "store.sqlite",
        "model.json",
        os.path.basename(winner_path("gcc", "unit")),
    }

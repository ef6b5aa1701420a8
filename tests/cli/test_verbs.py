import pytest

from ctcc import __version__
from ctcc.entry import VERBS, as_verb
from tests.exploring import ctcc, ctcc_json, refusal
from tests.sandbox import job_in

LOOP = "void scale(int n, float *x) { for (int i = 0; i < n; i++) x[i] *= FACTOR; }\n"


@pytest.mark.parametrize(
    ("call", "verb"),
    [
        ("--explain --json -c a.c", "explain --json -- -c a.c"),
        ("--json --explain gcc --version", "explain --json -- gcc --version"),
        ("--explore 5 --run {} a.c --output b", "explore --explore=5 --run={} -- a.c --output b"),
        ("--explore=5 a.c", "explore --explore=5 -- a.c"),
        ("--explore --time 5m a.c", "explore --time=5m -- a.c"),
        ("--time 90s a.c", "explore --time=90s -- a.c"),
        ("--time times.csv k.cu", None),
        ("--run k.cu", None),
        ("--output a.o -c a.c", None),
        ("-c a.c --explain", "explain -- -c a.c"),
        ("-c a.c --explore 5", None),
        ("gcc status", None),
        ("--help", None),
        ("explore 5 a.c", "explore --explore=5 -- a.c"),
        ("--time 5min a.c", "explore --time=5min -- a.c"),
    ],
)
def test_own_options_count_only_in_leading_position(call, verb):
    assert as_verb(call.split()) == (verb and verb.split())


def test_help_names_every_verb_and_each_has_its_own(tmp_path):
    usage = ctcc("help", cwd=tmp_path).stdout
    assert all(f"ctcc {verb}" in usage for verb in VERBS)
    assert "--tolerance" in ctcc("help", "--explore", cwd=tmp_path).stdout
    assert ctcc("version", cwd=tmp_path).stdout == f"ctcc {__version__}\n"


@pytest.mark.needs("gcc")
def test_features_of_a_source_and_its_loops(tmp_path):
    (tmp_path / "a.c").write_text(LOOP)
    [loop] = ctcc_json("features", "--json", "a.c", "-DFACTOR=2", cwd=tmp_path)["loops"]
    assert (loop["function"], loop["features"]["unit_stride_share"]) == ("scale", 1)
    assert "no file b.c" in refusal(ctcc("features", "b.c", cwd=tmp_path))


@pytest.mark.needs("gcc")
def test_saved_hardware_is_a_target(tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text(LOOP)
    (tmp_path / "node.json").write_text(ctcc("hardware", "--json", cwd=tmp_path).stdout)
    flags = []
    for target in ("native", "node.json"):
        monkeypatch.setenv("CTCC_TARGET", target)
        flags.append(job_in(tmp_path, "gcc -O2 -DFACTOR=2 -c a.c").flags({"target": "full"}))
    assert flags[0] == flags[1] != []


@pytest.mark.needs("gcc")
def test_status_counts_compiles_and_survives_a_corrupt_store(tmp_path, ctcc_home):
    (tmp_path / "a.c").write_text(LOOP)
    for option in ("-Wall", "-O0", "-O0"):
        assert ctcc(option, "-DFACTOR=2", "-c", "a.c", cwd=tmp_path).returncode == 0
    status = ctcc_json("status", "--json", cwd=tmp_path)
    assert status["compiles"]["by_reason"] == {"debug-build": 2}
    assert sum(status["compiles"]["by_source"].values()) == 3
    assert "gcc" in [compiler["family"] for compiler in status["compilers"]]
    assert 0 < status["cache"]["size"] < status["cache"]["limit"]

    (ctcc_home / "store.sqlite").write_text("not a database" * 100)
    result = ctcc("status", cwd=tmp_path)
    assert "store.sqlite" in refusal(result)
    assert "debug-build" in result.stdout

"""`ctcc --explore -c`, and what later compiles make of its winners."""

import gzip
import json

import pytest

from ctcc.driver.nest_adviser import NestWinner
from ctcc.store.database import Store
from tests.nests.programs import CALLER, MATRIX_VECTOR
from tests.sandbox import CTCC, needs_avx2

pytestmark = [needs_avx2, pytest.mark.needs("gcc")]


def nest_in(box, *words, env=None):
    found = json.loads(box.check([CTCC, "--explain", "--json", "gcc", *words, "-c", "nest.c"], env).stdout)
    return found["nests"][0]


def test_a_file_with_no_main_is_searched_and_its_winner_outlives_edits(box, tmp_path, monkeypatch):
    box.write({"nest.c": "void abort(void);\n__attribute__((constructor)) void a(void) { abort(); }\n"})
    box.write({"nest.c": (box / "nest.c").read_text() + MATRIX_VECTOR, "main.c": CALLER})
    assert not nest_in(box, "-O2")["measured"]
    printed = box.check([CTCC, "--explore", "4", "gcc", "-O2", "-c", "nest.c"]).stdout.decode()
    assert "nest.c:4 in matrix_vector()" in printed and "The best of 4 tried" in printed
    assert "for that nest alone" in printed and b"ctcc_nest_" in (box / "nest.o").read_bytes()
    searched = nest_in(box, "-O2")

    box.write({"nest.c": "int other;\n" + MATRIX_VECTOR.replace("sum", "total").replace("out", "y")})
    edited = nest_in(box, "-O2")
    assert edited["measured"] and edited["schedule"] == searched["schedule"]
    assert not nest_in(box, "-O3")["measured"]
    assert not nest_in(box, "-O2", env={"CTCC_FROZEN": "1"})["measured"]
    box.check([CTCC, "gcc", "-O2", "nest.c", "main.c", "-o", "ours"])
    box.check("gcc -O2 nest.c main.c -o own")
    assert box.check("./ours").stdout == box.check("./own").stdout

    records = list(Store().nests())
    box.check([CTCC, "data", "export", "shared.jsonl.gz"])
    text = gzip.decompress((box / "shared.jsonl.gz").read_bytes()).decode()
    assert len(records) == text.count('"kind":"nest"') == 3
    assert not any(word in text for word in ("matrix", "columns", "nest.c", str(box.folder)))
    monkeypatch.setenv("CTCC_HOME", str(tmp_path / "elsewhere"))
    for new in (3, 0):
        assert f"imported: {new}" in box.check([CTCC, "data", "import", "shared.jsonl.gz"]).stdout.decode()
    assert list(Store().nests()) == records


def test_a_winner_selects_only_what_is_legal_for_its_nest(box, nests_of):
    """Each row needs the one before, so its rows cannot share a vector whatever a file says."""
    nests = nests_of("""void f(int n, double *a) {
        for (int i = 1; i < n; i++) for (int j = 0; j < n; j++) a[i * n + j] += a[(i - 1) * n + j] / 3;
    }""")
    path = nests.adviser.winner_path(nests.nests[0][1].problem)
    box.settle()
    predicted = nest_in(box, "-O2")
    legal, illegal = "jam.0.3.0+vectorise.1.1.32.0", "vectorise.0.1.32.0"
    for speedups, is_used in [({illegal: [9.0] * 3}, False), ({illegal: [9.0] * 3, legal: [2.0] * 3}, True)]:
        NestWinner(speedups=speedups).write(path)
        found = nest_in(box, "-O2")
        assert found["measured"] == is_used and "vectorise the `i` loop" not in found["schedule"]
    assert found["schedule"].startswith("unroll the `i` loop by 3 and jam") and found["gain"] == 2
    for damaged in ("", "[", '{"version": 2, "speedups": {}}', '{"speedups": {"jam.0.2.0": [-1, 1, 1]}}'):
        (box / path).write_text(damaged)
        assert nest_in(box, "-O2") == predicted


def test_a_winner_for_each_size_gives_two_versions_and_a_test_between_them(box, nests_of):
    nests = nests_of(MATRIX_VECTOR)
    speedups = {"jam.0.2.0": [2.0, 2.0, None], "vectorise.0.1.32.0": [None, 1.2, 3.0]}
    NestWinner(speedups=speedups).write(nests.adviser.winner_path(nests.nests[0][1].problem))
    schedule = nest_in(box, "-O2")["schedule"]
    assert schedule == (
        "unroll the `i` loop by 2 and jam, with AVX2. At larger sizes: vectorise the `i` loop, with AVX2"
    )
    box.write({"main.c": CALLER})
    box.check([CTCC, "gcc", "-O2", "nest.c", "main.c", "-o", "ours"])
    box.check("gcc -O2 nest.c main.c -o own")
    assert b"_vectors_large" in (box / "ours").read_bytes()
    assert box.check("./ours").stdout == box.check("./own").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--run {} gcc -O2 -c a.c", "drop -c"),
        ("--run {} gcc @options a.c", "drop -c"),
        ("gcc -O2 -c absent.c", "no file absent.c"),
        ("gcc -O2 -c broken.c", "refuses your command"),
        ("gcc -O2 -c a.c -o absent/a.o", "Cannot write"),
        ("gcc -O0 -c a.c", "Cannot search"),
        ("gcc -O2 -ffast-math -c a.c", "would not follow -ffast-math"),
    ],
)
def test_a_request_that_cannot_be_met_gets_one_message(box, words, cause):
    box.write({"broken.c": "int f(void) { return nothing; }\n", "options": "-O2 -c"})
    outcome = box.run([CTCC, "--explore", "3", *words.split()])
    assert outcome.status == 1 and cause in outcome.stderr.decode() and b"Traceback" not in outcome.stderr


def test_a_later_search_times_the_earlier_winner_too(box, nests_of):
    nests = nests_of(MATRIX_VECTOR)
    NestWinner(speedups={"jam.0.3.0": [2.0] * 3}).write(nests.adviser.winner_path(nests.nests[0][1].problem))
    box.check([CTCC, "--explore", "1", "gcc", "-O2", "-c", "nest.c"])
    assert all("jam.0.3.0" in each.schedules and len(each.schedules) == 2 for each in Store().nests())
    assert Store().summary().nests == 3

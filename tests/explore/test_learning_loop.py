import json
import os

import pytest

from ctcc.learning.model import load_model
from ctcc.toolchains.portfolio import PORTFOLIO
from tests.exploring import FASTER_AT_O3, METRIC, ctcc, ctcc_json, explain, explore, output_of, program

pytestmark = pytest.mark.needs("gcc")


def test_the_winner_is_left_at_the_output_and_used_by_compiles_of_the_same_code(tmp_path, monkeypatch):
    (tmp_path / "p.c").write_text(FASTER_AT_O3)
    summary = explore(tmp_path, *METRIC, "gcc", "p.c", "-o", "prog")
    assert summary["speedup"] == pytest.approx(2)
    assert summary["interval"] == pytest.approx([2, 2])
    assert summary["trials"] <= 6
    assert summary["baseline"] == ["gcc", "-O2", "p.c", "-o", "prog"]
    assert "cost 50" in output_of(tmp_path / "prog")
    assert sorted(os.listdir(tmp_path)) == ["p.c", "prog"]

    for command in (["p.c", "-o", "again"], ["-O2", "-c", "p.c"]):
        plan = explain(tmp_path, "gcc", *command)
        assert plan["source"] == "measured"
        assert "-O3" in plan["added"]
    assert ctcc("gcc", "p.c", "-o", "again", cwd=tmp_path).returncode == 0
    assert "cost 50" in output_of(tmp_path / "again")

    (tmp_path / "moved").mkdir()
    (tmp_path / "moved/p.c").write_text("// a comment\n\n" + FASTER_AT_O3)
    (tmp_path / "p.c").write_text(FASTER_AT_O3.replace("42", "43"))
    assert explain(tmp_path, "gcc", "-c", "moved/p.c")["source"] == "measured"
    assert explain(tmp_path, "gcc", "-c", "p.c")["source"] != "measured"
    monkeypatch.setenv("CTCC_FROZEN", "1")
    assert explain(tmp_path, "gcc", "-c", "moved/p.c")["source"] != "measured"


def test_exported_data_changes_the_model_in_an_empty_home(tmp_path, monkeypatch):
    # The shipped model would never guess that this program is at its best below -O3.
    (tmp_path / "p.c").write_text(program("built_at_o3() ? 400 : 100"))
    explore(tmp_path, *METRIC, "gcc", "p.c", trials=20)
    assert ctcc("data", "export", "shared.jsonl", cwd=tmp_path).returncode == 0
    exported = (tmp_path / "shared.jsonl").read_text()
    assert str(tmp_path) not in exported
    assert "p.c" not in exported

    monkeypatch.setenv("CTCC_HOME", str(tmp_path / "empty"))
    experiment = json.loads(exported.splitlines()[0])["experiment"]

    def expected_at_o3():
        ranked = load_model(False).rank("gcc", experiment["features"], experiment["hardware"]["properties"])
        return next(gain for entry, gain in ranked if entry == PORTFOLIO["gcc"][0])

    assert expected_at_o3() > 0.9
    assert ctcc("data", "import", "shared.jsonl", cwd=tmp_path).returncode == 0
    assert ctcc(cwd=tmp_path, name="ctcc-train").returncode == 0
    assert expected_at_o3() == pytest.approx(0.25, abs=0.01)


def test_a_second_search_resumes_without_repeating_a_trial(tmp_path):
    (tmp_path / "p.c").write_text(FASTER_AT_O3)
    first, second = (explore(tmp_path, *METRIC, "gcc", "p.c", trials=4) for _ in range(2))
    measured = [each["settings"] for each in first["candidates"] if each["speedup"]]
    assert second["candidates"]
    assert not [each for each in second["candidates"] if each["settings"] in measured]
    assert second["speedup"] == pytest.approx(2)
    assert len(ctcc_json("report", "--json", cwd=tmp_path)["searches"]) == 2


def test_with_no_gain_the_baseline_is_kept_here_and_in_later_compiles(tmp_path):
    (tmp_path / "p.c").write_text(program("built_at_o3() ? 150 : 100"))
    result = ctcc("--explore", 4, *METRIC, "gcc", "-O2", "p.c", cwd=tmp_path)
    assert "Nothing beat the baseline" in result.stdout
    assert "cost 100" in output_of(tmp_path / "a.out")
    plan = explain(tmp_path, "gcc", "-O2", "-c", "p.c")
    assert (plan["source"], plan["added"]) == ("measured", [])


def test_several_sources_are_recalled_in_any_order(tmp_path):
    (tmp_path / "a.c").write_text(program("built_at_o3() ? 50 : 100", "other()", "int other(void);"))
    (tmp_path / "b.c").write_text("int other(void) { return 7; }\n")
    assert explore(tmp_path, *METRIC, "gcc", "a.c", "b.c")["speedup"] == pytest.approx(2)
    for command in (["b.c", "a.c"], ["-c", "b.c"], ["-c", "a.c", "b.c"]):
        assert explain(tmp_path, "gcc", *command)["source"] == "measured"

"""`ctcc metrics` on files as people save them, and on what `ctcc data table` writes."""

import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from ctcc.cli import data
from ctcc.cli.metrics import metrics
from ctcc.errors import CtccError
from ctcc.learning.subsets import searches
from ctcc.learning.subsets.tables import from_store
from ctcc.learning.subsets.tables.reading import read_table
from ctcc.store.database import Store
from tests.exploring import ctcc_json
from tests.store.synthetic import campaign, run_record

ABC = "a,b,c\n0,0,0\n0,0.5,3\n1,1,1\n1,1.5,2\n"
RUN = "{0}.5,msec,task-clock,{1}962562,100.00,0.449,CPUs utilized\n{0}0,,cpu/a=1,b=2/,{1}962562,100.00,,\n"
RUN += "<not counted>,,cycles,{1}0,100.00,,\n"
RUNS = [RUN.format(number, "") for number in (1, 2)]

app = typer.Typer()
app.command()(metrics)


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "table.csv"

    return save


def test_the_installed_command(saved, tmp_path):
    found = ctcc_json("metrics", saved(ABC), "--method", "sbs", "--size", 2, "--json", cwd=tmp_path)
    assert (found["selected"], found["entropy"]) == (["a", "b"], pytest.approx(5.397690))
    assert found["dimension"]["cumulative"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ABC.replace("\n", "\r\n\r\n"),
        ABC.replace(",", "\t"),
        ABC.replace(",", ";").replace(".", ","),
        "Runs, May\n,,\n" + ABC + "Total,3,6\nFrom the lab\n",
        "# " + ABC,
        ABC.replace("\n1,1,", "\na,b,c\n# more\n1,1,"),
    ],
)
def test_every_layout_gives_the_same_table(saved, text):
    table = {column.name: column.numbers.tolist() for column in read_table(saved(text)).columns}
    assert table == {"a": [0, 0, 1, 1], "b": [0, 0.5, 1, 1.5], "c": [0, 3, 1, 2]}


@pytest.mark.parametrize(
    "text",
    [
        "".join(RUNS),
        "".join(f"# started on Fri\n\n{each},,,,0.3,stalled cycles per insn\n" for each in RUNS),
        "".join(RUN.format(number, "5.82%,") for number in (1, 2)),
        "".join(
            f"  {t},{line}\n"
            for t, i in (("0.1", 0), ("0.2", 1), ("summary", 1))
            for line in RUNS[i].splitlines()
        ),
        "".join(f"S{i},4,{line}\n" for i in (0, 1) for line in RUNS[i].splitlines()),
    ],
)
def test_perf_stat(saved, text):
    clock, raw, cycles = read_table(saved(text)).columns
    assert (clock.numbers.tolist(), raw.numbers.tolist()) == ([1.5, 2.5], [10, 20])
    assert raw.name == "cpu/a=1,b=2/"
    assert np.isnan(cycles.numbers).all()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", "", "is empty"),
        ("1,2\n3,4\n5,6\n", "", "not column names"),
        (ABC + "1,2,3,4\n", "", ":6: 4 cells"),
        (ABC + '"1,2,3\n', "", ":6: .*quotes"),
        (ABC.encode("utf-16"), "", "not UTF-8"),
        (RUNS[0], "", "one run"),
        ("".join(RUNS).replace(".", ","), "", "LC_ALL"),
        (ABC, "--size 4", "only 3"),
        (ABC, "--method rough-set", "needs --decision"),
        (ABC, "--decision d", "no column named"),
        pytest.param("a," * 1001 + "\n1\n2\n", "", "limits", id="wide"),
    ],
)
def test_refusals_name_the_cause(saved, text, options, cause):
    with pytest.raises(CtccError, match=cause):
        run(app, saved(text), *options.split())


def test_awkward_columns_and_sampling_are_reported(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(searches, "pair_limit", lambda columns: 5)
    path = saved("<b>s,ms,one,host,gap\n1,1000,1,x,3\n2,2000,1,y,\n4,4000,1,x,1\n8,8000,1,z,9\n")
    found = json.loads(run(app, path, "--size", 2, "--json", "--report", tmp_path / "plot.html"))
    assert found["dropped"] == {"ms": "duplicate of <b>s", "one": "constant", "host": "text"}
    assert found["empty_cells"] == {"gap": 1}
    page = (tmp_path / "plot.html").read_text()
    assert "&lt;b&gt;s" in page and "<b>" not in page and "5 of 6 pairs" in page


def test_rough_sets_take_text_as_categories(saved, tmp_path):
    rows = ["p,x,u,no", "q,x,v,yes", "r,y,u,Yes", "s,y,v,no", "t,X,u,no", "u,y,v,no", "v,y,u,"]
    path = saved("\n".join(["id,one,two,Best", *rows]))
    options = ["--method", "rough-set", "--decision", "BEST", "--json", "--report", tmp_path / "plot.html"]
    found = json.loads(run(app, path, *options))
    assert (found["selected"], found["core"], found["rows"]) == (["one", "two"], ["one", "two"], 6)


def test_the_store_as_a_table(tmp_path, monkeypatch):
    path = tmp_path / "runs.csv"
    with pytest.raises(CtccError, match="no such measurements"):
        run(data.app, "table", path)
    with pytest.raises(CtccError, match=r"with ctcc mpi tune\.$"):
        run(data.app, "table", path, "--kind", "mpi", "--shipped")
    builds = Store().add(campaign(4))
    Store().add([run_record(library="+A1", settings={"limit": "-A1"}, usage={"faults": -2.0})])
    run(data.app, "table", path)
    last = {column.name: column.cells[builds:] for column in read_table(path).columns}
    assert [last[name] for name in ("tool", "knob.limit", "usage.faults")] == [["'+A1"], ["'-A1"], ["-2"]]
    assert "feature." not in "".join(json.loads(run(app, path, "--ignore", "Feature.*", "--json"))["columns"])
    monkeypatch.setattr(from_store, "MAX_CELLS", 200)
    assert "random sample" in run(data.app, "table", path, "--kind", "build")

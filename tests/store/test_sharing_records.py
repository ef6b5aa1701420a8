import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from ctcc.cli.data import app
from ctcc.errors import CtccError
from ctcc.store import exchange
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, write_records
from ctcc.store.record import content_id
from tests.store.synthetic import campaign, record, run_record


def data(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def read(path):
    problems = Problems()
    return list(read_records([path], problems)), problems


@pytest.fixture
def line(tmp_path):
    write_records(tmp_path / "one.jsonl", [record(knobs={"level": "3"})])
    return (tmp_path / "one.jsonl").read_text().strip()


@pytest.mark.parametrize("name", ["shared.jsonl", "shared.jsonl.gz"])
def test_export_then_import_twice_elsewhere(tmp_path, monkeypatch, name):
    records = campaign(2)
    Store().add(records)
    data("export", tmp_path / name)
    monkeypatch.setenv("CTCC_HOME", str(tmp_path / "elsewhere"))
    assert f"imported: {len(records)}" in data("import", tmp_path / name)
    assert "imported: 0" in data("import", tmp_path)
    assert list(Store().records()) == records
    data("export", tmp_path / f"again-{name}")
    assert (tmp_path / f"again-{name}").read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{"version":1', '{"version":2', "upgrade ctcc"),
        ('{"version":1,', "{", "not a ctcc record"),
        ('"level":"3"', '"level":"3 -fplugin=x.so"', "unknown knob"),
        ('"level":"3"', '"flags":"-O3"', "unknown knob"),
        ('"level":"3"', '"compiler":"/usr/bin/cc"', "unknown knob"),
        ('"level":"3"', '"compiler":"clang-19"', "`compiler` must be"),
        ('"reference_knobs":{}', '"reference_knobs":{"cc":"x"}', "unknown knob"),
        ('"stage"', '"\\u001b[2J":"make","stage"', "unknown field `?[2J`"),
        ('"speedup":1.25', '"speedup":-1', "speedup"),
        ('"speedup":1.25', '"speedup":null', "needs a `speedup`"),
        ('"speedup":1.25', '"speedup":NaN', "JSON"),
        ('"speedup":1.25', '"speedup":' + "9" * 400, "speedup"),
        ("[0.8,0.81]", "[0.8]", "same number of runs"),
        (',"measured_at":1000', "", "measured_at"),
        ('"usage":{}', '"usage":' + "[" * 100_000, "objects and lists"),
        ('"usage":{}', " " * (3 << 20), "longer than"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_line_is_named_and_its_neighbours_are_taken(tmp_path, line, old, new, cause):
    assert old in line
    path = tmp_path / "mixed.jsonl"
    path.write_text("\n".join([line, "", line.replace(old, new), line.replace("1.25", "1.5"), "[]"]))
    with pytest.raises(CtccError) as error:
        data("import", path)
    first, second, _ = str(error.value).splitlines()
    assert first.startswith(f"{path}:3: ") and cause in first
    assert second.startswith(f"{path}:5: ")
    assert [each.speedup for each in Store().records()] == [1.25, 1.5]


@pytest.mark.parametrize("layout", ["\ufeff{0}\r\n\r\n{0}\r\n", "{0}\r{0}", "  {0}\t\n \n\ufeff{0}"])
def test_files_as_editors_save_them(tmp_path, line, layout):
    (tmp_path / "saved.jsonl").write_bytes(layout.format(line).encode())
    records, problems = read(tmp_path / "saved.jsonl")
    assert (records, problems.count) == ([record(knobs={"level": "3"})] * 2, 0)


def test_a_line_is_versioned_json_with_everything_in_it(line):
    fields = json.loads(line)
    assert fields["version"] == 1
    assert fields["experiment"]["features"] == record().experiment.features


def test_a_cut_download_gives_what_it_has(tmp_path):
    path, records = tmp_path / "cut.jsonl.gz", campaign()
    write_records(path, records)
    path.write_bytes(path.read_bytes()[:-200])
    found, problems = read(path)
    assert found and found == records[: len(found)]
    assert "not a whole gzip file" in problems.named[0]


def test_junk_is_summarised(tmp_path):
    (tmp_path / "junk.jsonl").write_bytes(b"\xff\xfe junk\n" * 500)
    with pytest.raises(CtccError, match="and 480 more"):
        data("import", tmp_path / "junk.jsonl")


def test_an_endless_line_is_given_up_on(tmp_path, monkeypatch, line):
    monkeypatch.setattr(exchange, "MAX_SKIPPED", exchange.MAX_LINE)
    (tmp_path / "long.gz").write_bytes(gzip.compress(b"x" * (3 << 20) + f"\n{line}".encode()))
    records, problems = read(tmp_path / "long.gz")
    assert not records and "does not end" in problems.named[1]


def test_a_missing_file_does_not_stop_the_next(tmp_path, line):
    with pytest.raises(CtccError, match=r"absent\.jsonl: No such file"):
        data("import", tmp_path / "absent.jsonl", tmp_path / "one.jsonl")
    assert Store().summary().records == 1


def test_export_refuses_the_store_a_folder_and_a_missing_folder(tmp_path):
    Store().add([record()])
    (tmp_path / "link").symlink_to(Store().path)
    for target, cause in [
        (Store().path, "the store itself"),
        (tmp_path / "link", "the store itself"),
        (tmp_path, "it is a folder"),
        (tmp_path / "absent/out.jsonl", "there is no folder"),
    ]:
        with pytest.raises(CtccError, match=cause):
            data("export", target)
    assert list(Store().records()) == [record()]


def test_an_interrupted_export_leaves_the_old_file(tmp_path, line):
    def interrupted():
        yield record(speedup=9.0)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_records(tmp_path / "one.jsonl", interrupted())
    assert [path.read_text().strip() for path in tmp_path.iterdir()] == [line]


def test_run_records_travel_in_the_same_file(tmp_path, monkeypatch):
    runs, path = [run_record(), run_record(tuner="gemm")], tmp_path / "both.jsonl"
    Store().add([record()])
    Store().add(runs)
    assert data("export", path).endswith(": 3\n")
    assert [json.loads(line).get("kind") for line in path.read_text().splitlines()] == [None, "run", "run"]
    assert read(path)[0] == [record(), *runs]
    monkeypatch.setenv("CTCC_HOME", str(tmp_path / "elsewhere"))
    assert "imported: 3" in data("import", path, path)
    assert (Store().runs("mpi"), Store().summary().runs) == (runs[:1], 2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "upgrade ctcc"),
        ('"kind":"run"', '"kind":["walk"]', "`kind`"),
        ('"32768"', '"1 -x LD_PRELOAD=x.so"', "settings"),
    ],
)
def test_a_bad_run_record_is_named(tmp_path, old, new, cause):
    path = tmp_path / "runs.jsonl"
    write_records(path, [run_record()])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CtccError, match=f"runs.jsonl:1: .*{cause}"):
        data("import", path)


def test_a_line_in_another_spelling_is_the_same_record(tmp_path, line):
    fields = json.loads(line)
    del fields["usage"]
    (tmp_path / "other.jsonl").write_text(json.dumps(fields, sort_keys=True).replace("256.0", "256"))
    assert "imported: 1" in data("import", tmp_path)


def test_ids_are_those_of_whole_records_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("ctcc.store.database.BATCH_BYTES", 2000)
    records = campaign(3)
    write_records(tmp_path / "mixed.jsonl", records[::2] + records[1::2])
    data("import", tmp_path)
    with closing(sqlite3.connect(Store().path)) as database:
        assert {row[0] for row in database.execute("SELECT id FROM records")} == set(map(content_id, records))

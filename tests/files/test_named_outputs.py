"""Where the user says to write. No test names a node in /dev, which a fault could replace."""

import os
import stat
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from ctcc.cli import data
from ctcc.cli.metrics import metrics
from ctcc.cli.report import report
from ctcc.errors import CtccError
from ctcc.saving import save
from ctcc.searching.summary import save_search
from ctcc.store.database import Store
from tests.driver.locks import lock_project
from tests.exploring import FASTER_AT_O3, METRIC, ctcc, output_of, refusal
from tests.store.synthetic import campaign

app = typer.Typer()
app.add_typer(data.app, name="data")
app.command()(metrics)
app.command()(report)

PAGE = b"<!doctype html>"
VERBS = {
    "report --html": PAGE,
    "data export": b'{"version"',
    "data table": b",",
    "metrics table.csv --report": PAGE,
}


@pytest.fixture
def folder(tmp_path, monkeypatch, make_summary):
    monkeypatch.chdir(tmp_path)
    Store().add(campaign(1)[:3])
    save_search(make_summary(3))
    Path("table.csv").write_text("a,b,c\n0,0,0\n0,0.5,3\n1,1,1\n1,1.5,2\n")
    return tmp_path


@pytest.fixture(params=VERBS)
def write(request, folder):
    """Runs a verb, and gives a part of what it must have written."""

    def run(path):
        result = CliRunner().invoke(app, [*request.param.split(), path], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return VERBS[request.param]

    return run


def reader_of_new_pipe(path):
    """What is written must fit the pipe's buffer."""
    os.mkfifo(path)
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_a_link_stays_and_its_file_keeps_its_mode_and_owner(write):
    Path("real").write_text("old")
    Path("real").chmod(0o640)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown("real", *owner)
    os.symlink("real", "link")
    os.symlink("later", "dangling")
    assert write("link") in Path("real").read_bytes()
    assert write("dangling") in Path("later").read_bytes()
    assert (mode_of("real"), os.stat("real").st_uid, os.stat("real").st_gid) == (0o640, *owner)
    assert (os.readlink("link"), os.readlink("dangling")) == ("real", "later")
    assert sorted(os.listdir()) == ["dangling", "later", "link", "real", "table.csv"]


def test_a_hard_link_leaves_its_other_name_alone(write):
    Path("other").write_text("int source;")
    os.link("other", "one")
    assert write("one") in Path("one").read_bytes()
    assert Path("other").read_text() == "int source;"
    assert sorted(os.listdir()) == ["one", "other", "table.csv"]


def test_a_pipe_is_written_into(write):
    os.symlink("pipe", "link")
    with reader_of_new_pipe("pipe") as reader:
        assert write("link") in reader.read()
    assert Path("pipe").is_fifo() and Path("link").is_symlink()


@pytest.mark.parametrize("name", ["a.c", "a.hpp", "a.F90", "Makefile", "CMakeLists.txt", "ctcc.toml"])
def test_no_source_is_overwritten(write, name):
    Path(name).write_text("mine")
    os.symlink(name, "link")
    for path in (name, "link"):
        with pytest.raises(CtccError, match=r"overwrite the source.*another name"):
            write(path)
    assert Path(name).read_text() == "mine"


def test_a_hopeless_path_is_named_with_its_cause(write):
    os.symlink("loop", "loop")
    for path, cause in [(".", "is a folder"), ("absent/a", "no folder"), ("loop", "symbolic links")]:
        with pytest.raises(CtccError, match=cause):
            write(path)


def test_standard_output_gets_only_the_file_and_a_log_is_kept(folder, box):
    os.symlink("/proc/self/fd/1", "stdout")
    Path("log").write_text("earlier\n")
    with open("log", "ab") as log:
        said = box.check("ctcc data export stdout", cwd=folder, stdout=log).stderr
    first, *records = Path("log").read_text().splitlines()
    assert (first, [line[0] for line in records]) == ("earlier", ["{"] * 3)
    assert b"Records exported" in said


def test_a_program_becomes_executable_and_can_replace_one_that_runs(tmp_path):
    (path := tmp_path / "program").write_text("old")
    path.chmod(0o640)
    os.link(path, tmp_path / "running")
    save(path, b"new", is_code=True)
    assert (mode_of(path), (tmp_path / "running").read_text()) == (0o750, "old")


@pytest.mark.needs("gcc")
def test_a_search_writes_each_result_where_it_is_told(box):
    box.write({"p.c": FASTER_AT_O3, "real": "old", "real.diff": "old"})
    (box / "real").chmod(0o700)
    (box / "program").symlink_to("real")
    (box / "p.diff").symlink_to("real.diff")
    options = ["--report", "pipe", "--emit-patch", "p.diff", *METRIC, "--run", "TOKEN=hunter2 {}"]
    with reader_of_new_pipe(box / "pipe") as reader:
        box.check(["ctcc", "--explore", 1, *options, "gcc", "-O2", "-DKEY=sesame", "p.c", "-o", "program"])
        page = reader.read().decode()
    assert "-DKEY=..." in page and "sesame" not in page and "hunter2" not in page
    assert "answer 42" in output_of(box / "real") and mode_of(box / "real") == 0o700
    assert (box / "real.diff").read_text() != "old"
    assert (box / "program").is_symlink() and (box / "p.diff").is_symlink() and (box / "pipe").is_fifo()


EXPLORE = "--explore 3 --run '{} <data*; touch ran'"


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{EXPLORE} --report values gcc p.c", "an input"),
        (f"{EXPLORE} --emit-patch options gcc @options p.c", "an input"),
        (f"{EXPLORE} gcc p.c -o data.in", "an input"),
        (f"{EXPLORE} --report a.out gcc p.c", "Two results"),
        ("tune --build 'touch ran' --run 'cat data.in' --emit-patch data.in", "an input"),
        ("tune --build 'touch ran' --run true --report p.c", "the source"),
        ("tune --build 'touch ran' --run true --report ctcc.lock", "Two results"),
        ("tune --build 'touch ran' --run true --emit make", "not a file that ctcc wrote"),
        ("omp trace --trace data.in -- sh -c 'touch ran; cat data.in'", "an input"),
        ("mpi tune --report data.in -- touch ran data.in", "an input"),
        ("gemm bench --report p.c", "the source"),
        ("kernels bench --report p.c", "the source"),
    ],
)
def test_a_long_job_is_refused_before_it_starts(box, command, cause):
    source = 'int main(void) { return\n#include "values"\n; }'
    files = {"p.c": source, "values": "0", "options": "-O2", "data.in": "1", "ctcc.mk": "mine"}
    box.write(files)
    outcome = box.run(f"ctcc {command}")
    assert outcome.status == 1 and cause in outcome.stderr.decode()
    assert {name: (box / name).read_text() for name in files} == files
    assert "ran" not in outcome.files


@pytest.mark.needs("gcc")
def test_a_link_with_a_name_of_ctccs_leads_only_to_ctccs_own_file(box):
    (box / "ctcc.lock").symlink_to("a.c")
    assert "not a lock" in refusal(ctcc("tune", "--build", "true", "--run", "true", cwd=box.folder))
    (box / "ctcc.lock").unlink()
    lock_project(box, "true", {"unroll": "on"})
    box.write({"real.mk": "# Written by `ctcc tune --emit make`"})
    (box / "ctcc.mk").symlink_to("real.mk")
    box.check("ctcc tune --emit make")
    assert "-funroll-loops" in (box / "real.mk").read_text()

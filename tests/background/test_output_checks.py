import json

from ctcc.driver.background import APPROVAL_FILE
from ctcc.tuners.background.state import folder_of
from tests.exploring import ctcc
from tests.solvers import SOLVER_OPTIONS, solver


def lay_out(project, monkeypatch, files):
    monkeypatch.setenv("CTCC_CC", "gcc")
    for name, text in files.items():
        (project.root / name).write_text(text)


def test_written_files_are_compared_under_an_approval_from_before_they_were(project, monkeypatch):
    lay_out(project, monkeypatch, solver("built_at_o3()"))
    project.on()
    path = folder_of(project.root) / APPROVAL_FILE
    approval = json.loads(path.read_text())
    for name in ("abs_tolerance", "exit_statuses", "ignore_files", "watch_files"):
        del approval["project"]["rules"][name]
    path.write_text(json.dumps(approval))
    result = project.background("now")
    assert result.returncode == 0 and "wrong output" in result.stderr
    assert project.status()["winner"] is None


def test_allowances_reach_the_worker_and_status_lists_what_is_left_out(project, monkeypatch):
    lay_out(project, monkeypatch, solver(loose=True))
    project.on(*SOLVER_OPTIONS)
    project.succeed("now")
    assert project.status()["winner"]["speedup"] == 2
    assert "Not comparing run.log (--ignore-file)" in ctcc("status", cwd=project.root).stdout

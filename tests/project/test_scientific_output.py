"""`tune` on programs that write their result to a file, and print banners and timers."""

import pytest

from tests.project.projects import METRIC, tune
from tests.sandbox import CTCC
from tests.solvers import SOLVER_OPTIONS, solver

pytestmark = pytest.mark.needs("gcc")

COMMANDS = ("--build", "make", "--run", "./app", *METRIC)


def test_no_lock_changes_a_result_that_goes_to_a_file(box):
    box.write(solver("built_at_o3()") | {"result.txt": "precious"})
    summary = tune(box, *COMMANDS, budget=3)
    assert (summary["confirmed"], summary["rejected"] > 0) == (False, True)
    assert any("result.txt has 'energy 1'" in each["detail"] for each in summary["candidates"])
    assert (box / "result.txt").read_text() == "precious"


def test_a_banner_and_a_small_timer_reject_nothing_and_are_listed(box):
    box.write(solver())
    summary = tune(box, *COMMANDS, budget=3)
    assert (summary["rejected"], summary["speedup"]) == (0, pytest.approx(2))
    notes = "\n".join(summary["notes"])
    assert "(a banner)" in notes and "'0.0001' in '  output 0.0001'" in notes


def test_a_residual_a_log_and_an_exit_status_can_be_allowed_in_every_kind_of_run(box):
    box.write(solver(loose=True))
    assert b"--exit-status 3" in box.run([CTCC, "tune", *COMMANDS]).stderr
    summary = tune(box, *COMMANDS, *SOLVER_OPTIONS, "--held-out", "./app other", budget=3)
    assert (summary["rejected"], summary["speedup"]) == (0, pytest.approx(2))
    assert any("pgo" in each["settings"] for each in summary["candidates"])
    assert not any(each["outcome"] == "build-failed" for each in summary["candidates"])

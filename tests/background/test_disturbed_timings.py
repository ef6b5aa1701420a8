from pathlib import Path

import pytest

from ctcc.driver.background import host_folder
from ctcc.tuners.background.idle import on_battery
from ctcc.tuners.background.quiet_runner import OutOfTime, QuietRunner, RoundAccount
from ctcc.tuners.background.state import Approval, Limits, read_findings
from ctcc.tuners.project.request import Project
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Rules, TrialBuild

RULES = Rules(check="true", metric=r"cost (\d+)")


def shell_build(script, folder):
    return TrialBuild(script, 1, (Launch(("/bin/sh", "-c", script), str(folder)),))


@pytest.fixture
def books(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/stat").write_text("cpu 0 0 0 0 0 0 0 0\n")
    Path(host_folder()).mkdir(parents=True)
    environment = {"CTCC_SYSTEM_ROOT": str(tmp_path)}
    return RoundAccount(
        Approval(Project(tmp_path, "make", ("./app",)), Limits(1, 600, 1, 0), environment, {}), False
    )


@pytest.mark.parametrize(
    "disturbance", ["echo cpu 900000 0 0 0 0 0 0 0 >proc/stat", "sleep 0.02; touch '{}/built'"]
)
def test_a_run_beside_other_load_or_a_build_is_taken_again(books, tmp_path, disturbance):
    once = f"touch seen; {disturbance.format(host_folder())}; echo cost 999"
    with QuietRunner(books, None, RULES) as runner:
        runner.calibrate(shell_build("echo cost 10", tmp_path))
        assert runner.run(shell_build(f"if [ -e seen ]; then echo cost 7; else {once}; fi", tmp_path)) == (7,)
    assert read_findings(books.approval.folder).discarded >= 1


def test_a_round_ends_when_it_has_overrun_the_day(books, tmp_path):
    books.findings.spend(2 * books.approval.limits.daily_seconds)
    with QuietRunner(books, None, RULES) as runner, pytest.raises(OutOfTime):
        runner.calibrate(shell_build("echo cost 10", tmp_path))


@pytest.mark.parametrize(
    ("status", "scope", "expected"),
    [("Discharging", "System", True), ("Discharging", "Device", False), ("Charging", "System", False)],
)
def test_only_the_machines_own_battery_counts(tmp_path, status, scope, expected):
    supply = tmp_path / "sys/class/power_supply/one"
    supply.mkdir(parents=True)
    (supply / "status").write_text(f"{status}\n")
    (supply / "scope").write_text(f"{scope}\n")
    assert on_battery(tmp_path) == expected

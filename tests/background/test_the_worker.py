import os
import signal
from pathlib import Path

import pytest

from benchmarks.kills import processes_using, wait_until
from tests.exploring import refusal

HANGS = "exec sleep 600"


def hang_in_a_workload(project):
    project.on(run=HANGS)
    project.make()
    wait_until(lambda: processes_using(project.home, "sleep"), "the workload runs")
    return processes_using(project.home, "sleep")


def test_one_worker_starts_and_keeps_nothing_of_the_build(project):
    project.battery("Discharging")
    project.on()
    reading, writing = os.pipe()
    project.make("-j4", pass_fds=[writing], env=os.environ | {"ONLY_THIS_BUILD": "1"})
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == b""
    project.wait_for_state("on battery")

    [worker] = project.workers()
    assert os.getsid(worker) not in (os.getsid(0), worker)
    assert os.getpriority(os.PRIO_PROCESS, worker) == 19
    assert not Path(f"/proc/{worker}/cwd").resolve().is_relative_to(project.root)
    environment = Path(f"/proc/{worker}/environ").read_text()
    assert "MAKEFLAGS" not in environment and "ONLY_THIS_BUILD" not in environment
    assert project.status()["trials"] == 0

    project.succeed("off")
    project.wait_for_the_worker()


def test_now_takes_over_from_a_paused_worker(project, monkeypatch):
    monkeypatch.setenv("CTCC_CC", "gcc")
    project.battery("Discharging")
    project.on()
    project.make()
    assert "1 builds tried" in project.succeed("now")
    assert project.status()["state"] == "on, with nothing queued"
    project.wait_for_the_worker()


def test_a_login_node_gets_no_worker(project, tmp_path, monkeypatch):
    (tmp_path / "sbatch").touch(mode=0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    project.on()
    project.make()
    assert project.workers() == []
    assert "login node" in project.status()["state"]


def test_a_pulled_change_to_the_commands_needs_a_new_on(project, tmp_path):
    settings, marker = project.root / "ctcc.toml", tmp_path / "ran"
    settings.write_text('build = "make -j"\nrun = "./app"\n')
    assert "make clean" in project.succeed("on", "--idle", 0.05)
    settings.write_text(f'build = "touch {marker}"\nclean = "make clean"\nrun = "./app"\n')
    project.make()
    project.wait_for_the_worker()
    assert project.status()["state"].startswith("suspended")
    assert "have changed" in refusal(project.background("now"))
    assert not marker.exists()
    assert f"touch {marker}" in project.succeed("on")


def test_the_days_time_is_a_limit_even_for_a_build_that_hangs(project):
    project.on("--time", "0.5s", "--build", HANGS)
    project.make()
    wait_until(lambda: project.status()["last_round"], "the round has ended")
    assert "more --time" in project.status()["last_round"]
    assert not processes_using(project.home, "sleep")
    project.make("-B")
    project.wait_for_state("today's time is spent")


def test_the_disk_is_a_limit(project):
    project.on("--disk", "1M", "--build", "head -c 3000000 /dev/urandom >big; sleep 600")
    assert "more --disk" in refusal(project.background("now"))
    assert not list(project.scratch.iterdir())
    assert not processes_using(project.home, "sleep")


def test_after_each_kind_of_kill_no_orphan_or_scratch_stays(project):
    [first] = hang_in_a_workload(project)
    worker, sampler = sorted(project.workers(), key=lambda pid: os.getsid(pid) == pid)

    os.kill(sampler, signal.SIGKILL)
    wait_until(lambda: processes_using(project.home, "sleep") not in ([], [first]), "a new round runs")
    [second] = processes_using(project.home, "sleep")

    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in project.workers():
            os.kill(pid, number)
    project.wait_for_the_worker()
    project.make("-B")
    wait_until(lambda: set(processes_using(project.home, "sleep")) - {second}, "a new worker runs")
    assert second not in processes_using(project.home)
    assert len(list(project.scratch.iterdir())) == 1

    [worker] = [pid for pid in project.workers() if os.getsid(pid) != pid]
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not processes_using(project.home), "everything has ended")
    assert not list(project.scratch.iterdir())


@pytest.mark.parametrize(
    ("words", "remedy"),
    [(["on", "--build", "./build.sh", "--run", "./app"], "--clean"), (["now"], "ctcc background on")],
)
def test_a_bad_request_names_its_remedy(project, words, remedy):
    assert remedy in refusal(project.background(*words))

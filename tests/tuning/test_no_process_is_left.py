import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ctcc.tuning.output_files import OutputFiles
from ctcc.tuning.processes import KEPT_BYTES, Launch, Processes
from tests.tuning.programs import shell

# A grandchild in our group, one in a group of its own, and one in a session of its own.
FAMILY = "for how in env 'timeout 60' setsid; do $how sh -c 'echo $$ >> pids; exec sleep 60' & done; wait"

SEARCH = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.processes import Launch
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Space
from benchmarks.search.uniform import RandomStrategy
from ctcc.tuning.subject import TrialBuild

class Subject:
    def build(self, settings, workshop):
        hang = Launch(("sh", "-c", {FAMILY!r}))
        if settings and sys.argv[1] == "building":
            workshop.processes.run(hang, 60)
        fine = Launch(("sh", "-c", "sleep 0.006; echo 1 > out"), outputs=("out",))
        return TrialBuild(str(settings), 0, (hang if sys.argv[1] == "running" else fine,))

space = Space([Knob("a", ("1", "2"))])
with LocalRunner(Subject(), workers=2) as runner:
    result = search(runner, space, RandomStrategy(space), SearchPlan(2))
print(result.interrupted, result.confirmed, result.speedup)
"""

PAUSING = """
from ctcc.tuning.output_files import OutputFiles
from ctcc.tuning.processes import Launch, Processes

launch = Launch(("sh", "-c", "echo trial > out; echo $$ > pids; exec sleep 600"), outputs=("out",))
files = OutputFiles()
files.clear(launch)
Processes().run(launch, 600, paused_for=40)
"""


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pids(folder):
    return [int(word) for word in (folder / "pids").read_text().split()] if (folder / "pids").exists() else []


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_time_limit_ends_the_whole_family(tmp_path):
    finished = Processes().run(shell(FAMILY, cwd=str(tmp_path)), 0.5)
    assert finished.timed_out
    assert pids(tmp_path)
    wait_until(lambda: all(map(is_gone, pids(tmp_path))))


def test_a_background_child_neither_delays_nor_outlives_the_run():
    finished = Processes().run(shell("sleep 60 & echo $!"), 30)
    assert finished.succeeded
    wait_until(lambda: is_gone(int(finished.stdout)))


@pytest.mark.parametrize(
    ("number", "during", "children"),
    [(signal.SIGINT, "building", 6), (signal.SIGTERM, "running", 3), (signal.SIGHUP, "building", 6)],
)
def test_a_signal_ends_the_search_with_a_result(tmp_path, number, during, children):
    (tmp_path / "out").write_text("precious")
    with subprocess.Popen(
        [sys.executable, "-c", SEARCH, during],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
    ) as searching:
        wait_until(lambda: len(pids(tmp_path)) == children)
        searching.send_signal(number)
        assert searching.communicate(timeout=20)[0] == b"True False 1.0\n"
    wait_until(lambda: all(map(is_gone, pids(tmp_path))))
    assert (tmp_path / "out").read_text() == "precious"


def test_after_a_kill_nothing_stays_stopped_and_the_next_run_restores_files(tmp_path):
    (tmp_path / "out").write_text("precious")
    another = Launch(("true",), cwd=str(tmp_path), outputs=("other",))
    with subprocess.Popen([sys.executable, "-c", PAUSING], cwd=tmp_path) as searching:
        try:
            wait_until(lambda: pids(tmp_path))
            wait_until(lambda: psutil.Process(pids(tmp_path)[0]).status() == psutil.STATUS_STOPPED)
            OutputFiles().clear(another)
            assert (tmp_path / "out").read_text() == "trial\n"
        finally:
            searching.kill()
    wait_until(lambda: is_gone(pids(tmp_path)[0]))
    OutputFiles().clear(another)
    assert [path.read_text() for path in sorted(tmp_path.glob("out*"))] == ["precious", "trial\n"]


def test_endless_output_is_not_kept():
    finished = Processes().run(shell(f"head -c {KEPT_BYTES + 5} /dev/zero; seq 400000 >&2"), 30)
    assert len(finished.stdout) == KEPT_BYTES
    assert finished.stdout_rest
    assert len(finished.stderr) == 1 << 20
    assert finished.error_tail(1) == "400000"


def test_input_is_empty_unless_given(tmp_path):
    (tmp_path / "in").write_text("text")
    assert Processes().run(Launch(("cat",)), 30).stdout == b""
    assert Processes().run(Launch(("cat",), stdin=str(tmp_path / "in")), 30).stdout == b"text"


def test_a_missing_program_is_a_failed_run(tmp_path):
    finished = Processes().run(Launch((str(tmp_path / "absent"),)), 30)
    assert finished.status == 127
    assert "absent" in finished.error_tail()

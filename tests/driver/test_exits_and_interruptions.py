import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ctcc.driver.process import capture
from ctcc.process_tree import run_tree
from tests.sandbox import CTCC, MARK, OVERRUN

pytestmark = pytest.mark.usefixtures("marked")
# With the source's name, since on some CPUs a probe has -c too.
COMPILE = "*' -c a.c '*"


def compiler_that(box, action, when=COMPILE):
    log = f"echo >>'{box.tools}/compiles'"
    return box.script("cc", f'case " $* " in {when}) {log}; {action};; esac\nexec gcc "$@"')


def compiles(box):
    return len((box.tools / "compiles").read_text())


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("action", "status"), [("exit 3", 3), ("kill -KILL $$", -signal.SIGKILL)])
def test_the_compilers_end_is_ctccs(box, level, action, status):
    compiler = compiler_that(box, f"echo out; echo err >&2; {action}")
    assert box.compare([compiler, level, "-c", "a.c"])[:3] == (status, b"out\n", b"err\n")


def test_a_compiler_that_crashes_on_added_flags_gets_the_original_command(box):
    compiler = compiler_that(box, "echo crash >&2; kill -KILL $$", when=f"*{MARK}{COMPILE}")
    assert box.compare([compiler, "-O2", "-c", "a.c"]).status == 0
    assert box.decision == "flags-refused"


def test_an_interrupted_compiler_is_not_retried(box):
    assert box.run([CTCC, compiler_that(box, "kill -TERM $$"), "-c", "a.c"]).status == -signal.SIGTERM
    assert compiles(box) == 1


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGHUP, os.kill)],
    ids=["Ctrl-C", "SIGTERM", "SIGHUP"],
)
@pytest.mark.parametrize(
    "stage",
    ["*-Werror*", "*-fpch-preprocess*", COMPILE, "*/ctcc-*/a.out*"],
    ids=["probe", "preprocessing", "compile", "second compile"],
)
def test_a_signal_ends_everything_and_leaves_nothing(box, stage, number, send):
    box.write({"a.c": OVERRUN})
    scratch = box.root / "tmp"
    scratch.mkdir()
    stall = box.script("stall", f"echo >'{box.tools}/stalled'; exec sleep 100")
    with subprocess.Popen(
        [CTCC, compiler_that(box, f"{stall}; exit 1", when=stage), "-Wall", "-c", "a.c"],
        cwd=box.folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as ctcc:
        wait_until((box.tools / "stalled").exists)
        children = psutil.Process(ctcc.pid).children(recursive=True)
        send(ctcc.pid, number)
        assert ctcc.communicate(timeout=30) == (None, b"")
    assert ctcc.returncode == -number
    assert len(children) == 2
    wait_until(lambda: all(map(is_gone, children)))
    assert compiles(box) == 1
    assert list(scratch.iterdir()) == []


def test_a_signal_while_a_probe_is_being_started_ends_it(monkeypatch):
    real, started = subprocess.Popen, []

    def interrupted(*arguments, **options):
        started.append(real(*arguments, **options))
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_tree(["sleep", "100"], os.environ)
    assert started[0].wait(30) == -signal.SIGTERM


def test_a_thread_of_a_search_can_run_the_compiler():
    with ThreadPoolExecutor(1) as pool:
        captured = pool.submit(capture, "/bin/echo", ["echo", "built"]).result()
    assert (captured.failed, captured.stdout) == (False, b"built\n")

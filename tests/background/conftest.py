import os
import signal
import subprocess

import pytest

from benchmarks.kills import processes_using, wait_until, workers_of
from benchmarks.level_probe import IS_O3
from tests.exploring import BIN, METRIC, ctcc, ctcc_json, output_of

MAKEFILE = """CFLAGS = -O2
app: main.o work.o
\t$(CC) $(CFLAGS) $^ -o $@
clean:
\trm -f app *.o
"""
MAIN = """#include <stdio.h>
int built_at_o3(void);
int main(void) { printf("answer 42\\ncost %d\\n", built_at_o3() ? 50 : 100); }
"""


class Sampled:
    """A make project whose program reports half the cost once work.c is built at -O3."""

    def __init__(self, folder, home):
        self.root, self.system, self.scratch = folder / "project", folder / "system", folder / "tmp"
        self.home = home
        for each in (self.root, self.system, self.scratch):
            each.mkdir()
        for name, text in {"Makefile": MAKEFILE, "main.c": MAIN, "work.c": IS_O3}.items():
            (self.root / name).write_text(text)

    def background(self, *words):
        return ctcc("background", *words, cwd=self.root)

    def succeed(self, *words):
        result = self.background(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def on(self, *options, run="./app"):
        commands = ("--build", "make", "--clean", "make clean", "--run", run)
        return self.succeed("on", *commands, *METRIC, "--budget", 1, "--idle", 0.05, *options)

    def make(self, *words, **options):
        command = ["make", "-s", f"CC={BIN / 'ctcc'}", *words]
        result = subprocess.run(command, cwd=self.root, capture_output=True, text=True, timeout=60, **options)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")

    def cost(self):
        return int(output_of(self.root / "app").split()[-1])

    def status(self):
        return ctcc_json("status", "--json", cwd=self.root)["background"]

    def files(self):
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.iterdir()}

    def workers(self):
        return workers_of(self.home)

    def wait_for_the_worker(self):
        wait_until(lambda: not self.workers(), "the worker has left")

    def wait_for_state(self, words):
        wait_until(lambda: words in self.status()["state"], words)

    def battery(self, status):
        supply = self.system / "sys/class/power_supply/BAT0"
        supply.mkdir(parents=True, exist_ok=True)
        (supply / "status").write_text(f"{status}\n")


@pytest.fixture
def project(tmp_path, tmp_path_factory, ctcc_home, monkeypatch):
    shared = tmp_path_factory.getbasetemp() / "shared-cache"
    shared.mkdir(exist_ok=True)
    (ctcc_home / "cache").mkdir()
    (ctcc_home / "cache" / "entries").symlink_to(shared)
    project = Sampled(tmp_path, ctcc_home)
    monkeypatch.setenv("CTCC_SYSTEM_ROOT", str(project.system))
    monkeypatch.setenv("TMPDIR", str(project.scratch))
    yield project
    for pid in set(processes_using(ctcc_home)) - {os.getpid()}:
        os.kill(pid, signal.SIGKILL)

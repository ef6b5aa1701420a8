"""A folder in which the installed ctcc and the plain compiler can be run side by side."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from ctcc.driver import journal
from ctcc.driver.classify import parse
from ctcc.driver.command import resolve
from ctcc.driver.job import Job
from ctcc.driver.planner import Planner
from ctcc.driver.winners import Winner, write_winner

BIN = Path(sys.executable).parent
CTCC = str(BIN / "ctcc")
NEWEST_GCC = os.environ.get("NEWEST_GCC", "gcc-16")
# A command with a level and no nest gets no flag, unless it is run with MARKED or under `marked`.
# With RECORD, gcc writes its flags into the object; MARK is then one that only ctcc adds.
MARKED = {"CTCC_MATH": "fast"}
RECORD, MARK = "-frecord-gcc-switches", "-fassociative-math"
SUM = "int sum(int *v, int n) { int s = 0; for (int i = 0; i < n; i++) s += v[i]; return s; }\n"
MAIN = """#include <stdio.h>
int main(void) { unsigned s = 0; for (unsigned i = 0; i < 999; i++) s = s * 31 + i; printf("%u\\n", s); }
"""
# gcc sees the overrun only when it optimises.
OVERRUN = "int v[4]; int f(void) { int i = 4; return v[i]; }\n"


def _has_avx2():
    return platform.machine() == "x86_64" and " avx2 " in Path("/proc/cpuinfo").read_text()


needs_avx2 = pytest.mark.skipif(not _has_avx2(), reason="needs an x86-64 CPU with AVX2")


class Outcome(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes
    files: list[str]


def words(command):
    return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]


def is_tuned(path):
    return MARK.encode() in Path(path).read_bytes()


def job_in(folder, command):
    """With its sources read."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        resolved = resolve("ctcc", words(command))
        planner = Planner(resolved, parse(resolved))
        patch.setattr(Job, "edits", lambda *_: None)  # The plan is not wanted.
        planner.plan()
        assert planner.job.units
    return planner.job


class Sandbox:
    """Commands run in `folder`. `tools` is for what is not part of the project."""

    def __init__(self, root, home):
        self.root, self.home = root, home
        self.folder, self.tools = root / "work", root / "tools"
        self.tools.mkdir()
        self.write({"a.c": SUM, "main.c": MAIN})

    def __truediv__(self, name):
        return self.folder / name

    def write(self, files):
        for name, text in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_text(text)

    def settle(self):
        """ctcc caches nothing about a file that changed within the last clock tick."""
        time.sleep(0.03)

    def script(self, name, body):
        path = self.tools / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    def spy(self, compiler="gcc"):
        """A compiler that logs its calls for `calls`."""
        log = f"{{ printf '%s\\0' \"$@\"; echo; }} >>'{self.tools}/calls'"
        return self.script(f"spy/{compiler}", f'{log}\nexec {shutil.which(compiler)} "$@"')

    def calls(self, containing):
        lines = (self.tools / "calls").read_text().splitlines()
        return [call for line in lines if containing in (call := line.split("\0")[:-1])]

    def compiles(self):
        """Without ctcc's probes, which read standard input, and on some CPUs run the assembler too."""
        return [call for call in self.calls("-c") if call[-1] != "-"]

    def run(self, command, env=None, **options):
        """`env` adds to the environment, or with None for a value, takes from it."""
        environment = {name: value for name, value in (os.environ | (env or {})).items() if value is not None}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(words(command), env=environment, timeout=120, **options)
        files = sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))
        return Outcome(result.returncode, result.stdout, result.stderr, files)

    def check(self, command, env=None, **options):
        outcome = self.run(command, env, **options)
        assert outcome.status == 0, (outcome.stdout + outcome.stderr).decode(errors="replace")
        return outcome

    def compare(self, command, env=None, through=None, **options):
        """Run `command` plain, then from the same files with ctcc before it, or as `through`."""
        before = self.root / "before"
        shutil.copytree(self.folder, before, symlinks=True)
        plain = self.run(command, env, **options)
        shutil.rmtree(self.root / "plain", ignore_errors=True)
        self.folder.rename(self.root / "plain")
        before.rename(self.folder)
        self.settle()
        assert self.run(words(through or [CTCC, *words(command)]), env, **options) == plain
        return plain

    def plain(self, name):
        """A file as the plain half of the last comparison left it."""
        return self.root / "plain" / name

    def decisions(self):
        """By source, how each compile went: where its flags came from, or why it passed through."""
        return [(os.path.basename(path), reason or source) for source, reason, path in journal.entries()]

    @property
    def decision(self):
        return self.decisions()[-1][1]

    def added(self, command, env=None):
        """The words that ctcc really adds to a command that starts with a compiler's name."""
        compiler, *arguments = words(command)
        self.check([CTCC, self.spy(compiler), *arguments], env)
        ran = [call for call in self.calls(arguments[-1]) if "-E" not in call]
        (self.tools / "calls").unlink()
        added = list(ran[0])
        for word in arguments:
            added.remove(word)
        assert self.decision != "flags-refused"
        return added

    def crown(self, command, settings):
        """As if a search had confirmed these for each source of the command. Gives the winners' paths."""
        job = job_in(self.folder, command)
        paths = [job.unit_winner_path(unit) for unit in job.units]
        for path in paths:
            write_winner(path, Winner(settings, 1.5, (1.4, 1.6)))
        return paths

    def own_cache(self):
        """Leave the cache that tests share, which spares each of them the probing of the compilers."""
        (self.home / "cache" / "entries").unlink()
        return self.home / "cache" / "entries"


@pytest.fixture
def box(tmp_path, tmp_path_factory, ctcc_home, monkeypatch):
    shared = tmp_path_factory.getbasetemp() / "shared-cache"
    shared.mkdir(exist_ok=True)
    (ctcc_home / "cache").mkdir()
    (ctcc_home / "cache" / "entries").symlink_to(shared)
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    for variable in ("GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL"):
        monkeypatch.delenv(variable, raising=False)
    return Sandbox(tmp_path, ctcc_home)


@pytest.fixture
def marked(ctcc_home, monkeypatch):
    """Every compile that ctcc does not pass through gets MARK."""
    for name, value in MARKED.items():
        monkeypatch.setenv(name, value)

"""Kills `ctcc tune`, `ctcc data import` and the background worker at random moments, and checks what is left.

After each kill: no recorded measurement is lost; the store, the lock and the tree are intact; the next run
works. The exit status is 1 if any of that fails.
"""

import argparse
import contextlib
import gzip
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ctcc.driver.lock_file import PROFILES_FOLDER, profile_name, read_checked
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE, shipped_folder

CTCC = str(Path(sys.executable).with_name("ctcc"))
COMMANDS = ("--build", "make", "--clean", "make clean", "--run", "./app", "--metric", r"cost (\d+)")
MAKEFILE = "app: main.c\n\t$(CC) -O2 main.c -o app\nclean:\n\trm -f app\n"
# The cost shows whether the build was optimised for a wider target, so no verdict rests on a clock.
PROGRAM = """#include <stdio.h>
int main(void) {
#if defined(__SSE4_2__) || defined(__ARM_FEATURE_CRC32)
    puts("cost 50");
#else
    puts("cost 100");
#endif
    printf("version %d\\n", VERSION);
}
"""
PATIENCE_SECONDS = 120


class Damage(Exception):
    pass


def require(holds: object, damage: str) -> None:
    if not holds:
        raise Damage(damage)


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        require(time.monotonic() < deadline, f"gave up waiting until {what}")
        time.sleep(0.05)


def processes_using(home: Path, running: str = "") -> list[int]:
    """Those started with this CTCC_HOME, and with `running` in their command."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_ours = f"CTCC_HOME={home}".encode() in (folder / "environ").read_bytes().split(b"\0")
            if is_ours and running.encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


def workers_of(home: Path) -> list[int]:
    """The worker, and the sampler that it forks."""
    return processes_using(home, "ctcc.tuners.background.worker")


class Victim:
    """One kind of run, with its own project and state. Every run has new work to do."""

    name = ""

    def __init__(self, folder: Path, seed: int) -> None:
        self.random = random.Random(f"{self.name} {seed}")
        self.home, self.project, self.scratch = folder / "home", folder / "project", folder / "tmp"
        for each in (self.home, self.project, self.scratch):
            each.mkdir(parents=True)
        (self.project / "Makefile").write_text(MAKEFILE)
        self.environment = {"PATH": os.environ["PATH"], "CTCC_HOME": str(self.home), "CTCC_CC": "gcc"}
        self.environment |= {
            "CTCC_TARGET": "native",
            "CTCC_SYSTEM_ROOT": str(folder),
            "TMPDIR": str(self.scratch),
        }
        self.version = 0

    def start(self) -> None:
        """Begin a run."""
        raise NotImplementedError

    def finish(self) -> None:
        """Wait for the run, which has to succeed."""
        require(self.process.wait(PATIENCE_SECONDS) == 0, f"the next run failed: {self.log.read_text()}")

    def kill(self) -> bool:
        """False if the run had already ended."""
        self.process.kill()
        return self.process.wait() == -signal.SIGKILL

    def announced(self) -> int:
        """Trials that this run has reported as finished."""
        return len(re.findall(r"(?m)^ +\d+/\d+  ", self.log.read_text()))

    def make_new_work(self) -> None:
        self.version += 1
        (self.project / "main.c").write_text(PROGRAM.replace("VERSION", str(self.version)))

    def launch(self, *command: str) -> None:
        self.log = self.home.with_name("log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=self.project, env=self.environment, stdout=log, stderr=log
            )

    def warm_up(self) -> None:
        """The first run also probes the compiler, so the second gives the usual length."""
        for _ in range(2):
            self.make_new_work()
            self.start()
            started = time.monotonic()
            self.finish()
        self.seconds = time.monotonic() - started

    def suffer(self) -> bool:
        """One kill and its checks. False if the run ended first."""
        self.make_new_work()
        earlier = self.record_ids()
        self.start()
        tree, moment = self.tree(), self.random.uniform(0, self.seconds)
        # Reading the store waits for a commit, so the kill comes a random time after it.
        time.sleep(max(0.0, moment - 0.1))
        recorded = self.record_ids()
        time.sleep(self.random.uniform(0, min(moment, 0.1)))
        if not self.kill():
            self.seconds *= 0.9
            return False
        announced, kept = self.announced(), self.record_ids()
        require(earlier <= recorded <= kept, "a stored measurement is gone")
        require(len(kept - earlier) >= announced, "a trial was reported and not stored")
        require(self.query("PRAGMA integrity_check") in ([], ["ok"]), "the store fails its integrity check")
        self.check_locks()
        require(self.tree() == tree, "the project's tree has changed")
        self.start()
        self.finish()
        require(kept <= self.record_ids(), "the next run lost a measurement")
        return True

    def query(self, statement: str) -> list[str]:
        if not (store := self.home / "store.sqlite").exists():
            return []
        with contextlib.closing(sqlite3.connect(store, timeout=PATIENCE_SECONDS)) as database:
            return [row[0] for row in database.execute(statement)]

    def record_ids(self) -> set[str]:
        return set(self.query("SELECT id FROM records"))

    def tree(self) -> dict[Path, tuple[bytes, int]]:
        files = (path for path in self.project.rglob("*") if path.is_file())
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in files
            if path.relative_to(self.project).parts[0] not in (LOCK_FILE, PROFILES_FOLDER)
        }

    def locks(self) -> list[Path]:
        return []

    def check_locks(self) -> None:
        for path in self.locks():
            for family, build in read_checked(str(path))["builds"].items():
                top = path.parent / PROFILES_FOLDER / build["profile"]
                files = (each for each in top.rglob("*") if each.suffix in (".gcda", ".profdata"))
                profile = {str(each.relative_to(top)): each.read_bytes() for each in files}
                require(build["profile"] in ("", profile_name(family, profile)), f"{top} is not whole")


class Tune(Victim):
    name = "tune"

    def start(self) -> None:
        self.launch(CTCC, "tune", *COMMANDS, "--budget", "1")

    def locks(self) -> list[Path]:
        return [self.project / LOCK_FILE]


class Import(Victim):
    name = "import"

    def make_new_work(self) -> None:
        """The shipped measurements, with dates that make them new to this scratch store."""
        self.version += 1
        with gzip.open(Path(shipped_folder("models"), "measurements.jsonl.gz"), "rt") as file:
            lines = file.readlines()
        dates = range(1500 * self.version, 1500 * (self.version + 1))
        records = (
            re.sub(r'"measured_at":\d+', f'"measured_at":{date}', lines[date % len(lines)]) for date in dates
        )
        (self.project / "shared.jsonl").write_text("".join(records))

    def start(self) -> None:
        self.launch(CTCC, "data", "import", "shared.jsonl")

    def finish(self) -> None:
        super().finish()
        require(len(self.record_ids()) == 1500 * self.version, "the import left records out")


class Worker(Victim):
    """A kill hits the worker, its sampler, or both."""

    name = "worker"

    def warm_up(self) -> None:
        self.launch(CTCC, "background", "on", *COMMANDS, "--budget", "1", "--idle", "0.01")
        super().finish()
        super().warm_up()

    def start(self) -> None:
        self.trials_before = self.findings().get("trials", 0)
        self.launch("make", "-B", f"CC={CTCC}")
        super().finish()

    def finish(self) -> None:
        wait_until(lambda: not processes_using(self.home), "the worker has left nothing running")
        require(not list(self.home.glob("background/hosts/*/queue/*")), "the worker left work in the queue")
        require(not list(self.scratch.iterdir()), "scratch files are left")
        outcome = self.findings().get("outcome", "failed")
        require(not str(outcome).startswith("failed"), f"the next round {outcome}")

    def kill(self) -> bool:
        if not (running := sorted(workers_of(self.home))[:2]):
            return False
        victims = self.random.choice([running[:1], running[-1:], running])
        for pid in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        # A worker that has lost only its sampler starts another.
        gone = set(running if running[0] in victims else victims)
        wait_until(lambda: gone.isdisjoint(workers_of(self.home)), "the sampler has followed its worker")
        return True

    def announced(self) -> int:
        return self.findings().get("trials", 0) - self.trials_before

    def findings(self) -> dict[str, int]:
        paths = list(self.home.glob("background/projects/*/findings.json"))
        return dict(json.loads(paths[0].read_text())) if paths else {}

    def locks(self) -> list[Path]:
        return list(self.home.glob(f"background/projects/*/*/{LOCK_FILE}"))


VICTIMS = (Worker, Tune, Import)


def kill_repeatedly(victim: Victim, kills: int) -> list[str]:
    """What went wrong."""
    problems, done = [], 0
    victim.warm_up()
    while done < kills:
        try:
            done += victim.suffer()
        except (Damage, CtccError, sqlite3.Error) as error:
            done += 1
            problems.append(f"{victim.name}, kill {done}: {error}")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    started = time.monotonic()
    shares = [len(range(index, options.kills, len(VICTIMS))) for index in range(len(VICTIMS))]
    with (
        tempfile.TemporaryDirectory(prefix="ctcc-kills-") as scratch,
        ThreadPoolExecutor(len(VICTIMS)) as pool,
    ):
        victims = [kind(Path(scratch, kind.name), options.seed) for kind in VICTIMS]
        results = list(pool.map(kill_repeatedly, victims, shares))
    for victim, kills, problems in zip(victims, shares, results, strict=True):
        print(f"{victim.name:<8}{kills:>4} kills{len(problems):>4} with damage", *problems, sep="\n")
    print(f"{time.monotonic() - started:.0f} s")
    sys.exit(any(results))


if __name__ == "__main__":
    main()

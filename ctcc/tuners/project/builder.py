"""Runs the user's build in a fresh copy of the project, under a lock, and says what it compiled."""

import contextlib
import itertools
import marshal
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctcc.driver.lock import Lock, LockedBuild
from ctcc.driver.lock_file import Profile, write_lock
from ctcc.driver.lock_trial import COUNTS, FACTS, LOG, OBJECTS, Purpose
from ctcc.driver.plan import PURPOSE_VARIABLE, TRIAL_VARIABLE
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE
from ctcc.tuners.project.request import Project
from ctcc.tuners.project.shims import find_name_test, named_compilers, through_ctcc
from ctcc.tuners.project.tree import Trees
from ctcc.tuning.processes import Launch, Processes
from ctcc.tuning.subject import BuildFailed

_FIRST_BUILD_SECONDS = 6 * 3600.0
_ORIGINAL = "original"
_LINES_SHOWN = 12


@dataclass(frozen=True)
class Compile:
    """One command of a build. `facts` are the lock planner's, or None if the command passed through."""

    folder: str
    compiler: str
    named: bool
    arguments: list[str]
    sources: list[str]
    facts: dict[str, Any] | None


@dataclass(frozen=True)
class Link:
    compiler: str
    output: str


@dataclass(frozen=True)
class BuiltTree:
    tree: str
    compiles: list[Compile]
    links: list[Link]
    files: list[Path]  # that the build wrote, as they lie while the tree is in place


class TreeBuilder:
    def __init__(self, project: Project, scratch: Path, moved: Callable[[str], str] = str) -> None:
        self._project, self._trial = project, scratch / "trial"
        self.trees = Trees(project.root, scratch, moved)
        self.counts = self._trial / COUNTS
        self._numbers = itertools.count()
        self._configured: set[str] = set()
        self._seconds = _FIRST_BUILD_SECONDS
        for name in (FACTS, OBJECTS, "tmp"):
            (self._trial / name).mkdir(parents=True)
        self.trees.copy_project(_ORIGINAL)
        # libtool may link a program again at its first run, with ctcc as its compiler.
        self.run_environment = {**os.environ, **named_compilers(), "PWD": str(self.trees.place)}
        # Or a workload could find the project's own program or library, and not the candidate's.
        for name in os.environ.keys() & {"PATH", "LD_LIBRARY_PATH"}:
            self.run_environment[name] = self.trees.relocated(os.environ[name])
        self.name_test = find_name_test(self.trees.path(_ORIGINAL))
        self._environment = self.run_environment | through_ctcc(by_name=bool(self.name_test))
        self._environment |= {
            "TMPDIR": str(self._trial / "tmp"),
            "CTCC_LOCK": str(self.trees.place / LOCK_FILE),
            TRIAL_VARIABLE: str(self._trial),
            # In front of ctcc, it would answer with another trial's objects.
            "CCACHE_DISABLE": "1",
        }
        self._environment.pop("CTCC_DISABLE", None)

    def build(
        self, lock: Lock, profiles: dict[str, Profile], purpose: str, processes: Processes
    ) -> BuiltTree:
        """Leaves the new tree in place. Raises BuildFailed."""
        if lock.compiler not in self._configured:
            self._configure(lock, processes)
        name = str(next(self._numbers))
        self.trees.copy(lock.compiler, name)
        write_lock(self.trees.place, lock, profiles)
        try:
            seconds = self._run("the build", self.shell(self._project.build), purpose, processes)
        except BuildFailed:
            self.trees.discard(name)
            raise
        if self._seconds == _FIRST_BUILD_SECONDS:
            self._seconds = 120 + 30 * seconds
        entries = [marshal.loads(path.read_bytes()) for path in (self._trial / LOG).iterdir()]
        links = [Link(**entry) for entry in entries if "output" in entry]
        compiles = [Compile(**entry) for entry in entries if "output" not in entry]
        compiles.sort(key=lambda each: (each.sources, each.folder, each.arguments))
        return BuiltTree(name, compiles, links, self.trees.built_since(lock.compiler))

    def training_environment(self, purpose: str) -> dict[str, str]:
        """A link that a workload makes needs the counters' library too."""
        of_the_trial = {name: self._environment[name] for name in ("CTCC_LOCK", TRIAL_VARIABLE)}
        return self.run_environment | of_the_trial | {PURPOSE_VARIABLE: purpose}

    def aim_at_this_cpu(self) -> None:
        self._environment["CTCC_TARGET"] = "native"

    def shell(self, command: str) -> tuple[str, ...]:
        return "/bin/sh", "-c", self.trees.relocated(command)

    def _configure(self, lock: Lock, processes: Processes) -> None:
        """Once for each compiler, since a build system chooses its flags for the one that it finds."""
        project, trees = self._project, self.trees
        trees.copy(_ORIGINAL, lock.compiler)
        plain = LockedBuild(lock.builds[lock.family].compiler_version, {})
        write_lock(trees.place, Lock(lock.family, {lock.family: plain}, lock.cpu, lock.instructions), {})
        try:
            for command, where in self._configuring():
                self._run("configuring", command, Purpose.MEASURE, processes, where)
        except BuildFailed as failure:
            trees.discard(lock.compiler)
            raise BuildFailed(*failure.args, ("compiler",)) from failure
        if project.clean:
            with contextlib.suppress(BuildFailed):  # Many fail when there is nothing to remove.
                self._run("cleaning", self.shell(project.clean), Purpose.MEASURE, processes)
        trees.make_sources_new()
        self._configured.add(lock.compiler)

    def _configuring(self) -> list[tuple[tuple[str, ...], str]]:
        """Commands, each with its folder."""
        project = self._project
        if project.configure:
            return [(self.shell(project.configure), ".")]
        folders = [
            each for each in self.trees.build_folders if not re.search(each.configured_by, project.build)
        ]
        named = [
            each
            for each in folders
            if re.search(rf"(?<![\w-]){re.escape(each.path)}(?![\w-])", project.build)
        ]
        return [
            (tuple(map(self.trees.relocated, each.command)), each.where)
            for each in folders
            if each in named or each.path == "." or not named
        ]

    def _run(
        self, what: str, argv: tuple[str, ...], purpose: str, processes: Processes, where: str = "."
    ) -> float:
        shutil.rmtree(self._trial / LOG, ignore_errors=True)
        (self._trial / LOG).mkdir()
        if not self.trees.place.is_dir():
            raise CtccError("A command removed the project's folder. Give commands that work inside it.")
        environment = self._environment | {PURPOSE_VARIABLE: purpose}
        done = processes.run(Launch(argv, str(self.trees.place / where), environment), self._seconds)
        if not done.succeeded:
            raise BuildFailed(f"{what} {done.ending}", done.build_errors(_LINES_SHOWN))
        return done.seconds

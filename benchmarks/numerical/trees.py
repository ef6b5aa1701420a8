"""One program's built trees, each kept until what it was built from changes."""

import shutil
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from benchmarks.numerical.inputs import Use, inputs_for
from benchmarks.numerical.programs import PROGRAMS
from benchmarks.real_programs.debian import install_missing, source_tree, upstream_tree
from benchmarks.real_programs.recipes import BASE_PACKAGES
from benchmarks.real_programs.timing import run
from benchmarks.real_programs.workspace import CTCC_FOR, digest_of, environment
from ctcc import cache
from ctcc.atomic import write_atomically

T = TypeVar("T")

FAMILIES = ("gcc", "clang")
_DRIVERS = Path(__file__).with_name("drivers")


@dataclass(frozen=True)
class Compilers:
    cc: str
    cxx: str
    fc: str = "gfortran"
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def variables(self) -> dict[str, str]:
        return {"CC": self.cc, "CXX": self.cxx, "FC": self.fc, **self.settings}


def plain(family: str) -> Compilers:
    if family == "gcc":
        return Compilers("gcc", "g++")
    for suffix in ("", *(f"-{version}" for version in range(30, 13, -1))):
        if shutil.which(f"clang{suffix}"):
            return Compilers(f"clang{suffix}", f"clang++{suffix}")
    raise SystemExit("This benchmark needs clang.")


def ctcc_over(family: str) -> Compilers:
    real = plain(family)
    named = {} if family == "gcc" else {"CTCC_CC": real.cc, "CTCC_CXX": real.cxx}
    return Compilers(CTCC_FOR["gcc"], CTCC_FOR["g++"], f"{CTCC_FOR['gcc']} {real.fc}", named)


class Trees:
    def __init__(self, name: str, work: Path, version: str) -> None:
        """What ctcc has built or measured is kept for as long as `version` is the same."""
        self.name, self.program, self.work, self.version = name, PROGRAMS[name], work, version
        self.folder = work / "numerical" / name
        drivers = digest_of(_DRIVERS / "workload.h", *_DRIVERS.glob(f"{name}.*"))
        self._recipe = (self.program.prepare, self.program.configure, self.program.build, drivers)

    def step(self, label: str, basis: object, kind: type[T], action: Callable[[], T]) -> T:
        """What `action` gave last time, unless the recipe or `basis` has changed since."""
        key = cache.digest(repr((self._recipe, basis)))
        path = self._record(label)
        if path.exists() and (saved := msgspec.json.decode(path.read_bytes()))["key"] == key:
            return msgspec.convert(saved["result"], kind)
        self.forget(label)
        path.parent.mkdir(parents=True, exist_ok=True)
        started = time.perf_counter()
        result = action()
        print(f"{self.name}, {label}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
        write_atomically(path, msgspec.json.encode({"key": key, "result": result}))
        return result

    def forget(self, label: str) -> None:
        self._record(label).unlink(missing_ok=True)

    def place(self, label: str) -> Path:
        """All have names of one length, which would otherwise shift the stack from build to build."""
        return self.folder / cache.digest(label)[:8] / "tree"

    def source(self) -> Path:
        self.step("source", None, type(None), self._prepare)
        return self.place("source")

    def fresh(self, label: str, origin: Path) -> Path:
        """A copy of `origin`, with an empty ctcc home beside it."""
        shutil.rmtree(self.place(label).parent, ignore_errors=True)
        tree = Path(shutil.copytree(origin, self.place(label), symlinks=True))
        tree.with_name("made").touch()
        return tree

    def built(self, label: str, compilers: Compilers, basis: object = None) -> Path:
        source = self.source()
        self.step(
            label, (compilers, basis), type(None), lambda: self.build(self.fresh(label, source), compilers)
        )
        return self.place(label)

    def build(self, tree: Path, compilers: Compilers) -> None:
        for script in (self.program.configure, self.program.build):
            self.shell(script, tree, compilers.variables)

    def shell(self, script: str, tree: Path, variables: Mapping[str, str]) -> None:
        run(["/bin/sh", "-ec", script], tree, self.environment(tree, Use.TUNING) | dict(variables))

    def environment(self, tree: Path, use: Use) -> dict[str, str]:
        inherited = environment(tree.with_name("home"))
        kept = {name: value for name, value in inherited.items() if name not in ("CC", "CXX", "FC", "FFLAGS")}
        return kept | {"INPUTS": str(inputs_for(use, self.work))}

    def workload(self, use: Use) -> tuple[str, ...]:
        return "/bin/sh", "-c", self.program.workload(use)

    def workload_basis(self, use: Use) -> object:
        return self.program.workload(use), str(inputs_for(use, self.work))

    def script(self, name: str, lines: str) -> str:
        """A shell script that stands in for a compiler."""
        path = self.folder / "wrappers" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, f"#!/bin/sh\n{lines}\n".encode(), mode=0o777)
        return str(path)

    def _record(self, label: str) -> Path:
        return self.folder / "steps" / f"{label}.json"

    def _prepare(self) -> None:
        install_missing((*BASE_PACKAGES, *self.program.packages))
        fetch = source_tree if self.program.has_debian_patches else upstream_tree
        tree = self.fresh("source", fetch(self.name, self.work))
        if drivers := list(_DRIVERS.glob(f"{self.name}.*")):
            (tree / "driver").mkdir()
            for path in (*drivers, _DRIVERS / "workload.h"):
                shutil.copy(path, tree / "driver")
        self.shell(self.program.prepare, tree, {})


def authors_build(trees: Trees, family: str) -> Path:
    return trees.built(family, plain(family))


def control_build(trees: Trees, family: str) -> Path:
    """A copy of the authors' build. Timed against that, it shows the noise."""
    label, original = f"copy of {family}", authors_build(trees, family)
    trees.step(label, made_at(original), str, lambda: str(trees.fresh(label, original)))
    return trees.place(label)


def made_at(tree: Path) -> int:
    return tree.with_name("made").stat().st_mtime_ns


def plain_ctcc_build(trees: Trees, family: str) -> Path:
    return trees.built(f"ctcc over {family}", ctcc_over(family), trees.version)

"""Whole builds of real programs with two jobs: by the compiler alone, and through ctcc cold and warm.

A round is a plain build, a cold one with an empty CTCC_HOME, a warm one after cleaning, and a plain one.
"""

import math
import shutil
import statistics
import sys
from pathlib import Path

import msgspec

from benchmarks.numerical.programs import PROGRAMS
from benchmarks.numerical.trees import Trees, plain
from benchmarks.real_programs.debian import install_missing, source_tree
from benchmarks.real_programs.recipes import BASE_PACKAGES, RECIPES
from benchmarks.real_programs.timing import run, seconds_of
from benchmarks.real_programs.workspace import CTCC_FOR, environment, print_table, product_digest
from ctcc.atomic import write_atomically

GROUPS = {
    "systems": tuple(RECIPES),
    "numerical": tuple(name for name, program in PROGRAMS.items() if not program.is_fortran),
}
NAMES = tuple(name for names in GROUPS.values() for name in names)
_NORMAL_QUANTILE = 1.96


class Round(msgspec.Struct):
    """Seconds."""

    before: float
    cold: float
    warm: float
    after: float

    def ratios(self) -> tuple[float, float, float]:
        own = math.sqrt(self.before * self.after)
        return self.cold / own, self.warm / own, self.after / self.before


class Tree:
    """Configured with links for compilers, which lead to the real ones or to ctcc."""

    def __init__(self, name: str, family: str, work: Path) -> None:
        self._folder, compilers = work / "cost" / "trees" / family / name, plain(family)
        self._links = [self._folder / "bin" / each for each in (compilers.cc, compilers.cxx)]
        self._root, self._recipe = self._folder / "tree", RECIPES.get(name) or PROGRAMS[name]
        self._variables = environment(self._folder / "home") | {"PYTHON": sys.executable}
        self._variables |= dict(zip(("CC", "CXX"), map(str, self._links), strict=True))
        listing = self._folder / "configured.json"
        if not listing.exists():
            install_missing((*BASE_PACKAGES, *self._recipe.packages))
            shutil.rmtree(self._folder, ignore_errors=True)
            origin = source_tree(name, work) if name in RECIPES else Trees(name, work, "").source()
            shutil.copytree(origin, self._root, symlinks=True)
            self._link(through_ctcc=False)
            run(["bash", "-ec", self._recipe.configure], self._root, self._variables)
            write_atomically(listing, msgspec.json.encode(list(map(str, self._root.rglob("*")))))
        self._configured = set(map(Path, msgspec.json.decode(listing.read_bytes())))

    def round(self) -> Round:
        shutil.rmtree(self._folder / "home", ignore_errors=True)
        return Round(*map(self._build, (False, True, True, False)))

    def _build(self, through_ctcc: bool) -> float:
        for path in sorted(set(self._root.rglob("*")) - self._configured, reverse=True):
            path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()
        self._link(through_ctcc)
        return seconds_of(["bash", "-ec", self._recipe.build], self._root, self._variables)

    def _link(self, through_ctcc: bool) -> None:
        for link in self._links:
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(CTCC_FOR["gcc"] if through_ctcc else shutil.which(link.name) or link.name)


def print_builds(names: list[str], family: str, count: int, work: Path) -> None:
    rows = []
    for group, members in GROUPS.items():
        timed = {name: _rounds(name, family, count, work) for name in members if name in names}
        rows += [_row(name, rounds) for name, rounds in timed.items() if rounds]
        if len(every := [each for rounds in timed.values() for each in rounds]) > 1:
            rows.append(_row(f"**{sum(map(bool, timed.values()))} {group} programs**", every, True))
    print(f"Whole builds with {family}, over the compiler's own time:\n")
    print_table(("Program", "Plain, s", "Cold", "Warm", "Control"), rows)


def _rounds(name: str, family: str, count: int, work: Path) -> list[Round]:
    """Those that are saved for this very ctcc count."""
    path = work / "cost" / product_digest() / f"{name}-{family}.json"
    rounds = msgspec.json.decode(path.read_bytes(), type=list[Round]) if path.exists() else []
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        tree = Tree(name, family, work)
        while len(rounds) < count:
            rounds.append(tree.round())
            write_atomically(path, msgspec.json.encode(rounds))
            print(name, family, rounds[-1], file=sys.stderr)
    except SystemExit as failure:
        print(f"{name} is left out. {str(failure)[-500:]}", file=sys.stderr)
    return rounds[:count]


def _row(label: str, rounds: list[Round], with_interval: bool = False) -> list[str]:
    """The interval comes from the scatter of the controls, so it is for these very programs."""
    columns = list(zip(*(each.ratios() for each in rounds), strict=True))
    error = math.sqrt(statistics.fmean(math.log(each) ** 2 for each in columns[-1]) / len(rounds))
    spread = math.exp(_NORMAL_QUANTILE * error)
    cells = [
        f"{mean:.2f}" + f" ({mean / spread:.2f}–{mean * spread:.2f})" * with_interval
        for mean in map(statistics.geometric_mean, columns)
    ]
    return [label, f"{statistics.fmean(each.before for each in rounds):.1f}", *cells]

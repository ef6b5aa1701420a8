"""What the benchmarks on real programs share: their working folder, options and environment."""

import argparse
import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.real_programs.recipes import RECIPES
from ctcc.locations import cache_folder

CHECKOUT = Path(__file__).resolve().parents[2]
CTCC_FOR = {
    "gcc": str(Path(sys.executable).with_name("ctcc")),
    "g++": str(Path(sys.executable).with_name("ctcc++")),
}

_BUILD_VARIABLES = ("CI", "SOURCE_DATE_EPOCH", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "MAKEFLAGS")


def argument_parser(
    description: str | None,
    programs: Sequence[str] = tuple(RECIPES),
    parents: Sequence[argparse.ArgumentParser] = (),
) -> argparse.ArgumentParser:
    def known_program(name: str) -> str:
        if name not in programs:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(programs)}")
        return name

    parser = argparse.ArgumentParser(
        description=description, parents=parents, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "programs", nargs="*", type=known_program, default=list(programs), help="default: all"
    )
    parser.add_argument(
        "--work",
        type=lambda text: Path(text).resolve(),
        default=f"{cache_folder()}-real-programs",
        help="folder for sources, builds and results (default: %(default)s)",
    )
    return parser


def build_folder(work: Path, program: str, side: str) -> Path:
    return work / "builds" / program / side


def environment(ctcc_home: Path) -> dict[str, str]:
    """The caller's, less whatever would change the flags of a build or the choices of ctcc."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _BUILD_VARIABLES and not name.startswith(("CTCC_", "CCACHE_"))
    }
    return kept | {"CTCC_HOME": str(ctcc_home), "LC_ALL": "C"}


def digest_of(*paths: Path) -> str:
    """Of these files and folders, to tell whether a saved result is still theirs."""
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.name.encode() + b"\0" + file.read_bytes())
    return digest.hexdigest()[:12]


def product_digest() -> str:
    """Of all in this checkout that decides what a compile does."""
    return digest_of(*(CHECKOUT / name for name in ("ctcc", "features", "launcher", "models")))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)

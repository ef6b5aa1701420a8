"""The catalogue of bundled benchmark programs; kernels/README.md gives their conventions."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from ctcc.errors import CtccError
from ctcc.locations import shipped_folder

Language = Literal["c", "c++"]
Precision = Literal["float", "double"]
Variant = Literal["serial", "openmp", "tasks", "cuda"]

LANGUAGES: dict[str, Language] = {".c": "c", ".cpp": "c++"}
VARIANTS: tuple[Variant, ...] = get_args(Variant)
THREADED: tuple[Variant, ...] = ("openmp", "tasks")
# Programs for several processes, which follow other conventions.
_MPI_GROUP = "mpi"
# Programs for the loop rewriter and its model alone.
_LOOPS_GROUP = "loops"


@dataclass(frozen=True)
class Kernel:
    name: str
    group: str
    path: Path
    language: Language
    description: str
    held_out: bool

    def source(self, variant: Variant) -> Path:
        if variant == "serial":
            return self.path
        return self.path.parent / variant / (f"{self.name}.cu" if variant == "cuda" else self.path.name)

    @property
    def variants(self) -> list[Variant]:
        return [variant for variant in VARIANTS if self.source(variant).is_file()]

    def require(self, variant: Variant) -> None:
        if variant not in self.variants:
            raise CtccError(
                f"{self.name} has no {variant} variant. `ctcc kernels list` shows the kernels that have."
            )

    def places_memory(self, variant: Variant) -> bool:
        """Whether its threads can fill their own intervals, or leave that to one of them."""
        header = self.path.parent / "shared" / f"{self.name}.h"
        return variant in THREADED and header.is_file() and "place_memory(" in header.read_text()

    def compile_arguments(self, precision: Precision, variant: Variant = "serial") -> list[str]:
        """All that a compiler for `language` needs, but for a level and an output."""
        self.require(variant)
        has_pragma = variant == "serial" and b"#pragma omp" in self.path.read_bytes()
        threads = ["-fopenmp"] if variant in THREADED or has_pragma else []
        return [str(self.source(variant)), f"-DREAL={precision}", *threads, "-lm"]


def all_kernels() -> list[Kernel]:
    """The serial programs that models and searches are trained and measured on, by group and name."""
    return [kernel for kernel in _catalogue() if kernel.group != _LOOPS_GROUP]


def loop_kernels() -> list[Kernel]:
    """The programs that only the loop rewriter is measured on, by name."""
    return [kernel for kernel in _catalogue() if kernel.group == _LOOPS_GROUP]


def _catalogue() -> list[Kernel]:
    folder = Path(shipped_folder("kernels"))
    held_out = _held_out_names(folder / "held-out.txt")
    kernels: dict[str, Kernel] = {}
    for path in sorted(folder.glob("*/*")):
        if path.suffix not in LANGUAGES or path.parent.name == _MPI_GROUP:
            continue
        if twin := kernels.get(path.stem):
            raise CtccError(f"{twin.path} and {path} have the same kernel name. Rename one of them.")
        kernels[path.stem] = Kernel(
            name=path.stem,
            group=path.parent.name,
            path=path,
            language=LANGUAGES[path.suffix],
            description=_description(path),
            held_out=path.stem in held_out,
        )
    # A misspelt name would silently let a held-out kernel into the training data.
    if unknown := sorted(held_out - kernels.keys()):
        raise CtccError(
            f"{folder}/held-out.txt names kernels that do not exist: {', '.join(unknown)}. Correct the list."
        )
    return list(kernels.values())


def mpi_programs() -> dict[str, str]:
    """The description of each, by name."""
    sources = Path(shipped_folder("kernels"), _MPI_GROUP).glob("programs/*.c")
    return {source.stem: _description(source) for source in sorted(sources)}


def find_kernel(name: str) -> Kernel:
    kernels = {kernel.name: kernel for kernel in _catalogue()}
    if name in kernels:
        return kernels[name]
    wanted = name.lower()
    close = difflib.get_close_matches(wanted, kernels) or [known for known in kernels if wanted in known][:3]
    suggestion = f" Did you mean {' or '.join(close)}?" if close else ""
    raise CtccError(f"There is no kernel named {name!r}.{suggestion} `ctcc kernels list` shows them all.")


def _held_out_names(listing: Path) -> set[str]:
    lines = listing.read_text(encoding="utf-8-sig").splitlines()
    return {line.partition("#")[0].strip() for line in lines} - {""}


def _description(source: Path) -> str:
    with source.open(encoding="utf-8-sig") as lines:
        return lines.readline().removeprefix("//").strip()

"""Measures the shipped training data: `python -m benchmarks.campaign [PROGRAM ...] [--parts PART ...]`.

Each part uses the newest gcc and clang. Held-out programs are never touched, and a second run goes on where
the first stopped.

  candidates  every candidate for an unchecked compile, in double at the default size
  float       the portfolio's unchecked entries, in float at a smaller size
  checked     the entries that only a search may use
  loops       directives on each kernel's hottest loop
  real        the portfolio's unchecked entries on the hot files of four real programs
"""

import argparse
import math
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.campaign.candidates import CANDIDATES
from benchmarks.campaign.hot_files import PROGRAMS, measure_hot_files
from benchmarks.campaign.loops import measure_hottest_loop
from benchmarks.campaign.measuring import Entries, measure_entries
from ctcc.locations import cache_folder, shipped_folder
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.toolchains.knobs import is_safe_unchecked
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.kernel_runs import kernel_command, wrapper_for
from ctcc.tuners.kernels import Kernel, Precision, all_kernels, find_kernel

PARTS = ("candidates", "float", "checked", "loops", "real")
_SMALLER = 0.8


def portfolio(unchecked: bool) -> Entries:
    return {
        family: [entry for entry in entries if is_safe_unchecked(entry) == unchecked]
        for family, entries in PORTFOLIO.items()
    }


def measure_kernel(kernel: Kernel, part: str, pairs: int) -> None:
    precision: Precision = "float" if part == "float" else "double"
    with tempfile.TemporaryDirectory() as scratch:
        command = kernel_command(kernel, precision, Path(scratch, kernel.name))
        sources = read_sources(wrapper_for(kernel), command)
        if part == "loops":
            measure_hottest_loop(sources, pairs)
        elif part == "float":
            measure_entries(sources, _smaller(kernel), portfolio(unchecked=True), pairs)
        else:
            entries = CANDIDATES if part == "candidates" else portfolio(unchecked=False)
            measure_entries(sources, Workloads(), entries, pairs)


def _smaller(kernel: Kernel) -> Workloads:
    size = re.search(r"size_argument\(argc, argv, (\d+),", kernel.path.read_text())
    return Workloads((f"{{}} {math.ceil(_SMALLER * int(size[1]))}",) if size else ())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="*", help="by default, all that are not held out")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/ctcc-campaign")
    parser.add_argument("--real-work", type=Path, default=Path(f"{cache_folder()}-real-programs"))
    parser.add_argument("--pairs", type=int, default=5, help="paired runs of each entry")
    parser.add_argument(
        "--output", type=Path, default=Path(shipped_folder("models"), "measurements.jsonl.gz")
    )
    options = parser.parse_args(arguments)
    os.environ.update(CTCC_HOME=str(options.work), CTCC_TARGET="native")
    real = [name for name in options.programs or PROGRAMS if name in PROGRAMS]
    named = [find_kernel(name) for name in options.programs if name not in PROGRAMS]
    for kernel in named if options.programs else all_kernels():
        for part in (part for part in options.parts if part != "real" and not kernel.held_out):
            print(kernel.name, part, flush=True)
            measure_kernel(kernel, part, options.pairs)
    for name in real if "real" in options.parts else ():
        measure_hot_files(name, options.real_work.resolve(), portfolio(unchecked=True), options.pairs)
    print(f"{write_records(options.output, Store().records())} records in {options.output}")


if __name__ == "__main__":
    main()

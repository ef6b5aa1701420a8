"""Measures the shipped training data: `python -m benchmarks.campaign [KERNEL ...] [--parts PART ...]`.

Each part uses the newest gcc and clang. Held-out programs are never touched, and a second run goes on where
the first stopped.

  candidates  every candidate for an unchecked compile, in double at the default size
  float       the portfolio's unchecked entries, in float at a smaller size
  checked     the entries that only a search may use
"""

import argparse
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.campaign.candidates import CANDIDATES
from benchmarks.campaign.measuring import measure_entries
from ctcc.locations import shipped_folder
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.toolchains.knobs import is_safe_unchecked
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.kernel_runs import kernel_command, wrapper_for
from ctcc.tuners.kernels import Kernel, Precision, all_kernels, find_kernel

PARTS = ("candidates", "float", "checked")
_SMALLER = 0.8


def measure_kernel(kernel: Kernel, part: str, pairs: int) -> None:
    precision: Precision = "float" if part == "float" else "double"
    size = re.search(r"size_argument\(argc, argv, (\d+),", kernel.path.read_text())
    smaller = part == "float" and size
    workloads = Workloads((f"{{}} {max(1, round(_SMALLER * int(size[1])))}",) if smaller and size else ())
    entries = {
        family: [entry for entry in portfolio if is_safe_unchecked(entry) == (part == "float")]
        for family, portfolio in PORTFOLIO.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        command = kernel_command(kernel, precision, Path(scratch, kernel.name))
        sources = read_sources(wrapper_for(kernel), command)
        measure_entries(sources, workloads, CANDIDATES if part == "candidates" else entries, pairs)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kernels", nargs="*", help="by default, all that are not held out")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/ctcc-campaign")
    parser.add_argument("--pairs", type=int, default=5, help="paired runs of each entry")
    parser.add_argument(
        "--output", type=Path, default=Path(shipped_folder("models"), "measurements.jsonl.gz")
    )
    options = parser.parse_args(arguments)
    os.environ.update(CTCC_HOME=str(options.work), CTCC_TARGET="native")
    for kernel in [find_kernel(name) for name in options.kernels] or all_kernels():
        for part in options.parts if not kernel.held_out else ():
            print(kernel.name, part, flush=True)
            measure_kernel(kernel, part, options.pairs)
    print(f"{write_records(options.output, Store().records())} records in {options.output}")


if __name__ == "__main__":
    main()

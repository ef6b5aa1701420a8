"""Measures the shipped training data: `python -m benchmarks.campaign [PROGRAM ...] [--parts PART ...]`.

Each part uses the newest gcc and clang. Held-out programs are never touched, and a second run goes on where
the first stopped. What other kinds of machine measured stays in the output.

  candidates  every candidate that suits any unit, in double at the default size
  double      of those, the portfolio's alone
  float       the same, in float at a smaller size
  checked     the entries for a whole program on a known CPU
  real        the portfolio's general entries on the hot files of four real programs
"""

import argparse
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from benchmarks.campaign.hot_files import PROGRAMS, measure_hot_files
from benchmarks.campaign.on_cluster import measure_on_cluster
from benchmarks.campaign.parts import measure_kernel, portfolio
from ctcc.errors import CtccError
from ctcc.locations import cache_folder, shipped_folder
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, write_records
from ctcc.store.record import Record
from ctcc.tuners.kernels import all_kernels, find_kernel

PARTS = ("candidates", "double", "float", "checked", "real")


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
    parser.add_argument("--cluster", metavar="ADDRESS|FILE.toml", help="use Dask workers, and skip `real`")
    options = parser.parse_args(arguments)
    os.environ.update(CTCC_HOME=str(options.work), CTCC_TARGET="native")
    real = [name for name in options.programs or PROGRAMS if name in PROGRAMS]
    named = [find_kernel(name) for name in options.programs if name not in PROGRAMS]
    kernels = [kernel for kernel in (named if options.programs else all_kernels()) if not kernel.held_out]
    parts = [part for part in options.parts if part != "real"]
    if options.cluster:
        try:
            measure_on_cluster(options.cluster, [kernel.name for kernel in kernels], parts, options.pairs)
        except CtccError as error:
            parser.exit(1, f"{error}\n")
    else:
        for kernel, part in itertools.product(kernels, parts):
            print(kernel.name, part, flush=True)
            measure_kernel(kernel, part, options.pairs)
        for name in real if "real" in options.parts else ():
            measure_hot_files(name, options.real_work.resolve(), portfolio(general=True), options.pairs)
    print(f"{add_to(options.output)} records in {options.output}")


def add_to(output: Path) -> int:
    ours, problems = list(Store().records()), Problems()
    machines = {record.experiment.hardware.key for record in ours}
    earlier = read_records([output] if output.exists() else [], problems)
    builds = (record for record in earlier if isinstance(record, Record))
    others = [record for record in builds if record.experiment.hardware.key not in machines]
    problems.raise_if_any("Restore that file, or choose another --output.")
    return write_records(output, [*others, *ours])


if __name__ == "__main__":
    main()

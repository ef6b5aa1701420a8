"""Time and memory of `ctcc metrics` on 10,000 rows of 100 columns: the aim is a minute and 1 GB."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import get_args

import numpy as np

from ctcc.cli.metrics import SelectionMethod

ROWS, COLUMNS = 10_000, 100


def main() -> None:
    # Independent columns are the hard case: the estimated size is 90, and so the searches are long.
    values = np.random.default_rng(0).lognormal(size=(ROWS, COLUMNS))
    header = ",".join(f"m{index}" for index in range(COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        np.savetxt(table, values, fmt="%.8g", delimiter=",", header=header, comments="")
        for method in sys.argv[1:] or get_args(SelectionMethod):
            options = {"sbs": ["--size", "1"], "rough-set": ["--decision", "m0"]}.get(method, [])
            command = [str(Path(sys.executable).with_name("ctcc")), "metrics", str(table), "--method", method]
            start = time.perf_counter()
            process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"{method} failed")
            print(f"{method:<10} {time.perf_counter() - start:5.1f} s {usage.ru_maxrss / 1024:5.0f} MiB")


if __name__ == "__main__":
    main()

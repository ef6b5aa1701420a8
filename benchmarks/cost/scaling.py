"""How a cold compile's time and memory grow with the file, beside the compiler's own."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.real_programs.debian import install_missing
from benchmarks.real_programs.workspace import CTCC_FOR, environment, print_table

ROUNDS = 3
_BRANCHES = "int g{0}(int *a, int n) {{ if (n > {0}) return a[n] / {0}; a[{0}] = n; return a[0] ^ n; }}\n"
_NEST = """\
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i + {0}] += a[i * n + j] * x[j] * {0};
"""
_HEAD = "void f{0}(double *y, const double *a, const double *x, int n) {{\n"


def _source(shape: str, count: int) -> str:
    numbers = range(1, count + 1)
    if shape == "functions with a nest each":
        return "".join(_HEAD.format(each) + _NEST.format(each) + "}\n" for each in numbers)
    nests = numbers if shape == "nests in one function" else [1] * (shape == "functions beside one nest")
    others = "" if nests is numbers else "".join(map(_BRANCHES.format, numbers))
    return others + _HEAD.format("") + "".join(map(_NEST.format, nests)) + "}\n"


USUAL = {
    "functions without loops": 200,
    "functions beside one nest": 200,
    "functions with a nest each": 10,
    "nests in one function": 10,
}


def print_scaling(scratch: Path) -> None:
    install_missing(["time"])
    print(f"Cold compiles with gcc -O2, medians of {ROUNDS} interleaved rounds:\n")
    rows = []
    for shape, usual in USUAL.items():
        for count in (usual, 10 * usual):
            (scratch / "generated.c").write_text(_source(shape, count))
            rounds = [[*_cost([], scratch), *_cost([CTCC_FOR["gcc"]], scratch)] for _ in range(ROUNDS)]
            rows.append(
                (f"{count} {shape}", *(f"{statistics.median(x):.2f}" for x in zip(*rounds, strict=True)))
            )
    print_table(("File", "gcc, s", "gcc, MiB", "ctcc, s", "ctcc, MiB"), rows)


def _cost(prefix: list[str], scratch: Path) -> tuple[float, float]:
    """Seconds, and the peak memory of the largest process."""
    variables, started = environment(Path(tempfile.mkdtemp(dir=scratch))), time.perf_counter()
    # A child of this Python would count its memory too.
    command = ["time", "-f", "%M", *prefix, "gcc", "-O2", "-c", "generated.c"]
    done = subprocess.run(command, cwd=scratch, env=variables, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - started, int(os.fsdecode(done.stderr)) / 1024

"""What `ctcc omp tune` gains: on a triangular schedule(runtime) loop, and on the ten OpenMP kernels.

Each program is tuned, and then timed afresh against its defaults: with the settings alone, and through
`ctcc omp run`, whose start outweighs any gain on the kernels' few hundredths of a second.
A program already in the results file is skipped, so a run can be resumed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctcc.searching.openmp.host import started_with, this_host
from ctcc.tuners.kernel_runs import kernel_command
from ctcc.tuners.kernels import all_kernels
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch

CTCC = str(Path(sys.executable).with_name("ctcc"))
TRIANGLE = """#include <math.h>
#include <stdio.h>

static double position[ROWS], potential[ROWS];

int main(void) {
    for (int i = 0; i < ROWS; i++) position[i] = i % 97 * 0.25;
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for schedule(runtime)
        for (int i = 0; i < ROWS; i++) {
            double sum = 0;
            for (int j = 0; j < i; j++) {
                double distance = position[i] - position[j];
                sum += 1 / sqrt(1 + distance * distance);
            }
            potential[i] += sum;
        }
    }
    double total = 0;
    for (int i = 0; i < ROWS; i++) total += potential[i];
    printf("total %.17g\\n", total);
}
"""
# The compiler, which brings its runtime, the rows and the steps.
TRIANGLES = {
    "triangle-libomp": ("clang-19", 7000, 10),
    "triangle-libgomp": ("gcc", 7000, 10),
    "short-triangle-libgomp": ("gcc", 64, 100_000),
}
KERNELS = {kernel.name: kernel for kernel in all_kernels() if "openmp" in kernel.variants}
TARGET_GAIN = 1.3


def build(name: str, program: Path) -> None:
    if name in KERNELS:
        command = ["gcc", *kernel_command(KERNELS[name], "double", program, variant="openmp")]
    else:
        compiler, rows, steps = TRIANGLES[name]
        source = program.with_suffix(".c")
        source.write_text(TRIANGLE)
        command = [compiler, "-O2", "-fopenmp", f"-DROWS={rows}", f"-DSTEPS={steps}", str(source), "-lm"]
        command += ["-o", str(program)]
    subprocess.run(command, check=True)


def omp(verb: str, *options: str, program: Path) -> Any:
    command = [CTCC, "omp", verb, "--json", *options, "--", str(program)]
    done = subprocess.run(command, cwd=program.parent, capture_output=True, check=True)
    return json.loads(done.stdout)


def measure(name: str, budget: int, rounds: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        program = Path(scratch, name)
        os.environ["CTCC_HOME"] = f"{scratch}/home"
        build(name, program)
        search = omp("tune", f"--budget={budget}", program=program)
        default, through = Launch((str(program),)), Launch((CTCC, "omp", "run", "--", str(program)))
        # Not by `env`, whose own millisecond would hide a kernel's gain.
        tuned = started_with(search["best"], default, this_host())
        _, control, gain, net = compare_launches([default, default, tuned, through], rounds)
        traces = [
            omp("trace", *options, program=program) for options in ([], ["--tuned"]) if name in TRIANGLES
        ]
    return {
        "name": name,
        "settings": search["best"],
        "seconds": search["baseline_costs"][0],
        "gain": [gain.speedup, *gain.interval],
        "run": [net.speedup, *net.interval],
        "control": [control.speedup, *control.interval],
        "balance": [trace["regions"][0]["load_balance"] for trace in traces],
    }


def row(result: dict[str, Any]) -> str:
    figures = ["{:.2f} ({:.2f}–{:.2f})".format(*result[name]) for name in ("gain", "run", "control")]
    settings = " ".join(f"{name.removeprefix('omp_')}={value}" for name, value in result["settings"].items())
    balance = " → ".join(f"{each:.2f}" for each in result["balance"])
    cells = [result["name"], f"{result['seconds']:.2f}", *figures, settings or "defaults kept", balance]
    return f"| {' | '.join(cells)} |"


def verdicts(results: list[dict[str, Any]]) -> Iterator[str]:
    """A loss is an interval wholly below 1. Where the defaults are kept, the same command ran twice."""
    if triangles := [each for each in results if each["name"] in TRIANGLES]:
        reached = [each["name"] for each in triangles if each["run"][0] >= TARGET_GAIN]
        yield f"At least {TARGET_GAIN}× through `omp run`: {', '.join(reached) or 'none'}."
    if kernels := [each for each in results if each["name"] in KERNELS]:
        losses = [each["name"] for each in kernels if each["settings"] and each["gain"][2] < 1]
        yield f"Losses on {len(kernels)} kernels: {', '.join(losses) or 'none'}."
    claims = [each for each in results if each["settings"]]
    gone = [each["name"] for each in claims if each["gain"][1] <= 1]
    yield f"Of {len(claims)} confirmed gains, these did not show again: {', '.join(gone) or 'none'}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", default=[*TRIANGLES, *KERNELS])
    parser.add_argument("--results", type=Path, default=Path("build/openmp-benchmark.jsonl"))
    parser.add_argument("--budget", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=31)
    options = parser.parse_args()
    if unknown := set(options.names) - {*TRIANGLES, *KERNELS}:
        parser.error(f"no program is named {min(unknown)}; there are {', '.join([*TRIANGLES, *KERNELS])}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    options.results.parent.mkdir(parents=True, exist_ok=True)
    options.results.touch()
    results = {each["name"]: each for each in map(json.loads, options.results.read_text().splitlines())}
    print(
        "| Program | Default, s | Alone | omp run | Control | Settings | Load balance |\n" + "|---" * 7 + "|"
    )
    for name in options.names:
        if name not in results:
            results[name] = measure(name, options.budget, options.rounds)
            with options.results.open("a") as file:
                print(json.dumps(results[name]), file=file)
        print(row(results[name]), flush=True)
    print("", *verdicts([results[name] for name in options.names]), sep="\n")


if __name__ == "__main__":
    main()

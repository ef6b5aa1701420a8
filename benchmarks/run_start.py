"""Milliseconds that `ctcc omp run` and `ctcc mpi run` add to a job with stored settings. The aim is 40."""

import argparse
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from ctcc.tuners.mpi.sampling import source_of
from ctcc.tuning.pairing import median_interval
from ctcc.tuning.processes import Launch, Processes

CTCC = str(Path(sys.executable).with_name("ctcc"))
# It does no work, and reports a cost that gives `omp tune` a winner.
OPENMP = """#include <omp.h>
#include <stdio.h>
int main(void) {
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
#pragma omp parallel for schedule(runtime) num_threads(1)
    for (int i = 0; i < 1; i++) printf("answer 42\\ncost %d\\n", chunk == 1 ? 2 : 1);
}
"""


def run(*words: str | Path) -> str:
    return subprocess.check_output(words, stdin=subprocess.DEVNULL, text=True)


def report(tuner: str, job: list[str], rounds: int) -> None:
    """The reference has the same settings, from the lines that --print gives."""
    through = CTCC, tuner, "run", "--", *job
    words = shlex.split(run(*through[:3], "--print", *through[3:]), comments=True)
    variables = dict(word.split("=", 1) for word in words if "=" in word)
    if not variables:
        raise SystemExit(f"ctcc has no settings for {shlex.join(job)}.")
    direct = Launch(tuple(job), env=os.environ | variables)
    launches = {"direct": direct, "control": direct, "ctcc": Launch(through)}
    with Processes() as processes:
        times = [
            {name: processes.run(launches[name], 60).seconds for name in random.sample([*launches], 3)}
            for _ in range(rounds)
        ]
    for name in ("ctcc", "control"):
        added = [1000 * (each[name] - each["direct"]) for each in times]
        low, high = median_interval(added) or (min(added), max(added))
        print(f"{tuner} run, {name}: {median(added):.1f} ms ({low:.1f} to {high:.1f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launcher", type=shlex.split, default="mpirun -n 2")
    parser.add_argument("--mpicc", default="mpicc")
    parser.add_argument("--rounds", type=int, default=41)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        os.environ["CTCC_HOME"] = f"{scratch}/home"
        os.chdir(scratch)
        Path("omp.c").write_text(OPENMP)
        run("gcc", "-O2", "-fopenmp", "omp.c", "-o", "omp")
        run(CTCC, "omp", "tune", "--budget=1", r"--metric=cost (\d)", "--", "./omp")
        report("omp", ["./omp"], options.rounds)
        run(options.mpicc, "-O2", source_of("ping_pong"), "-lm", "-o", "mpi")
        run(CTCC, "mpi", "run", "--", *(job := [*options.launcher, "./mpi", "12000", "1"]))
        report("mpi", job, options.rounds)


if __name__ == "__main__":
    main()

"""The commands themselves on held-out programs launched alone: `ctcc mpi run`, then `ctcc mpi tune`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.mpi.session import options, session, shown
from ctcc.tuners.mpi.programs import held_out_programs, source_of
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Rules

_METRIC = r"time (\S+) s"
_CTCC = str(Path(sys.executable).with_name("ctcc"))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--bytes", default="8192")
    parser.add_argument("--budget", default="12")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    programs = held_out_programs()
    with session(arguments, []) as work:
        os.environ["CTCC_HOME"] = str(work.folder / "home")
        jobs = [[*arguments.launcher, str(work.folder / name), arguments.bytes] for name in programs]

        def choose(index: int) -> list[list[str]]:
            build = [
                arguments.mpicc,
                "-O3",
                source_of(programs[index]),
                "-lm",
                "-o",
                work.folder / programs[index],
            ]
            subprocess.run(build, check=True)
            ctcc("run", "--", *jobs[index])
            predicted = json.loads(ctcc("run", "--json", "--", *jobs[index]))["command"]
            options = "--json", "--budget", arguments.budget, "--metric", _METRIC
            return [predicted, json.loads(ctcc("tune", *options, "--", *jobs[index]))["command"]]

        chosen = work.series("chosen", list[list[str]], len(programs), choose)

        def compare(index: int) -> str:
            launches = [Launch(tuple(argv)) for argv in (jobs[index], *chosen[index], jobs[index])]
            comparisons = compare_launches(launches, arguments.rounds, Rules(metric=_METRIC))
            return " | ".join(["", programs[index], *map(shown, comparisons[1:]), ""]).strip()

        print(
            "| Program | run | tune | control |", *work.series("rows", str, len(programs), compare), sep="\n"
        )


def ctcc(*words: str) -> bytes:
    return subprocess.run(
        [_CTCC, "mpi", *words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
    ).stdout


if __name__ == "__main__":
    main()

"""Whole jobs on the wall clock: through `ctcc mpi run`, with its checks of the defaults, and without ctcc.

The programs are the held-out ones and exchange.c. With --budget, a last column is for after `ctcc mpi tune`.
"""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path

from benchmarks.mpi.session import options, session, shown
from ctcc.tuners.mpi.sampling import held_out_programs, source_of
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch
from ctcc.tuning.subject import Rules

_CTCC = str(Path(sys.executable).with_name("ctcc"))


def main() -> None:
    sources = {name: source_of(name) for name in held_out_programs()}
    sources["exchange"] = Path(__file__).with_name("exchange.c")
    parser = options(__doc__)
    parser.add_argument("--programs", nargs="+", choices=sources, default=[*sources])
    parser.add_argument("--bytes", nargs="+", default=["10000", "1200000"])
    parser.add_argument("--megabytes", default="3000")
    parser.add_argument("--budget")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    cases = list(product(arguments.programs, arguments.bytes))
    with session(arguments, []) as work:
        os.environ["CTCC_HOME"] = str(work.folder / "home")

        def measure(index: int) -> str:
            name, size = cases[index]
            program = str(work.folder / name)
            subprocess.run([arguments.mpicc, "-O3", sources[name], "-lm", "-o", program], check=True)
            job = *arguments.launcher, program, size, arguments.megabytes
            ctcc("run", "--", *job)
            launches = [Launch(job), Launch(job), Launch((_CTCC, "mpi", "run", "--", *job))]
            rules = Rules(ignore=(r"time \S+ s",))
            _, control, *gains = compare_launches(launches, arguments.rounds, rules)
            settings = json.loads(ctcc("run", "--json", "--", *job))["settings"]
            if arguments.budget:
                ctcc("tune", "--budget", arguments.budget, "--metric", r"time (\S+) s", "--", *job)
                gains += compare_launches(launches[1:], arguments.rounds, rules)[1:]
            cells = [name, size, str(settings or "defaults"), *map(shown, [control, *gains])]
            return f"| {' | '.join(cells)} |"

        rows = work.series("rows", str, len(cases), measure)
    print(
        "| Program | Bytes | Predicted | Control | run |" + " tune |" * bool(arguments.budget),
        *rows,
        sep="\n",
    )


def ctcc(*words: str) -> bytes:
    return subprocess.run(
        [_CTCC, "mpi", *words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
    ).stdout


if __name__ == "__main__":
    main()

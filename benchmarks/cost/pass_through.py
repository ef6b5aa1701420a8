"""What ctcc adds to a command that it leaves as it is."""

import random
import statistics
from pathlib import Path

import msgspec

from benchmarks.real_programs.debian import install_missing
from benchmarks.real_programs.timing import run, seconds_of
from benchmarks.real_programs.workspace import CTCC_FOR, environment, print_table

CTCC = CTCC_FOR["gcc"]
PASSED_THROUGH = (["--version"], ["-E", "plain.c"], ["-O0", "-c", "plain.c"], ["-O2", "-c", "plain.c"])
ROUNDS, RESAMPLES = 60, 1000


def print_pass_through(scratch: Path) -> None:
    install_missing(["ccache"])
    print(f"Added to a pass-through, in ms: medians of {ROUNDS} interleaved rounds, with 95% intervals:\n")
    (scratch / "plain.c").write_text("int one(void) { return 1; }\n")
    print_table(
        ("Arguments", "cc", "cc again", "ccache", "ctcc", "ctcc with no record of it"),
        [_row(arguments, scratch) for arguments in PASSED_THROUGH],
    )


def _row(arguments: list[str], scratch: Path) -> list[str]:
    # A hit would skip the compiler.
    variables = environment(scratch / "home") | {"CCACHE_DIR": str(scratch / "ccache"), "CCACHE_RECACHE": "1"}
    explanation = run([CTCC, "--explain", "--json", *arguments], scratch, variables)
    if msgspec.json.decode(explanation)["source"] != "pass-through":
        raise SystemExit(f"ctcc no longer passes {arguments} through; choose another command.")
    run([CTCC, *arguments], scratch, variables)
    rounds = []
    for turn in range(ROUNDS):
        # A record is for one spelling of the program's path.
        respelled = CTCC.replace("/", "/" * (turn + 2), 1)
        prefixes = {
            "cc": ["cc"],
            "again": ["cc"],
            "ccache": ["ccache", "cc"],
            "ctcc": [CTCC],
            "new": [respelled],
        }
        rounds.append(
            {
                name: 1000 * seconds_of([*prefixes[name], *arguments], scratch, variables)
                for name in random.Random(turn).sample([*prefixes], len(prefixes))
            }
        )
    added = [[times[name] - times["cc"] for times in rounds] for name in ("again", "ccache", "ctcc", "new")]
    plain = statistics.median(times["cc"] for times in rounds)
    return [f"`{' '.join(arguments)}`", f"{plain:.1f}", *map(_median_with_interval, added)]


def _median_with_interval(values: list[float]) -> str:
    rng = random.Random(0)
    medians = (statistics.median(rng.choices(values, k=len(values))) for _ in range(RESAMPLES))
    low, *_, high = statistics.quantiles(medians, n=40)
    return f"{statistics.median(values):.1f} ({low:.1f} to {high:.1f})"

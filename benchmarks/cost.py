"""What ctcc costs in time and memory, beside the plain compiler and ccache. Run it on a quiet machine.

The replay and memory parts use the compiles recorded by `python -m benchmarks.drop_in --only gcc`.
"""

import math
import random
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from benchmarks.real_programs.debian import install_missing
from benchmarks.real_programs.recording import Compile, recorded_compiles
from benchmarks.real_programs.replay import print_ratios, replay
from benchmarks.real_programs.timing import Bench, python_peak_megabytes, run, seconds_of
from benchmarks.real_programs.workspace import CTCC_FOR, argument_parser, build_folder, print_table

PARTS = ("pass-through", "replay", "memory", "scaling")
CTCC = CTCC_FOR["gcc"]
PASSED_THROUGH = (["--version"], ["-E", "tiny.c"], ["-O0", "-c", "tiny.c"], ["-O2", "-c", "plain.c"])
ROUNDS, RESAMPLES = 60, 1000
LARGEST_FILES = 4

# `ctcc --explain` would also compile the code, for its advice.
PLAN_ALONE = """\
from ctcc.driver.command import resolve
from ctcc.driver.compile import plan_for

_, plan = plan_for(resolve("ctcc", ["-O2", "-c", "generated.c"]))
print(f"{plan.source}: {plan.reason}")
"""
TEN_LINE_FUNCTION = """\
double f{0}(const double *a, double *b, int n) {{
    double sum = {0};
    for (int i = 0; i < n; i++) {{
        if (a[i] > {0})
            b[i] = a[i] * 3 + sum;
        else
            sum += a[i];
    }}
    return sum;
}}
"""


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="default: all four")
    parser.add_argument("--seconds", type=float, default=180, help="replay time, shared among the programs")
    parser.add_argument(
        "--all", dest="seconds", action="store_const", const=math.inf, help="replay everything"
    )
    parser.add_argument(
        "--redo", action="store_true", help="drop saved replay timings, as after changing ctcc"
    )
    options = parser.parse_args()
    parts = options.part or PARTS
    install_missing(["ccache"])
    compiles = _recorded(options.programs, options.work) if {"replay", "memory"} & set(parts) else {}
    saved_replay = options.work / "replay.json"
    if options.redo:
        saved_replay.unlink(missing_ok=True)

    options.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        bench = Bench(Path(scratch))
        if "pass-through" in parts:
            print_pass_through(bench)
        if "replay" in parts:
            print("Compile time as a ratio to gcc given ctcc's final flags, with 95% intervals:\n")
            print_ratios(replay(compiles, options.seconds, saved_replay, bench))
        if "memory" in parts:
            print_memory(compiles, bench)
        if "scaling" in parts:
            print_scaling(bench)


def _recorded(programs: list[str], work: Path) -> dict[str, list[Compile]]:
    compiles = {name: recorded_compiles(build_folder(work, name, "gcc") / "commands") for name in programs}
    if missing := " ".join(name for name, found in compiles.items() if not found):
        raise SystemExit(f"First run: python -m benchmarks.drop_in --work {work} --only gcc {missing}")
    return compiles


def print_pass_through(bench: Bench) -> None:
    print(f"Added to a pass-through, in ms: medians of {ROUNDS} interleaved rounds, with 95% intervals:\n")
    (bench.scratch / "plain.c").write_text("int one(void) { return 1; }\n")
    print_table(
        ("Arguments", "cc", "cc again", "ccache", "ctcc", "ctcc with no record of it"),
        [_pass_through_row(arguments, bench) for arguments in PASSED_THROUGH],
    )


def _pass_through_row(arguments: list[str], bench: Bench) -> list[str]:
    variables = bench.cold_environment() | {"CCACHE_RECACHE": "1"}  # A hit would skip the compiler.
    if _explanation(arguments, bench)["source"] != "pass-through":
        raise SystemExit(f"ctcc no longer passes {arguments} through; choose another command.")
    run([CTCC, *arguments], bench.scratch, variables)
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
                name: 1000 * seconds_of([*prefixes[name], *arguments], bench.scratch, variables)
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


def print_memory(compiles: dict[str, list[Compile]], bench: Bench) -> None:
    print("Peak memory of the wrapper's own process, in cold compiles of the largest files:\n")
    largest = {program: max(found, key=_source_bytes) for program, found in compiles.items()}
    rows = []
    for program, command in sorted(largest.items(), key=lambda item: -_source_bytes(item[1]))[:LARGEST_FILES]:
        words = [CTCC_FOR[command.compiler], *command.arguments_writing_to(bench.scratch)]
        peak = python_peak_megabytes(words, command.folder, bench.cold_environment())
        rows.append((program, command.sources[0].name, _source_bytes(command) // 1000, f"{peak:.1f}"))
    print_table(("Program", "File", "kB, with local includes", "Peak, MB"), rows)


def _source_bytes(command: Compile) -> int:
    """With the neighbours it includes, since some of the largest units are a few #include lines."""
    (source,) = command.sources
    names = set(re.findall(r'#\s*include\s*"(.+?)"', source.read_text(errors="replace")))
    return sum(
        file.stat().st_size for file in (source, *map(source.parent.joinpath, names)) if file.is_file()
    )


def print_scaling(bench: Bench) -> None:
    print("Choosing flags for generated code, cold, medians of 3:\n")
    rows, script = [], bench.scratch / "plan.py"
    script.write_text(PLAN_ALONE)
    command = [sys.executable, str(script)]
    for shape, size, code in _generated_sources():
        (bench.scratch / "generated.c").write_text(code)
        times = [seconds_of(command, bench.scratch, bench.cold_environment()) for _ in range(3)]
        peak = python_peak_megabytes(command, bench.scratch, bench.cold_environment())
        choice = run(command, bench.scratch, bench.cold_environment()).decode().strip()
        rows.append((shape, f"{size:,}", f"{1000 * statistics.median(times):.0f}", f"{peak:.1f}", choice))
    print_table(("Input", "Size", "Time, ms", "Peak, MB", "Choice"), rows)


def _generated_sources() -> Iterator[tuple[str, int, str]]:
    for lines in (2_500, 25_000, 250_000):
        yield "lines", lines, "".join(map(TEN_LINE_FUNCTION.format, range(lines // 10)))
    for shape, before, opening, centre, closing, after in (
        ("nested loops", "", "for (int i = 0; i < n; i++) {\n", "a[i] += n;\n", "}\n", ""),
        ("nested parentheses", "for (int i = 0; i < n; i++) a[i] = ", "(n +\n", "a[i]", ")", ";\n"),
    ):
        for depth in (100, 1_000, 10_000):
            body = before + opening * depth + centre + closing * depth + after
            yield shape, depth, f"void f(int *a, int n) {{\n{body}}}\n"


def _explanation(arguments: list[str], bench: Bench) -> dict[str, object]:
    output = run([CTCC, "--explain", "--json", *arguments], bench.scratch, bench.cold_environment())
    return msgspec.json.decode(output, type=dict[str, object])


if __name__ == "__main__":
    main()

"""Checks every serial kernel with each compiler: `python -m benchmarks.compilers gcc-12 clang-19 ...`.

Each is compiled with and without ctcc, at both sets of flags. The compiler's status and messages must be the
same, and so must the program's output, unless the objects are. An interrupted run carries on where it
stopped, unless ctcc has changed. Exits with 1 on a difference or a failure, or if a language gets no nest.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import ctcc
from benchmarks.real_programs.workspace import CTCC_FOR, digest_of, environment, print_table
from benchmarks.serial_kernels import Case
from ctcc.driver import journal
from ctcc.locations import cache_folder, write_state
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.reasons import Reason
from ctcc.tuners.kernels import Kernel, all_kernels, loop_kernels

FLAGS = ("-O2", "-O3 -march=native")
NESTS = {"c": "C with nests", "c++": "C++ with nests"}
OUTPUT, MESSAGES, PLAIN_FAILS = "Other output", "Other messages", "Fail without ctcc"
IN_JOURNAL = {Reason.INTERNAL_ERROR: "Internal errors", Reason.REFUSED: "Edits refused"}
FAULTS = (OUTPUT, MESSAGES, *IN_JOURNAL.values(), PLAIN_FAILS)
COLUMNS = ("Kernels", *NESTS.values(), *FAULTS)
_RUN_SECONDS = 600


def check(kernel: Kernel, c_compiler: Path, flags: str, folder: Path) -> list[str]:
    """The columns in which it counts."""
    compiler = str(c_compiler.with_name(Case(kernel, c_compiler.name).compiler))
    source, *options, library = kernel.compile_arguments("double")
    command = [compiler, *flags.split(), *options, "-Wall", "-Wextra"]
    if kernel.language == "c++" and (known := identify([compiler])):
        # The kernels are in C++17, and clang 14 assumes less. A later default is worth testing.
        command += ["-std=gnu++17"] * (known.macros_under([], "c++")["__cplusplus"] < "201703L")
    variables = environment(Path(os.environ["CTCC_HOME"])) | {"CTCC_FROZEN": "1", "OMP_NUM_THREADS": "2"}

    def run(*words: str) -> tuple[int, bytes, bytes]:
        done = subprocess.run(words, cwd=folder, env=variables, capture_output=True, timeout=_RUN_SECONDS)
        return done.returncode, done.stdout, done.stderr

    def output_of(name: str) -> tuple[int, bytes, bytes]:
        """At the default size, which takes some milliseconds and passes the guards' tests of size."""
        linked = run(*command, f"{name}.o", library, "-o", name)
        return linked if linked[0] else run(f"./{name}")

    Path(journal.path()).unlink(missing_ok=True)
    plain = run(*command, "-c", source, "-o", "plain.o")
    ours = run(CTCC_FOR["gcc"], *command, "-c", source, "-o", "ours.o")
    found = ["Kernels", *(IN_JOURNAL[why] for _, why, _ in journal.entries() if why in IN_JOURNAL)]
    found += [MESSAGES] * (plain != ours) + [PLAIN_FAILS] * bool(plain[0])
    if plain[0] or ours[0] or (code := (folder / "ours.o").read_bytes()) == (folder / "plain.o").read_bytes():
        return found
    expected = output_of("plain")
    found += [NESTS[kernel.language]] * (b"ctcc_nest_" in code) + [PLAIN_FAILS] * bool(expected[0])
    return found + [OUTPUT] * (output_of("ours") != expected)


def _row(compiler: Path, flags: str, kernels: list[Kernel], saved: Path, may_build: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for kernel in kernels:
        if not (result := saved / flags.replace(" ", "") / kernel.path.name).exists():
            if not may_build:
                continue
            with tempfile.TemporaryDirectory(prefix="ctcc-") as folder:
                write_state(result, "\n".join(check(kernel, compiler, flags, Path(folder))).encode())
        counts.update(found := result.read_text().splitlines())
        if faults := [each for each in found if each in FAULTS]:
            print(f"{compiler} {flags} {kernel.name}: {', '.join(faults).lower()}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("compilers", nargs="+", help="C compilers, each with its C++ compiler beside it")
    parser.add_argument("--work", type=Path, default=Path(f"{cache_folder()}-compilers"))
    parser.add_argument("--label", help="keep results under this name, and use them even if ctcc changes")
    parser.add_argument("--so-far", action="store_true", help="only print the results that are kept")
    options = parser.parse_args()
    os.environ["CTCC_HOME"] = str(options.work.resolve() / "home")
    results = options.work.resolve() / (options.label or digest_of(Path(ctcc.__file__).parent))
    rows: dict[tuple[str, str], Counter[str]] = {}
    for name in options.compilers:
        path = Path(shutil.which(name) or name).absolute()
        if not (compiler := identify([str(path)])):
            parser.error(f"{name} is neither gcc nor clang")
        title = f"{compiler.family} {compiler.version}"
        for flags in FLAGS:
            kernels, saved = [*loop_kernels(), *all_kernels()], results / title.replace(" ", "-")
            rows[title, f"`{flags}`"] = _row(path, flags, kernels, saved, not options.so_far)
    cells = [[*key, *(row[each] for each in COLUMNS)] for key, row in rows.items()]
    print_table(("Compiler", "Flags", *COLUMNS), cells)
    return any(
        any(row[each] for each in FAULTS) or not all(row[each] for each in NESTS.values())
        for row in rows.values()
    )


if __name__ == "__main__":
    sys.exit(main())

"""Checks that ctcc changes no code but that of its nests: `python -m benchmarks.same_code [NAME ...]`.

Every kernel, and every source of the real programs, is compiled to an object with and without ctcc. A
function must have the same instructions and operands in both, padding apart, unless it holds a rewritten nest
or calls a function that does, directly or not. Where `--explain` names added flags, the plain compile gets
them too. An interrupted run carries on where it stopped, unless ctcc has changed. Exits with 1 if a function
differs in a unit with no added flag, or if ctcc rewrote nothing.
"""

import argparse
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from benchmarks import object_code
from benchmarks.object_code import Function, functions_in, source_name
from benchmarks.real_programs.building import recorded_build
from benchmarks.real_programs.recipes import RECIPES
from benchmarks.real_programs.recording import Compile, recorded_units
from benchmarks.real_programs.workspace import CTCC_FOR, digest_of, environment, print_table, product_digest
from benchmarks.serial_kernels import add_compilers_option, cases_for
from ctcc.atomic import write_atomically
from ctcc.errors import CtccError
from ctcc.locations import cache_folder
from ctcc.tuners.kernels import all_kernels

HEADINGS = (
    "Program",
    "Units",
    "Identical objects",
    "With nests",
    "With added flags",
    "Other functions the same",
    "Hold or call a nest",
    "In one build only",
    "Differ",
)
_GENERATED, _ENTRY = "ctcc_", "ctcc_nest_"

Functions = dict[str, Function]


class Result(msgspec.Struct, kw_only=True):
    is_identical: bool = False
    added: list[str] = []
    same: int = 0
    exempt: int = 0
    inlined: int = 0  # Local or inline functions in one build only; their callers are compared.
    differences: list[str] = []


class _Nest(msgspec.Struct):
    function: str
    schedule: object


class _Explanation(msgspec.Struct):
    added: list[str]
    nests: list[_Nest] = []


class _CompileFailed(Exception):
    pass


def compare(plain: Functions, ours: Functions, holders: Iterable[str] = (), *others: Functions) -> Result:
    """`holders` and the calls in `others` tell of nests that left no trace in `ours`."""
    entries = {name for each in ours.values() for name in each.calls if name.startswith(_ENTRY)}
    exempt = _with_callers({*entries, *holders}, [plain, ours, *others])
    result = Result()
    for name in sorted(plain.keys() | ours.keys()):
        if name.startswith(_GENERATED) and name not in plain:
            continue
        if source_name(name) in exempt:
            result.exempt += 1
        elif name in plain and name in ours:
            difference = plain[name].first_difference(ours[name])
            result.differences += [f"{name}: {difference}"] if difference else []
            result.same += not difference
        elif (plain | ours)[name].is_exported:
            result.differences.append(f"{name}: it is in one build only")
        else:
            result.inlined += 1
    return result


def _with_callers(names: set[str], builds: list[Functions]) -> set[str]:
    """A caller of a caller counts: gcc allocates registers by what each function that is called clobbers."""
    calls = {
        (source_name(name), source_name(called))
        for functions in builds
        for name, function in functions.items()
        for called in function.calls
    }
    while callers := {caller for caller, called in calls if called in names} - names:
        names = names | callers
    return names


def _is_symbol_of(symbol: str, function: str) -> bool:
    name = re.sub(r"<.*>|\(.*\)", "", function).rpartition("::")[2]
    return symbol == name or (symbol.startswith("_Z") and f"{len(name)}{name}" in symbol)


@dataclass(frozen=True)
class Checker:
    ctcc: str
    objects: Path  # The plain compiler's, which are kept.
    scratch: Path

    def check(self, unit: Compile) -> Result:
        try:
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                self._run([self.ctcc, unit.compiler, *unit.arguments_writing_to(Path(folder))], unit)
                return self._compare(unit, Path(folder))
        except _CompileFailed as failure:
            return Result(differences=[str(failure)])

    def _compare(self, unit: Compile, folder: Path) -> Result:
        """Each step is taken only if the cheaper ones leave a difference."""
        ours, plain = folder / "unit.o", self.plain_object(unit)
        if ours.read_bytes() == plain.read_bytes():
            return Result(is_identical=True)
        functions = functions_in(ours)
        result = compare(functions_in(plain), functions)
        if not result.differences:
            return result
        command = [self.ctcc, "--explain", "--json", unit.compiler, *unit.arguments_writing_to(folder)]
        explanation = msgspec.json.decode(self._run(command, unit), type=_Explanation)
        expected = functions_in(self.plain_object(unit, *explanation.added))
        result = compare(expected, functions)
        rewritten = [nest.function for nest in explanation.nests if nest.schedule]
        if result.differences and rewritten:
            # A guard that is never true vanishes, perhaps after inlining. At -O0 the source's calls remain.
            source = functions_in(self.plain_object(unit, "-O0", "-w"))
            holders = [symbol for symbol in source if any(_is_symbol_of(symbol, each) for each in rewritten)]
            result = compare(expected, functions, holders, source)
        return msgspec.structs.replace(result, added=explanation.added)

    def plain_object(self, unit: Compile, *flags: str) -> Path:
        unit = replace(unit, arguments=(*unit.arguments, *flags))
        kept = self.objects / f"{key_of(unit)}.o"
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
                self._run([unit.compiler, *unit.arguments_writing_to(Path(folder))], unit)
                write_atomically(kept, Path(folder, "unit.o").read_bytes())
        return kept

    def _run(self, command: list[str], unit: Compile) -> bytes:
        variables = environment(self.scratch / "home") | {"CTCC_FROZEN": "1", "PWD": str(unit.folder)}
        finished = subprocess.run(command, cwd=unit.folder, env=variables, capture_output=True, check=False)
        if finished.returncode:
            raise _CompileFailed(f"{shlex.join(command)} failed:\n{finished.stderr.decode(errors='replace')}")
        return finished.stdout


def key_of(unit: Compile) -> str:
    compiler = os.path.realpath(shutil.which(unit.compiler) or unit.compiler)
    headers = unit.folder.parent.glob("harness.h")
    facts = (unit, compiler, os.path.getmtime(compiler), digest_of(*unit.sources, *headers))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def _units(options: argparse.Namespace) -> dict[str, list[Compile]]:
    """By the row that they are reported in."""
    kernels = [each for each in all_kernels() if {"kernels", each.name}.intersection(options.names)]
    units: dict[str, list[Compile]] = {}
    for case in cases_for(kernels, options.compilers):
        unit = Compile(case.kernel.path.parent, case.compiler, ("-O2", "-c", case.kernel.path.name))
        units.setdefault(f"kernels, {case.c_compiler}", []).append(unit)
    for program in RECIPES:
        if {"programs", program}.intersection(options.names):
            units[program] = recorded_units(recorded_build(program, options.work))
    return units


def _resumable(checker: Checker, folder: Path) -> Callable[[Compile], Result]:
    folder.mkdir(parents=True, exist_ok=True)

    def result_of(unit: Compile) -> Result:
        saved = folder / f"{key_of(unit)}.json"
        if saved.exists():
            return msgspec.json.decode(saved.read_bytes(), type=Result)
        result = checker.check(unit)
        if result.differences:
            flags = f", even with the added {shlex.join(result.added)}" if result.added else ""
            heading = f"In {unit.folder}, {shlex.join([unit.compiler, *unit.arguments])}{flags}:"
            print("\n  ".join([heading, *result.differences]), flush=True)
        else:
            write_atomically(saved, msgspec.json.encode(result))
        return result

    return result_of


def _row(label: str, results: list[Result]) -> list[object]:
    counts = [
        (x.is_identical, bool(x.exempt), bool(x.added), x.same, x.exempt, x.inlined, len(x.differences))
        for x in results
    ]
    return [label, len(results), *map(sum, zip(*counts, strict=True))]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    everything = ["kernels", "programs"]
    parser.add_argument(
        "names", nargs="*", default=everything, help="kernels or programs: by name, or all by those two words"
    )
    add_compilers_option(parser)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--work", type=Path, default=Path(f"{cache_folder()}-real-programs"))
    parser.add_argument("--ctcc", default=CTCC_FOR["gcc"], help="the command to check (default: %(default)s)")
    parser.add_argument("--label", help="keep results under this name, and use them even if ctcc changes")
    parser.add_argument("--prepare", action="store_true", help="only make the plain objects, which are kept")
    options = parser.parse_args()
    if unknown := set(options.names) - {*everything, *RECIPES, *(each.name for each in all_kernels())}:
        parser.error(f"{min(unknown)} is neither a kernel nor one of {', '.join(RECIPES)}")
    if not (ctcc := shutil.which(options.ctcc)):
        parser.error(f"not on PATH: {options.ctcc}")
    options.ctcc, options.work = os.path.abspath(ctcc), options.work.resolve()
    return options


def main() -> int:
    options = _options()
    try:
        units = _units(options)
    except CtccError as error:
        raise SystemExit(str(error)) from error
    tools = digest_of(*map(Path, (__file__, object_code.__file__, options.ctcc)))
    objects = options.work / "same-code" / "objects"
    objects.mkdir(parents=True, exist_ok=True)
    results: dict[str, list[Result]] = {}
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch, ThreadPoolExecutor(options.jobs) as pool:
        checker = Checker(options.ctcc, objects, Path(scratch))
        if options.prepare:
            kept = list(pool.map(checker.plain_object, [unit for each in units.values() for unit in each]))
            print(f"{len(kept)} plain objects are in {objects}.")
            return 0
        state = options.label or f"{product_digest()}-{tools}"
        result_of = _resumable(checker, objects.with_name("results") / state)
        for label, compiles in units.items():
            print(f"{label}: {len(compiles)} units", file=sys.stderr)
            results[label] = list(pool.map(result_of, compiles))
    every = [result for each in results.values() for result in each]
    print_table(HEADINGS, [_row(*item) for item in (results | {"**all**": every}).items()])
    if is_empty := not any(result.exempt for result in every):
        print("ctcc rewrote no nest, so this proves nothing.")
    return is_empty or any(result.differences and not result.added for result in every)


if __name__ == "__main__":
    sys.exit(main())

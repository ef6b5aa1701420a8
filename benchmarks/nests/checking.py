"""Building one unit with and without ctcc, and comparing what its nests do."""

import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.nests.calls import Call
from benchmarks.nests.counting import counted
from benchmarks.nests.models import install_eager_model
from benchmarks.nests.units import HEADER_NAME, NESTS_IN_A_UNIT, Unit, generate
from benchmarks.real_programs.workspace import CTCC_FOR, environment
from ctcc.atomic import write_atomically

_HERE = Path(__file__).parent
_SANITISERS = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
_STEP_LIMIT_SECONDS = 900


class Result(msgspec.Struct, kw_only=True):
    number: int
    compiler: str
    language: str
    nests: int
    rewritten: int = 0
    ran: int = 0
    calls_that_ran: int = 0
    differences: list[str] = []


class _Answer(NamedTuple):
    digest: str  # or what ended the call
    errno: str
    exceptions: str
    runs: str


class _StepFailed(Exception):
    pass


class Checker:
    def __init__(
        self, work: Path, scratch: Path, seed: int, ctcc: str = CTCC_FOR["gcc"], arm64: bool = False
    ) -> None:
        """`work` outlasts a run. `scratch` does not, so ctcc's cache has nothing from another version."""
        self._work, self._seed, self._ctcc = work, seed, ctcc
        self._variables = environment(scratch / "home") | {"OMP_WAIT_POLICY": "passive", "CTCC_LOOPS": "all"}
        self._cache = scratch / "home/cache"
        self._cache.mkdir(parents=True, exist_ok=True)
        work.mkdir(parents=True, exist_ok=True)
        self._emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"] * arm64
        self._driver = str(work / f"driver{'-arm64' * arm64}.o")
        subprocess.run(
            [
                "aarch64-linux-gnu-" * arm64 + "gcc",
                "-O2",
                "-c",
                _HERE / "driver.c",
                "-o",
                scratch / "driver.o",
            ],
            check=True,
        )
        write_atomically(self._driver, (scratch / "driver.o").read_bytes())

    def check(self, number: int, count: int = NESTS_IN_A_UNIT, sanitised: bool = False) -> Result:
        """Keeps the unit's folder if anything differs. `sanitised` checks the generator, and not ctcc."""
        unit = generate(self._seed, number, count)
        unit = unit.for_arm64() if self._emulator else unit
        if sanitised:  # gcc folds some overflows away before its sanitiser sees them.
            unit = replace(unit, compiler="clang-19")
        folder = self._work / f"seed-{self._seed}-unit-{number}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(_HERE / "nests.h", folder)
        (folder / unit.file_name).write_text(unit.text)
        (folder / HEADER_NAME).write_text(unit.header)
        (folder / "calls.txt").write_text("".join(f"{call.line}\n" for call in unit.calls))
        result = Result(number=number, compiler=unit.compiler, language=unit.language, nests=count)
        try:
            if sanitised:
                self._plain(unit, folder, "sanitised", ["-O0", *_SANITISERS])
            else:
                self._compare(unit, folder, result)
        except _StepFailed as failure:
            result.differences.append(str(failure))
        if not result.differences:
            shutil.rmtree(folder)
            return result
        (folder / "differences.txt").write_text("\n\n".join(result.differences))
        place = f"Seed {self._seed}, unit {number}, kept in {folder}; commands.sh there builds and runs it."
        result.differences = [f"{place}\n{each}" for each in result.differences]
        return result

    def _compare(self, unit: Unit, folder: Path, result: Result) -> None:
        plain = self._plain(unit, folder, "plain", unit.flags)
        command = [self._ctcc, unit.command, *unit.flags, "-c", unit.file_name, "-o", "ctcc.o"]
        install_eager_model(folder / "home", self._seed + result.number if result.number % 3 else None)
        (folder / "home/cache").symlink_to(self._cache)
        self._run(["env", "CTCC_HOME=home", *command], folder)
        counting = counted(folder, "ctcc.o", unit.tools)
        if counting.preparation:
            self._run(counting.preparation, folder)
        ours = self._answers(unit, folder, "ctcc", counting.link_arguments)
        ran = [call.nest for call, answer in zip(unit.calls, ours, strict=True) if int(answer.runs)]
        result.rewritten, result.ran, result.calls_that_ran = len(counting.rewritten), len(set(ran)), len(ran)
        wrong: dict[int, list[int]] = {}
        for index, call in enumerate(unit.calls):
            if not _agree(unit, call, plain[index], ours[index]):
                wrong.setdefault(call.nest, []).append(index)
        # The plain compiler has faults too; an unoptimised build tells whose this one is.
        referee = self._plain(unit, folder, "unoptimised", [*unit.flags, "-O0"]) if wrong else []
        for nest, indices in wrong.items():
            if not (
                left := [
                    each
                    for each in indices
                    if not _is_the_sources_own(unit, plain[each], ours[each], referee[each])
                ]
            ):
                continue
            first, *others = left
            sides = {"plain": plain[first], "ctcc": ours[first], "plain -O0": referee[first]}
            lines = [
                f"Nest {nest} differs under {shlex.join(command)}",
                f"at line {first + 1} of calls.txt and {len(others)} more: {unit.calls[first].description}",
                *(f"  {side:<10}{answer._asdict()}" for side, answer in sides.items()),
                unit.functions[nest],
            ]
            result.differences.append("\n".join(lines))

    def _plain(self, unit: Unit, folder: Path, name: str, flags: Sequence[str]) -> list[_Answer]:
        self._run([unit.command, *flags, "-c", unit.file_name, "-o", f"{name}.o"], folder)
        answers = self._answers(unit, folder, name, [f"{name}.o", *flags])
        for call, answer in zip(unit.calls, answers, strict=True):
            if answer.digest.startswith(("SIG", "endless")):
                details = f"{call.description}\n{unit.functions[call.nest]}"
                raise _StepFailed(f"Without ctcc, the {name} build gives {answer.digest}: {details}")
        return answers

    def _answers(self, unit: Unit, folder: Path, name: str, inputs: list[str]) -> list[_Answer]:
        target = (each for each in unit.flags if each.startswith(("--target", "-fopenmp")))
        self._run([unit.command, *target, self._driver, *inputs, "-lm", "-o", name], folder)
        answers = [
            _Answer(*line.split())
            for line in self._run([*self._emulator, f"./{name}"], folder, "calls.txt").splitlines()
        ]
        if len(answers) != len(unit.calls):
            raise _StepFailed(f"./{name} answered {len(answers)} of {len(unit.calls)} calls.")
        return answers

    def _run(self, command: Sequence[str], folder: Path, reading: str | None = None) -> str:
        line = shlex.join(command) + (f" <{reading} >{command[-1]}.txt" if reading else "")
        with (folder / "commands.sh").open("a") as script:
            script.write(f"{line}\n")
        given = (folder / reading).read_text() if reading else ""
        limited = ["timeout", "--foreground", str(_STEP_LIMIT_SECONDS), *command]
        finished = subprocess.run(
            limited, cwd=folder, env=self._variables, input=given, capture_output=True, text=True, check=False
        )
        if finished.returncode:
            raise _StepFailed(f"{line} ended with status {finished.returncode}:\n{finished.stderr[-3000:]}")
        return finished.stdout


def _agree(unit: Unit, call: Call, plain: _Answer, ours: _Answer) -> bool:
    # In C, `<` raises "invalid" for a NaN. clang's vector code does so, and its scalar code does not.
    allowed = plain.exceptions + "i" * (call.has_nans and unit.compiler.startswith("clang"))
    return plain[:2] == ours[:2] and set(ours.exceptions) <= set(allowed)


def _is_the_sources_own(unit: Unit, plain: _Answer, ours: _Answer, unoptimised: _Answer) -> bool:
    """An exception that the source calls for, and the plain build optimised away with a dead result.

    Or one from the user's loop alone under clang, which moves operations with no regard to the flags.
    """
    is_clangs = ours.runs == "0" and unit.compiler.startswith("clang")
    allowed = set(plain.exceptions + unoptimised.exceptions)
    return plain[:2] == ours[:2] and (is_clangs or set(ours.exceptions) <= allowed)

"""Building, testing and running one program with one compiler."""

import hashlib
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Any, Literal

import msgspec

from benchmarks.real_programs.debian import install_missing, source_tree, version_of
from benchmarks.real_programs.inputs import generated_inputs
from benchmarks.real_programs.recipes import BASE_PACKAGES, RECIPES
from benchmarks.real_programs.recording import recorder
from benchmarks.real_programs.workspace import CTCC_FOR, build_folder, environment
from ctcc.atomic import write_atomically

SIDES = ("gcc", "ctcc")
_STEP_LIMIT_SECONDS = 7200
# One test's verdict, as automake, ctest, GoogleTest and tinyxml2 print it.
_VERDICT = re.compile(
    r"^(?:X?PASS|X?FAIL|SKIP|ERROR): \S+$|Test +#\d+: \S+ \.+[ *]*\w+|\[ +(?:OK|FAILED) +\] \w+\.\w+"
    r"|^\[(?:pass|fail)\]",
    re.MULTILINE,
)


class Outcome(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    package_version: str
    failed_steps: list[str] = []
    seconds: dict[str, float] = {}
    verdicts: list[str] = []
    output_digest: str | None = None
    compiles: dict[str, Any] = {}  # as `ctcc status --json` gives them


def saved_outcome(program: str, side: str, work: Path) -> Outcome | None:
    path = build_folder(work, program, side) / "outcome.json"
    return msgspec.json.decode(path.read_bytes(), type=Outcome) if path.exists() else None


def build_and_test(program: str, side: str, work: Path) -> Outcome:
    """Start from a fresh copy of the source, and leave the tree, the logs and the outcome behind."""
    recipe, folder = RECIPES[program], _fresh_copy(program, side, work)
    variables = environment(folder / "home") | _variables(side, work)

    outcome = Outcome(package_version=version_of(source_tree(program, work)))
    for step in ("configure", "build", "test", "workload"):
        started = time.perf_counter()
        if not _run_step(step, getattr(recipe, step), folder, variables):
            outcome.failed_steps.append(step)
        outcome.seconds[step] = round(time.perf_counter() - started, 1)
        if {"configure", "build"}.intersection(outcome.failed_steps):
            break
    else:
        outcome.verdicts = sorted(_VERDICT.findall((folder / "test.log").read_text(errors="replace")))
        if output := (folder / "workload.out").read_bytes():
            outcome.output_digest = hashlib.sha256(output).hexdigest()
    if side == "ctcc":
        status = subprocess.check_output([CTCC_FOR["gcc"], "status", "--json"], env=variables)
        outcome.compiles = msgspec.json.decode(status)["compiles"]
    write_atomically(folder / "outcome.json", msgspec.json.encode(outcome))
    return outcome


def recorded_build(program: str, work: Path) -> Path:
    """The log of a plain build's commands. The program is built once, and not tested."""
    folder = build_folder(work, program, "recorded")
    if not (folder / "finished").exists():
        _fresh_copy(program, "recorded", work)
        variables = environment(folder / "home") | _variables("gcc", work)
        for step in ("configure", "build"):
            if not _run_step(step, getattr(RECIPES[program], step), folder, variables):
                raise SystemExit(f"{program} does not build with gcc; see {folder / step}.log.")
        (folder / "finished").touch()
    return folder / "commands"


def _fresh_copy(program: str, side: str, work: Path) -> Path:
    install_missing((*BASE_PACKAGES, *RECIPES[program].packages))
    folder = build_folder(work, program, side)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source_tree(program, work), folder / "tree", symlinks=True)
    return folder


def _variables(side: str, work: Path) -> dict[str, str]:
    compilers = CTCC_FOR if side == "ctcc" else {name: str(recorder(name, work)) for name in CTCC_FOR}
    return {
        "CC": compilers["gcc"],
        "CXX": compilers["g++"],
        "INPUTS": str(generated_inputs(work)),
        "SCRIPTS": str(Path(__file__).with_name("scripts")),
        "PYTHON": sys.executable,
    }


def _run_step(step: str, script: str, folder: Path, variables: dict[str, str]) -> bool:
    commands = folder / ("probes" if step == "configure" else "commands")
    commands.mkdir(exist_ok=True)
    with (folder / f"{step}.log").open("wb") as log:
        output: IO[bytes] = (folder / "workload.out").open("wb") if step == "workload" else log
        with output:
            finished = subprocess.run(
                ["timeout", str(_STEP_LIMIT_SECONDS), "bash", "-e", "-o", "pipefail", "-c", script],
                cwd=folder / "tree",
                env=variables | {"COMMAND_LOG": str(commands)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                check=False,
            )
    return finished.returncode == 0

"""The searches that are compared. Each runs as a process of its own, so its wall time includes starting."""

import json
import shutil
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.search.gcc_space import usable_switches
from benchmarks.search.workspace import (
    WINNER,
    Saved,
    built_baseline,
    compiler_for,
    load,
    save,
    search_environment,
)
from ctcc.errors import CtccError
from ctcc.tuners.kernels import Kernel

SEARCHES = ("ctcc", "ctcc-short", "ctcc-gcc", "opentuner", "random", "random-short", "tpe", "tpe-short")
FULL_BUDGETS = (50, 10)
_CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Method:
    name: str  # one of SEARCHES
    trials: int

    @property
    def tool(self) -> str:
        return self.name.removesuffix("-short")

    @property
    def label(self) -> str:
        return f"{self.tool}-{self.trials}"

    def folder(self, kernel: Kernel, work: Path) -> Path:
        return work / kernel.name / self.label


class Searched(Saved):
    wall: float
    building: float
    running: float
    trials: int
    failed: int
    claimed: float  # the speed-up, as the tool itself saw it

    @property
    def own(self) -> float:
        return self.wall - self.building - self.running


def run_search(method: Method, kernel: Kernel, work: Path) -> Searched:
    folder = method.folder(kernel, work)
    if saved := load(folder / "result.json", Searched):
        return saved
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    argv = _command(method, kernel, work)
    variables = search_environment(folder, work / "cache") | {"PYTHONPATH": str(_CHECKOUT)}
    with (folder / "summary.json").open("wb") as output, (folder / "log").open("wb") as log:
        started = time.perf_counter()
        status = subprocess.call(argv, cwd=folder, env=variables, stdout=output, stderr=log)
        wall = time.perf_counter() - started
    if status:
        raise CtccError(f"{method.label} failed on {kernel.name} with status {status}. See {log.name}.")
    summary = json.loads((folder / "summary.json").read_bytes())
    seconds = summary["seconds"]
    failed = sum(not each["speedup"] for each in summary["candidates"])
    result = Searched(
        wall, seconds["building"], seconds["running"], len(summary["candidates"]), failed, summary["speedup"]
    )
    save(folder / "result.json", result)
    return result


def _command(method: Method, kernel: Kernel, work: Path) -> list[str]:
    gcc, ctcc = compiler_for(kernel, "gcc"), compiler_for(kernel, "ctcc")
    arguments = [*kernel.compile_arguments("double"), "-o", WINNER]
    if method.tool in ("ctcc", "ctcc-gcc"):
        named = [gcc] if method.tool == "ctcc-gcc" else []
        explore = [str(Path(sys.executable).with_name(ctcc)), "--explore", str(method.trials), "--json"]
        return [*explore, *named, "-O2", *arguments]
    # With one seed for all, every program would be given the same draws.
    budget = [str(method.trials), str(zlib.crc32(kernel.name.encode()))]
    if method.tool == "opentuner":
        given = [kernel.name, str(built_baseline(kernel, work)), *usable_switches(work)]
        return [sys.executable, "-m", "benchmarks.search.with_opentuner", *budget, *given]
    module = "benchmarks.search.with_other_strategy"
    return [sys.executable, "-m", module, *budget, method.tool, ctcc, "-O2", *arguments]

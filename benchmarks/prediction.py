"""Measures plain `ctcc`, and the model's choice, on held-out programs: `python -m benchmarks.prediction`.

Each kernel is built by ctcc, with the native flags and with every general entry of the portfolio, and all are
timed together against the same compiler's -O2. The real programs are those that gave no training data.
Finished programs are not measured again. Exits with 1 if a target is missed.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

import numpy as np

from benchmarks.campaign.hot_files import PROGRAMS
from benchmarks.real_programs.debian import source_tree
from benchmarks.real_programs.timing import run
from benchmarks.real_programs.tuning_cases import CASES, inputs_for
from benchmarks.real_programs.workspace import CTCC_FOR, environment, print_table
from ctcc.atomic import write_atomically
from ctcc.learning.evaluation import nearest_choices
from ctcc.learning.examples import collect
from ctcc.learning.forest import quantise
from ctcc.learning.model import load_model
from ctcc.learning.table import tabulate
from ctcc.learning.training import PLAIN_PLACE, places_of
from ctcc.locations import cache_folder
from ctcc.searching.machine_code import fingerprint_and_size
from ctcc.store.exchange import shipped_records
from ctcc.toolchains.knobs import suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.explore import workbench
from ctcc.tuners.file.request import Workloads, read_sources
from ctcc.tuners.kernel_runs import kernel_command, wrapper_for
from ctcc.tuners.kernels import Kernel, all_kernels
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.pairing import median_interval
from ctcc.tuning.processes import Launch

COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang-19", "clang++-19")}
NATIVE = ("-O3", "-march=native", "-ffp-contract=off")
SLOWER = -math.log(1.05)

Measured = dict[str, Any]  # `times` of each build, round by round, and a kernel's `features`


def measure_kernel(kernel: Kernel, family: str, rounds: int) -> Measured:
    compiler = COMPILERS[family][kernel.language == "c++"]
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        programs = {name: Path(scratch, f"{name:_<15}", kernel.name) for name in ("-O2", "native", "ctcc")}
        words = {name: [compiler, *kernel_command(kernel, "double", path)] for name, path in programs.items()}
        for path in programs.values():
            path.parent.mkdir()
        commands = [words["-O2"], [*words["native"], *NATIVE], [CTCC_FOR["gcc"], *words["ctcc"]]]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(subprocess.check_call, commands))
        sources = read_sources(wrapper_for(kernel), words["-O2"])
        entries = {str(n): entry for n, entry in enumerate(PORTFOLIO[family]) if suits_any_unit(entry)}
        with workbench(sources, Workloads()) as (builds, runner):
            wanted = [sources.baseline | entry for entry in entries.values()]
            for name, built in zip(entries, runner.build(wanted), strict=True):
                # A compile that fails falls back to the user's own flags.
                launches = getattr(built, "launches", None)
                programs[name] = Path(launches[0].argv[0]) if launches else programs["-O2"]
            codes = {name: fingerprint_and_size(path)[0] for name, path in programs.items()}
            distinct = {codes[name]: Launch((str(path),)) for name, path in programs.items()}
            times = _timed({**distinct, "control": distinct[codes["-O2"]]}, rounds)
        return {
            "times": {name: times[code] for name, code in (codes | {"control": "control"}).items()},
            "features": builds.sources.own.features(),
            "hardware": builds.sources.own.machine.properties(),
        }


def measure_real(name: str, family: str, rounds: int, work: Path) -> Measured:
    case, (cc, cxx) = CASES[name], COMPILERS[family]
    scripts = Path(__file__).with_name("real_programs") / "scripts"
    shared = {**os.environ, "SCRIPTS": str(scripts.resolve()), "INPUTS": str(inputs_for("scoring", work))}
    sides = {
        "-O2": {"CC": cc, "CXX": cxx},
        "ctcc": {"CC": CTCC_FOR["gcc"], "CXX": CTCC_FOR["g++"], "CTCC_CC": cc, "CTCC_CXX": cxx},
    }
    with tempfile.TemporaryDirectory(prefix="ctcc-") as scratch:
        launches = {}
        for number, (side, compilers) in enumerate(sides.items()):
            tree = Path(shutil.copytree(source_tree(name, work), Path(scratch, str(number)), symlinks=True))
            for step in (case.prepare, case.configure, case.build):
                run(["/bin/sh", "-ec", step], tree, shared | compilers)
            launches[side] = Launch(("/bin/sh", "-c", case.scoring_run or case.run), str(tree), shared)
        return {"times": _timed(launches | {"control": launches["-O2"]}, rounds)}


def _timed(launches: dict[str, Launch], rounds: int) -> dict[str, list[float]]:
    """Stops if any output differs from the first's."""
    comparisons = compare_launches(list(launches.values()), rounds)
    return {
        name: [seconds for (seconds,) in comparison.timings.costs]
        for name, comparison in zip(launches, comparisons, strict=True)
    }


def gains(measured: Measured, build: str, rounds: slice = slice(None)) -> list[float]:
    pairs = zip(measured["times"]["-O2"], measured["times"][build], strict=True)
    return [math.log(plain / seconds) for plain, seconds in pairs][rounds]


def ceiling(measured: Measured) -> float:
    """The best entry by the odd rounds, scored on the even ones, and the reverse."""
    entries = [name for name in measured["times"] if name.isdigit() or name == "-O2"]
    odd, even = slice(1, None, 2), slice(0, None, 2)
    return fmean(
        median(gains(measured, max(entries, key=lambda name: median(gains(measured, name, choice))), score))
        for choice, score in ((odd, even), (even, odd))
    )


def columns_for(family: str, kernels: dict[str, Measured]) -> dict[str, list[float]]:
    """Each way of choosing, with its log gain on each kernel."""
    table = tabulate(collect(shipped_records(), ()).by_family()[family])
    described = [each["features"] | each["hardware"] for each in kernels.values()]
    rows = [
        [quantise(each.get(name, 0.0)) for name in table.features + table.properties] for each in described
    ]
    nearest = nearest_choices(table, np.array(rows)).tolist()
    model = load_model(frozen=True)
    fixed = model.fixed_choice(family)
    predictions = [model.choose(family, each["features"], each["hardware"]) for each in kernels.values()]
    builds = {name: [name] * len(kernels) for name in ("ctcc", "native", "control")}
    places = {
        "model": places_of(family, [each or fixed for each in predictions]).tolist(),
        "fixed": places_of(family, [fixed] * len(kernels)).tolist(),
        "nearest": nearest,
    }
    for column, chosen in places.items():
        builds[column] = ["-O2" if place == PLAIN_PLACE else str(place) for place in chosen]
    return {
        column: [median(gains(each, build)) for each, build in zip(kernels.values(), chosen, strict=True)]
        for column, chosen in builds.items()
    } | {"ceiling": [ceiling(each) for each in kernels.values()]}


def _mean(logs: list[float]) -> str:
    """With its 95% interval over programs."""
    spread = 2 * stdev(logs) / math.sqrt(len(logs))
    return "{:.3f} ({:.2f}–{:.2f})".format(*(math.exp(fmean(logs) + each) for each in (0, -spread, spread)))


def _is_slower(measured: Measured) -> bool:
    interval = median_interval(gains(measured, "ctcc"))
    return interval is not None and interval[1] < SLOWER


def report(family: str, results: dict[str, Measured]) -> list[str]:
    """Prints the tables, and gives the targets that were missed."""
    kernels = {name: each for name, each in results.items() if name not in CASES}
    real = {name: each for name, each in results.items() if name in CASES}
    columns = columns_for(family, kernels)
    rows = [
        [name, *(f"{math.exp(logs[n]):.2f}" for logs in columns.values())] for n, name in enumerate(kernels)
    ]
    print_table([family, *columns], [*rows, ["geometric mean", *map(_mean, columns.values())]])
    leads = {
        f"{one} over {other}": [a - b for a, b in zip(columns[one], columns[other], strict=True)]
        for one, other in (("ctcc", "native"), ("model", "nearest"), ("model", "fixed"))
    }
    closed = fmean(leads["model over fixed"]) / (fmean(columns["ceiling"]) - fmean(columns["fixed"]))
    on_real = {build: [median(gains(each, build)) for each in real.values()] for build in ("ctcc", "control")}
    slower = [name for name, each in results.items() if _is_slower(each)]
    below = [name for name, each in results.items() if median(gains(each, "ctcc")) < SLOWER]
    figures = [[name, _mean(logs)] for name, logs in leads.items()]
    figures += [["distance to the ceiling closed", f"{closed:.0%}"]]
    figures += [[f"real programs, {build}", _mean(logs)] for build, logs in on_real.items() if len(logs) > 1]
    figures += [[name, f"{math.exp(gain):.3f}"] for name, gain in zip(real, on_real["ctcc"], strict=True)]
    figures += [["over 5% slower", ", ".join(slower)], ["by the median alone", ", ".join(below)]]
    print_table([family, "Figure"], figures)
    targets = {
        "1.10× over the native flags": fmean(leads["ctcc over native"]) >= math.log(1.1),
        "the model ahead of nearest neighbour": fmean(leads["model over nearest"]) > 0,
        "half the distance to the ceiling": closed >= 0.5,
        "at most 1 in 20 over 5% slower": len(slower) <= len(results) / 20,
        "real programs no slower": sum(on_real["ctcc"]) >= 0,
    }
    return [f"{family}: {target}" for target, met in targets.items() if not met]


def main() -> None:
    kernels = {kernel.name: kernel for kernel in all_kernels() if kernel.held_out}
    names = [*kernels, *(name for name in CASES if name not in PROGRAMS)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="*", help="only these, among them at least two kernels")
    parser.add_argument("--work", type=Path, default=Path(f"{cache_folder()}-real-programs"))
    parser.add_argument("--rounds", type=int, default=14)
    options = parser.parse_args()
    if unknown := set(options.programs) - set(names):
        parser.error(f"{unknown.pop()} is not held out; choose from {', '.join(names)}")
    if options.programs and len(kernels.keys() & options.programs) < 2:
        parser.error("an interval over programs needs at least two kernels; name more")
    work = options.work.resolve()
    variables = environment(work / "prediction/home") | {"CTCC_FROZEN": "1"}
    os.environ.clear()
    os.environ.update(variables)
    results: dict[str, dict[str, Measured]] = {family: {} for family in COMPILERS}
    for name in options.programs or names:
        for family in COMPILERS:
            if not (saved := work / f"prediction/{name}-{family}-v2.json").exists():
                measured = (
                    measure_kernel(kernels[name], family, options.rounds)
                    if name in kernels
                    else measure_real(name, family, options.rounds, work)
                )
                saved.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(saved, json.dumps(measured).encode())
            results[family][name] = json.loads(saved.read_text())
    if missed := [each for item in results.items() for each in report(*item)]:
        raise SystemExit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()

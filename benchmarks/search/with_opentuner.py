"""OpenTuner's default ensemble over gcc's options. Works in the current folder, and prints a summary.

Arguments: TRIALS SEED KERNEL BASELINE-PROGRAM SWITCHES...
"""

import argparse
import json
import math
import random
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy
import opentuner
from opentuner.search import manipulator
from opentuner.tuningrunmain import TuningRunMain

from benchmarks.search.gcc_space import CHOICES, DEFAULT, PARAMETERS, spell
from benchmarks.search.workspace import WINNER, build, output_of
from ctcc.machine.detect import detect_hardware
from ctcc.tuners.kernels import Kernel, find_kernel

_RUNS = 3
_HOPELESS = 1.3  # times the best so far; such a build is run only once


class GccTuner(opentuner.MeasurementInterface):  # type: ignore[misc]
    def __init__(self, options: argparse.Namespace, space: Any, kernel: Kernel, baseline: Path) -> None:
        super().__init__(options, manipulator=space)
        self._kernel, self._expected = kernel, output_of(baseline)
        self._builds = Path("builds").resolve()
        self.seconds = {"building": 0.0, "running": 0.0}
        self._best = math.inf
        self._known: dict[str, float] = {}  # seconds, by command
        self._baseline = median(self._time(baseline, 60) for _ in range(_RUNS))
        shutil.copy(baseline, WINNER)

    def summary(self) -> dict[str, Any]:
        shutil.rmtree(self._builds)
        speedup = self._baseline / self._best or 1.0
        candidates = [
            {"command": command, "speedup": self._baseline / seconds or None}
            for command, seconds in self._known.items()
        ]
        return {"speedup": speedup, "candidates": candidates, "seconds": self.seconds}

    def pre_process(self) -> None:
        self._batch_started: float | None = time.perf_counter()

    def compile(self, configuration: dict[str, str | int], number: int) -> bool:
        command = _command(configuration)
        return command in self._known or not build(self._kernel, command, self._built_at(number)).returncode

    def run_precompiled(self, desired: Any, _input: Any, _limit: float, compiled: bool, number: int) -> Any:
        if self._batch_started:
            self.seconds["building"] += time.perf_counter() - self._batch_started
            self._batch_started = None
        command = _command(desired.configuration.data)
        if command not in self._known:
            self._known[command] = self._measure(self._built_at(number)) if compiled else math.inf
        seconds = self._known[command]
        return opentuner.Result(state="OK" if seconds < math.inf else "ERROR", time=seconds)

    def extra_convergence_criteria(self, _results: Any) -> bool:
        """Unlike --test-limit, this charges nothing for a repeated configuration."""
        return bool(len(self._known) >= self.args.trials)

    def _built_at(self, number: int) -> Path:
        return self._builds / f"{number:05d}"

    def _measure(self, program: Path) -> float:
        limit = 3 * self._baseline + 1
        times = [self._time(program, limit)]
        if times[0] < _HOPELESS * self._best:
            times += [self._time(program, limit) for _ in range(_RUNS - 1)]
        seconds = math.inf if math.inf in times else median(times)
        if seconds < self._best:
            self._best = seconds
            shutil.copy(program, WINNER)
        return seconds

    def _time(self, program: Path, limit: float) -> float:
        """Infinite if its output is wrong."""
        started = time.perf_counter()
        output = output_of(program, limit)
        seconds = time.perf_counter() - started
        self.seconds["running"] += seconds
        return seconds if output == self._expected else math.inf


def _command(configuration: dict[str, str | int]) -> str:
    return " ".join(["gcc", *spell(configuration)])


def gcc_space(switches: list[str]) -> Any:
    choices = CHOICES | dict.fromkeys(switches, ("on", "off", DEFAULT))
    return manipulator.ConfigurationManipulator(
        [
            *(manipulator.EnumParameter(name, values) for name, values in choices.items()),
            *(manipulator.LogIntegerParameter(name, *bounds) for name, bounds in PARAMETERS.items()),
        ]
    )


def main() -> None:
    trials, seed, kernel, baseline, *switches = sys.argv[1:]
    random.seed(int(seed))
    numpy.random.seed(int(seed))
    cores = detect_hardware(with_gpus=False).cores
    options = opentuner.default_argparser().parse_args(
        ["--database=opentuner.sqlite", "--no-dups", "--parallel-compile", f"--parallelism={min(cores, 4)}"]
    )
    options.trials = int(trials)
    tuner = GccTuner(options, gcc_space(switches), find_kernel(kernel), Path(baseline))
    TuningRunMain(tuner, options).main()
    print(json.dumps(tuner.summary()))


if __name__ == "__main__":
    main()

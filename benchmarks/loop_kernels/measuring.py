"""Checks and times the builds of one kernel at one size, and keeps the result for as long as their code."""

import hashlib
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import msgspec

from benchmarks.kernel_times import Times, measure
from benchmarks.loop_kernels.recipes import Recipe
from ctcc.atomic import write_atomically
from ctcc.errors import CtccError
from ctcc.searching.machine_code import fingerprint_and_size
from ctcc.tuning.subject import Rules

# `_wrong_builds` has compared the outputs, each with that of the compiler under the same flags.
_STATUS_ONLY = Rules(check="true", watch_files=False)
_PATIENCE_SECONDS = 600


class Result(msgspec.Struct):
    times: Times
    wrong: list[str]  # Builds that failed or gave other output, and were not timed.


def result_of(
    recipes: dict[str, Recipe],
    programs: Mapping[Recipe, Path],
    arguments: tuple[str, ...],
    rounds: int,
    folder: Path,
    fresh: bool,
) -> Result:
    """CtccError if a build by the compiler alone fails."""
    codes = {
        recipe: fingerprint_and_size(programs[recipe])[0]
        for each in recipes.values()
        for recipe in (each, each.reference)
    }
    facts = (
        [(name, codes[each], codes[each.reference]) for name, each in recipes.items()],
        arguments,
        rounds,
    )
    saved = folder / f"{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}.json"
    if not fresh:
        try:
            return msgspec.json.decode(saved.read_bytes(), type=Result)
        except (OSError, msgspec.DecodeError):
            pass
    # One thread, so that the figures are of the code and not of the cores that happen to be free.
    variables = os.environ | {"OMP_NUM_THREADS": "1"}
    distinct = {code: programs[recipe] for recipe, code in codes.items()}
    outputs = {code: _output(program, arguments, variables) for code, program in distinct.items()}
    wrong = _wrong_builds(recipes, {recipe: outputs[code] for recipe, code in codes.items()})
    right = {name: programs[recipe] for name, recipe in recipes.items() if name not in wrong}
    times = measure(right, rounds, arguments, variables, _STATUS_ONLY) if "now" in right else {}
    result = Result(times, wrong)
    write_atomically(saved, msgspec.json.encode(result))
    return result


def _output(program: Path, arguments: tuple[str, ...], variables: Mapping[str, str]) -> bytes | None:
    """None if it fails."""
    try:
        finished = subprocess.run(
            [program, *arguments], env=variables, capture_output=True, timeout=_PATIENCE_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        return None
    return finished.stdout


def _wrong_builds(recipes: dict[str, Recipe], outputs: dict[Recipe, bytes | None]) -> list[str]:
    for recipe in recipes.values():
        if outputs[recipe.reference] is None:
            raise CtccError(f"it fails with the compiler alone, under {' '.join(recipe.reference.flags)}")
    return [name for name, recipe in recipes.items() if outputs[recipe] != outputs[recipe.reference]]

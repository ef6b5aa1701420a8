"""Where a nest's schedules come from: a search's winner if there is one, and else the model."""

from __future__ import annotations

import os
from dataclasses import replace
from math import log
from typing import TYPE_CHECKING, Annotated

import msgspec

from ctcc.driver.nest_conditions import options_for_timing
from ctcc.driver.watched import Watched
from ctcc.driver.winners import NESTS, family_folder, winner_path
from ctcc.learning.nest_model import load_nest_model, model_paths
from ctcc.locations import write_state
from ctcc.loops.choose import Forecast
from ctcc.loops.problem import Problem, Wish

if TYPE_CHECKING:
    from ctcc.driver.job import Job

_VERSION, _MOST_BYTES = 1, 2**16


class NestWinner(msgspec.Struct, kw_only=True):
    """By the name of each finalist, its speed-up at each size, or None where it may lose."""

    version: Annotated[int, msgspec.Meta(ge=_VERSION, le=_VERSION)] = _VERSION
    speedups: dict[str, list[Annotated[float, msgspec.Meta(gt=0, le=1e6)] | None]]

    def forecasts(self, problem: Problem) -> list[Forecast] | None:
        """A name only selects among the nest's own candidates. None if the names are not of this nest."""
        space = problem.space
        named = {space.schedule(x).name: x for each in space.legal_shapes() for x in space.variants(each)}
        found = [
            Forecast(named[name], tuple(each and log(each) for each in speedups))
            for name, speedups in self.speedups.items()
            if name in named and len(speedups) == len(problem.sizes)
        ]
        return found if found or not self.speedups else None

    def write(self, path: str) -> None:
        write_state(path, msgspec.json.encode(self))


def read_nest_winner(path: str) -> NestWinner | None:
    """None for a missing or damaged file too."""
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(_MOST_BYTES), type=NestWinner)
    except (OSError, ValueError, RecursionError):
        return None


class NestAdviser:
    """`watched` has the files that its answers rest on. With `is_frozen`, only the shipped model speaks."""

    def __init__(self, job: Job, is_frozen: bool) -> None:
        self._job, self._is_frozen, self.watched = job, is_frozen, Watched()
        self.watched.add(model_paths(is_frozen))
        self.model = load_nest_model(is_frozen)
        self.hardware = job.speller.hardware.properties() if job.speller.hardware else None

    def forecasts(self, problem: Problem) -> tuple[list[Forecast], bool]:
        winner = self._winner(problem)
        if winner and (measured := winner.forecasts(problem)) is not None:
            return measured, True
        return self.model.forecasts(problem, self.hardware), False

    def winner_path(self, problem: Problem) -> str:
        job, build = self._job, replace(problem.build, standard="", seen_fusion=None, interposes=False)
        compiled = job.compiler.family, job.compiler.version, options_for_timing(job.invocation, build)
        return winner_path(
            NESTS, problem.digest, compiled, build.is_loose, build.architecture, job.machine.key()
        )

    def _winner(self, problem: Problem) -> NestWinner | None:
        job = self._job
        if self._is_frozen or problem.wish != Wish() or (job.is_cross and job.speller.hardware is None):
            return None
        if not os.path.isdir(folder := family_folder(NESTS)):
            self.watched.add([folder])
            return None
        self.watched.add([path := self.winner_path(problem)])
        return read_nest_winner(path)

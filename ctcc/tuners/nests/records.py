"""Turns a nest's timings into records."""

from collections.abc import Mapping

from msgspec import Struct

from ctcc.driver.target import this_machine
from ctcc.loops.description import FEATURE_VERSION
from ctcc.loops.problem import Problem
from ctcc.loops.space import Candidate
from ctcc.searching.records import stored_compiler, stored_machine
from ctcc.store.record import CompilerVersion, NestRecord
from ctcc.toolchains.compiler import Compiler
from ctcc.tuners.nests.bench import USERS_LOOP, Timings


class Described(Struct):
    """All of a nest's records but the timings. `rows` are by schedule, and then by size."""

    program: str
    nest: str
    compiler: CompilerVersion
    sizes: list[str]
    features: list[list[int]]
    rows: dict[str, list[list[int]]]

    def records(self, timings: Timings) -> list[NestRecord]:
        """Other work only ever slows a run, so each version's quickest counts."""
        found = []
        for place, times in enumerate(timings.sizes):
            if names := [name for name in self.rows if name in times]:
                record = NestRecord(
                    program=self.program,
                    nest=self.nest,
                    size=self.sizes[place],  # type: ignore[arg-type]
                    compiler=self.compiler,
                    hardware=stored_machine(this_machine()),
                    feature_version=FEATURE_VERSION,
                    features=self.features[place],
                    schedules=names,
                    schedule_features=[number for name in names for number in self.rows[name][place]],
                    speedups=[float(f"{min(times[USERS_LOOP]) / min(times[name]):.3g}") for name in names],
                )
                found.append(record)
        return found


def described(
    problem: Problem, candidates: Mapping[str, Candidate], program: str, compiler: Compiler
) -> Described:
    rows = {name: problem.describer.of_schedule(each) for name, each in candidates.items()}
    sizes = [each.name for each in problem.sizes]
    return Described(
        program, problem.digest, stored_compiler(compiler), sizes, problem.describer.of_nest, rows
    )

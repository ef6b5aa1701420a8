"""`ctcc --explore --cluster`."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ctcc.driver.winners import read_winner
from ctcc.learning.model import MODEL_FILE
from ctcc.locations import data_folder, write_state
from ctcc.saving import save
from ctcc.searching.cluster_opening import open_cluster, read_table
from ctcc.searching.destinations import mentioned
from ctcc.searching.openmp.rejections import with_rejections_explained
from ctcc.searching.recording import SearchSetup, search_and_record
from ctcc.searching.summary import ProgramSummary, seconds_of
from ctcc.store.database import Store
from ctcc.store.record import RunRecord
from ctcc.tuners.cluster.packing import RemoteCommand, add_mentioned, describe, pack
from ctcc.tuners.file.builds import FileBuilds
from ctcc.tuners.file.explore import conclude, hot_loops_of, survey_program, workbench
from ctcc.tuners.file.request import (
    Workloads,
    check_command,
    named_inputs,
    read_sources,
    require_destinations,
)
from ctcc.tuners.hot_loops import HotLoop
from ctcc.tuning.cluster.sent_files import relocated
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer, Result


@dataclass(frozen=True)
class Exploration:
    """What the user asked for."""

    called_as: str
    arguments: list[str]
    workloads: Workloads
    named: Sequence[str] = ()  # the paths of what was sent


@dataclass(frozen=True)
class _ProgramResult:
    summary: ProgramSummary
    program: bytes
    winners: dict[str, bytes]  # by their paths in the data folder
    runs: list[RunRecord]


def explore_on_cluster(
    where: str, asked: Exploration, send: list[str], reports: list[Path], budget: Budget, observer: Observer
) -> ProgramSummary:
    table, workloads = read_table(where), asked.workloads
    command = RemoteCommand(asked.called_as, asked.arguments)
    check_command(command.invocation)
    output, model = Path(command.invocation.output or "a.out"), Path(data_folder(), MODEL_FILE)
    options_files = [word[1:] for word in asked.arguments if word.startswith("@")]
    require_destinations(output, reports, [*named_inputs(command.invocation), *options_files], workloads)
    sent = pack(table, send)
    command.pack(sent)
    add_mentioned(sent, mentioned([*workloads.runs, workloads.rules.check]))
    request = replace(asked, arguments=command.arguments(sent), named=sent.named)
    with open_cluster(table, observer.note, command.compiler) as cluster:
        observer.note(describe(sent))
        with cluster.runner(_open_station, request, sent) as runner:
            setup = runner.call(_FileStation.survey, model.read_bytes() if model.is_file() else b"")
            result = search_and_record(runner, setup, budget, observer)
            found = runner.call(_FileStation.collect, result)
            save(output, found.program, is_code=True)
            _keep_winners(found.winners)
            Store().add(found.runs)
            found.summary.update(
                {"output": str(output), "seconds": seconds_of(runner.account()), "cluster": cluster.summary()}
            )
    return with_rejections_explained(found.summary, observer)


def _keep_winners(files: dict[str, bytes]) -> None:
    """They are keyed by the workers' hardware and compilers. "No gain" replaces no earlier winner."""
    for name, content in files.items():
        path = Path(data_folder(), "winners", name)
        if not (read_winner(str(path)) and json.loads(content)["speedup"] == 1):
            write_state(path, content)


class _FileStation(Station):
    def __init__(self, builds: FileBuilds, workloads: Workloads, runner: LocalRunner) -> None:
        super().__init__(runner, " ".join(unit.digest for unit in builds.sources.own.units))
        self._files, self._workloads = builds, workloads
        self.progress += builds.sources.notes

    @cached_property
    def _hot(self) -> list[HotLoop]:
        return (
            [] if self.runner.processes.stopped else hot_loops_of(self._files, self._workloads, self.runner)
        )

    def survey(self, model: bytes) -> SearchSetup:
        if model:
            Path(data_folder(), MODEL_FILE).write_bytes(model)
        return survey_program(self._files, self._workloads, self._hot, self.runner.workers)

    def collect(self, result: Result) -> _ProgramResult:
        self.require(self._files.sources.baseline, result)
        summary = conclude(self._files, self._workloads, self._hot, result, self.runner)
        folder = Path(data_folder(), "winners")
        # A winner's profile goes before it.
        paths = sorted((path for path in folder.rglob("*") if path.is_file()), reverse=True)
        winners = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
        program = self._files.artefact(result.best).program.read_bytes()
        return _ProgramResult(summary, program, winners, Store().runs("openmp"))


@contextlib.contextmanager
def _open_station(request: Exploration) -> Iterator[_FileStation]:
    def moved(text: str) -> str:
        return relocated(text, request.named)

    # A run path in the program names our folder, and not the worker's copy of it.
    libraries = map(os.path.abspath, RemoteCommand(request.called_as, request.arguments).library_folders)
    if found := [*libraries, *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]:
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(found)
    os.environ["CTCC_TARGET"] = moved(os.environ.get("CTCC_TARGET", ""))
    given = request.workloads
    rules = replace(given.rules, check=given.rules.check and moved(given.rules.check))
    workloads = Workloads(tuple(map(moved, given.runs)), tuple(map(moved, given.outputs)), rules)
    sources = read_sources(request.called_as, request.arguments)
    if sources.output.exists() and not sources.output.is_file():  # Only the coordinator writes to a pipe.
        sources = replace(sources, output=Path(os.devnull))
    with workbench(sources, workloads) as (builds, runner):
        yield _FileStation(builds, given, runner)

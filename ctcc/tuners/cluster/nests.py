"""`ctcc --explore --cluster -c`: each host searches whole nests, and one compiles with the winners."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ctcc.driver.target import this_machine
from ctcc.saving import save
from ctcc.searching.cluster_opening import open_cluster, read_table
from ctcc.searching.compile_command import require_sources
from ctcc.searching.destinations import require_writable_program
from ctcc.tuners.cluster.packing import RemoteCommand, describe, pack
from ctcc.tuners.file.request import named_inputs
from ctcc.tuners.nests.explore import (
    FileNests,
    Finding,
    NestSummary,
    compile_with_winners,
    read_nests,
)
from ctcc.tuning.cluster.runner import ClusterRunner
from ctcc.tuning.cluster.station import Station
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.measure import Prebuilt
from ctcc.tuning.plan import Budget
from ctcc.tuning.results import Observer


@dataclass(frozen=True)
class _Request:
    called_as: str
    arguments: list[str]


class _NestStation(Station):
    def __init__(self, request: _Request, nests: FileNests, runner: LocalRunner) -> None:
        super().__init__(runner, " ".join(unit.digest for unit in nests.job.units))
        self._request, self._nests = request, nests

    def inner_nests(self) -> tuple[list[list[int]], list[str]]:
        """Of each nest; and what the user should know."""
        return [self._nests.inside(index) for index in range(len(self._nests.nests))], self._nests.notes

    def search(self, index: int, budget: Budget) -> Finding:
        return self._nests.search(index, budget, this_machine().cores)

    def compile(self, findings: list[Finding]) -> list[bytes]:
        for each in findings:
            each.keep()
        compile_with_winners(self._request.called_as, self._request.arguments, self)
        return [Path(each).read_bytes() for each in self._nests.job.invocation.outputs()]


@contextlib.contextmanager
def _open_station(request: _Request) -> Iterator[_NestStation]:
    nests = read_nests(request.called_as, request.arguments)
    with LocalRunner(Prebuilt()) as runner:
        yield _NestStation(request, nests, runner)


def explore_nests_on_cluster(
    where: str, called_as: str, arguments: list[str], send: list[str], budget: Budget, observer: Observer
) -> NestSummary:
    started, table, command = time.monotonic(), read_table(where), RemoteCommand(called_as, arguments)
    require_sources(command.invocation)
    summary, findings = NestSummary(command.invocation.outputs()), dict[int, Finding]()
    for output in summary.outputs:
        require_writable_program(Path(output), named_inputs(command.invocation), [])
    sent = pack(table, send)
    command.pack(sent)
    with open_cluster(table, observer.note, command.compiler) as cluster:
        observer.note(describe(sent))
        with cluster.runner(_open_station, _Request(called_as, command.arguments(sent)), sent) as runner:
            inner, summary.notes = runner.call(_NestStation.inner_nests)
            # A nest waits for the one around it, whose winner would replace it.
            ready = sorted(set(range(len(inner))).difference(*inner), reverse=True)
            share = Budget(
                budget.trials, budget.seconds and budget.seconds * runner.hosts / max(len(ready), 1)
            )

            def take_nests(host: ClusterRunner) -> None:
                while ready:
                    index = ready.pop()
                    findings[index] = found = host.call(_NestStation.search, index, share)
                    found.keep()
                    observer.note(f"Searched the nest at {found.result.file}:{found.result.line}.")
                    if not found.settles:
                        ready.extend(set(inner[index]).difference(*(inner[each] for each in inner[index])))

            runner.on_each_host(take_nests)
            contents = runner.call(_NestStation.compile, list(findings.values()))
    for output, content in zip(summary.outputs, contents, strict=True):
        save(output, content)
    summary.nests = [findings[index].result for index in sorted(findings)]
    summary.seconds = round(time.monotonic() - started, 1)
    return summary

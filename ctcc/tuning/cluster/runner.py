"""A Runner whose builds and runs happen on a cluster's hosts."""

import contextlib
import inspect
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Concatenate, cast

from ctcc.tuning.cluster.hosts import Connection, HostCounts, Hosts, HostSetup, Lost, RemoteHost
from ctcc.tuning.cluster.roster import Group
from ctcc.tuning.cluster.sent_files import SentFiles
from ctcc.tuning.cluster.station import Station, StationRequest, name_of, plain, typed
from ctcc.tuning.processes import SearchInterrupted
from ctcc.tuning.results import Costs, TimeAccount, TrialOutcome
from ctcc.tuning.runner import Arguments, Moved, Rejected, Value
from ctcc.tuning.space import Settings, SettingsKey, key_of
from ctcc.tuning.subject import BuildFailure, TrialBuild

_MOST_LOSSES = 3
_DEADLY = f"{_MOST_LOSSES} workers were lost while they had it; it may need too much memory"


@dataclass(frozen=True)
class _Build(TrialBuild):
    """Any host can make it again from its settings."""

    settings: Settings = field(default_factory=dict)


@dataclass
class _SharedState:
    """What the runners of all hosts share."""

    started: float = field(default_factory=time.perf_counter)
    builds: dict[SettingsKey, _Build] = field(default_factory=dict)
    baseline: Settings | None = None
    losses: Counter[SettingsKey] = field(default_factory=Counter)


class ClusterRunner:
    """A Runner and a Fleet. It keeps to one host until that is lost."""

    def __init__(
        self, hosts: Hosts, shared: _SharedState | None = None, host: RemoteHost | None = None
    ) -> None:
        self._hosts, self._shared = hosts, shared or _SharedState()
        self._host: RemoteHost | None = host or hosts.take()
        self._signals = hosts.connection.signals
        self._building = self._running = 0.0
        assert hosts.capacity
        self.workers, self.exact = hosts.capacity.workers, hosts.capacity.exact

    @property
    def hosts(self) -> int:
        return max(1, len(self._hosts))

    def call(
        self,
        function: Callable[Concatenate[Any, Arguments], Value],
        *arguments: Arguments.args,
        **_: Arguments.kwargs,
    ) -> Value:
        """Call `function(station, *arguments)` on a host, and again on another if that one is lost."""
        while True:
            with contextlib.suppress(Moved):
                return self._ask(function, *arguments)

    def build(self, batch: Sequence[Settings]) -> list[TrialBuild | BuildFailure]:
        if not batch:
            return []
        if len(batch) == 1 and self._is_deadly(batch[0]):
            return [BuildFailure(_DEADLY)]
        try:
            return self._build(batch)
        except Moved:
            self._shared.losses.update(map(key_of, batch))
            return [build for settings in batch for build in self.build([settings])]

    def fetch(self, builds: Sequence[TrialBuild]) -> None:
        wanted = [cast(_Build, build).settings for build in builds]
        self.build([each for each in wanted if not self._host or key_of(each) not in self._host.built])

    def calibrate(self, baseline: TrialBuild) -> list[Costs]:
        self._shared.baseline = cast(_Build, baseline).settings
        ran = self.call(Station.calibrate, self._shared.baseline)
        self._running = max(self._running, ran.seconds)
        return ran.rounds

    def run(self, build: TrialBuild) -> Costs:
        self._signals.raise_if_stopped()
        settings = cast(_Build, build).settings
        if self._is_deadly(settings):
            raise Rejected(build, TrialOutcome.CRASHED, _DEADLY)
        try:
            ran = self._ask(Station.run, self._shared.baseline, settings)
        except Moved:
            self._shared.losses[key_of(settings)] += 1
            raise
        self._running += ran.seconds
        if ran.fault:
            raise Rejected(build, *ran.fault)
        return ran.rounds[0]

    def take_notes(self) -> list[str]:
        return self._hosts.take_notes()

    def account(self) -> TimeAccount:
        """While hosts work side by side, their mean counts."""
        elapsed = time.perf_counter() - self._shared.started
        return TimeAccount(self._building, self._running, elapsed - self._building - self._running)

    def on_each_host(self, work: Callable[["ClusterRunner"], None]) -> None:
        turns = self._hosts.connection.turns
        runners: list[ClusterRunner] = []
        working: set[Future[None]] = set()
        failure: BaseException | None = None
        idle, most = [self._host or self._hosts.take(), *self._hosts.take_idle()], 1
        self._host = None
        while idle or working:
            for host in idle:
                runner = ClusterRunner(self._hosts, self._shared, host)
                working.add(turns.start(partial(runner._work, work, runners)))
            most = max(most, len(working))
            turns.give_way(working)
            ended = {each for each in working if each.done()}
            working -= ended
            try:
                for each in ended:
                    each.result()
                idle = self._hosts.take_idle() if working and not failure else []
            except (SearchInterrupted, Exception) as error:
                failure, idle = failure or error, []
                self._signals.stop()
        self._building += sum(runner._building for runner in runners) / most
        self._running += sum(runner._running for runner in runners) / most
        if failure:
            raise failure

    def _work(self, work: Callable[["ClusterRunner"], None], finished: list["ClusterRunner"]) -> None:
        try:
            work(self)
        finally:
            if self._building:
                finished.append(self)
            if self._host:
                self._hosts.give_back(self._host)

    def _build(self, batch: Sequence[Settings]) -> list[TrialBuild | BuildFailure]:
        self._signals.raise_if_stopped()
        shared, host = self._shared, self._take_host()
        # With the baseline, so that a build with its machine code is known for what it is.
        asked = [shared.baseline, *batch] if shared.baseline is not None else list(batch)
        started = time.perf_counter()
        answers = self._ask(Station.build, asked)
        self._building += time.perf_counter() - started
        builds: list[TrialBuild | BuildFailure] = []
        for settings, built in zip(asked, answers, strict=True):
            if built.failure:
                builds.append(built.failure)
                continue
            fingerprint = host.aliases.get(built.fingerprint, built.fingerprint)
            ours = shared.builds.setdefault(key_of(settings), _Build(fingerprint, built.size, (), settings))
            host.aliases.setdefault(built.fingerprint, ours.fingerprint)
            host.built.add(key_of(settings))
            builds.append(ours)
        return builds[-len(batch) :]

    def _is_deadly(self, settings: Settings) -> bool:
        return self._shared.losses[key_of(settings)] >= _MOST_LOSSES and settings != self._shared.baseline

    def _take_host(self) -> RemoteHost:
        self._host = self._host or self._hosts.take()
        return self._host

    def _ask(self, function: Callable[..., Value], *arguments: object) -> Value:
        host = self._take_host()
        try:
            reply = host.ask(StationRequest("call", name_of(function), plain(list(arguments))))
        except Lost as lost:
            self._host = None
            self._hosts.drop(host, lost)
            raise Moved from lost
        self._hosts.hear(reply)
        self._hosts.tally.used.add(host.member.host)
        return cast(Value, typed(reply.value, inspect.signature(function, eval_str=True).return_annotation))


class Cluster:
    """`variables` are those for which a station takes our value, or our lack of one."""

    def __init__(self, connection: Connection, group: Group, variables: list[str]) -> None:
        self._connection, self.group = connection, group
        self._variables = {name: os.environ.get(name) for name in variables}
        self._tally = HostCounts(set())

    @contextlib.contextmanager
    def runner(
        self,
        open_station: Callable[[Value], contextlib.AbstractContextManager[Station]],
        request: Value,
        sent: SentFiles | None = None,
    ) -> Iterator[ClusterRunner]:
        """Each host gets the files, and then enters `open_station(request)` in its copy of our folder."""
        sent = SentFiles() if sent is None else sent
        opening = StationRequest("open", name_of(open_station), [sent.folder, plain(request)])
        setup = HostSetup(self.group, self._variables, sent, opening)
        with contextlib.closing(Hosts(self._connection, setup, self._tally)) as hosts:
            yield ClusterRunner(hosts)

    def summary(self) -> dict[str, Any]:
        return {
            "group": str(self.group),
            "hardware": self.group.hardware.to_json(),
            "compilers": self.group.compilers,
            "hosts": len(self._tally.used),
            "lost_workers": self._tally.lost,
        }

"""The stations of one search: one on each host, opened as workers come and replaced as they go."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from ctcc.errors import CtccError
from ctcc.tuning.cluster import relay
from ctcc.tuning.cluster.roster import Group, Member, Roster
from ctcc.tuning.cluster.sent_files import SentFiles
from ctcc.tuning.cluster.station import Capacity, Reply, StationRequest, decode, encode, plain, typed
from ctcc.tuning.cluster.turns import Turns, in_background
from ctcc.tuning.processes import Processes, SearchInterrupted
from ctcc.tuning.space import SettingsKey

_STOPPING_SECONDS = 10  # that an interrupted station has to answer in

_MOST_LOSSES = 8  # on one host
_REPLACEMENT_SECONDS = 30  # a nanny restarts its worker sooner
_CLOSING_SECONDS = 25


class Lost(Exception):
    """The station has gone, or is of no more use. Its argument says how, in words that follow "it"."""


@dataclass(frozen=True)
class Connection:
    client: Any  # Dask's
    roster: Roster
    turns: Turns
    signals: Processes
    note: Callable[[str], None]


class RemoteHost:
    """The coordinator's line to one station."""

    def __init__(self, member: Member, connection: Connection, variables: dict[str, str | None]) -> None:
        self.member, self._connection = member, connection
        self.built: set[SettingsKey] = set()
        # A path or a profile can make the same build differ between hosts. From its fingerprints to ours.
        self.aliases: dict[str, str] = {}
        self._name = f"ctcc-{os.urandom(8).hex()}"
        self._lease = self._submit(relay.start, variables)

    def await_start(self) -> None:
        if error := self._await(in_background(self._lease.exception)):
            raise Lost(f"could not start a process ({error})")

    def ask(self, request: StationRequest) -> Reply:
        """Raises Lost, SearchInterrupted, or the station's CtccError."""
        task = self._submit(relay.exchange, encode(request))
        try:
            answer = self._await(in_background(task.result))
        finally:
            task.release()
        reply = decode(answer, Reply) if answer else Reply("interrupted")
        if reply.ending == "interrupted":
            self._connection.signals.raise_if_stopped()
            raise Lost("was stopped")
        if reply.ending == "unfit":
            raise Lost(f"failed ({reply.value})")
        if reply.ending == "refused":
            raise CtccError(reply.value)
        return reply

    def close(self) -> "Future[None]":
        def ask_it_to() -> None:
            with contextlib.suppress(Exception):  # A station whose worker has gone closes by itself.
                if self._connection.roster.has(self.member.address):
                    self._out_of_turn(relay.close)
            self._lease.release()

        return in_background(ask_it_to)

    def _submit(self, function: Callable[..., object], argument: object) -> Any:
        where = [self.member.address]
        try:
            return self._connection.client.submit(function, self._name, argument, workers=where, pure=False)
        except Exception as error:  # Dask has no class for a client that has lost its scheduler.
            raise Lost("cannot be reached") from error

    def _out_of_turn(self, function: Callable[[str], object]) -> None:
        """Not as a task, which would wait for the one that is running."""
        self._connection.client.run(function, self._name, workers=[self.member.address])

    def _await(self, answer: "Future[Any]") -> Any:
        """Dask would wait for ever for a worker that has gone. An interrupt is passed on, and answered."""
        connection, deadline = self._connection, None
        was_stopped = connection.signals.stopped
        while not answer.done():
            if not connection.roster.has(self.member.address):
                raise Lost("has left the cluster")
            if connection.signals.stopped and deadline is None:
                deadline = time.monotonic() + _STOPPING_SECONDS
                if not was_stopped:
                    in_background(lambda: self._out_of_turn(relay.interrupt))
            if deadline and time.monotonic() > deadline:
                raise SearchInterrupted
            connection.turns.give_way([answer])
        if error := answer.exception():
            raise Lost(f"failed ({error!r})")
        return answer.result()


@dataclass(frozen=True)
class HostSetup:
    """What a host needs in order to take part."""

    group: Group
    variables: dict[str, str | None]
    sent: SentFiles
    opening: StationRequest


@dataclass
class HostCounts:
    used: set[str]
    lost: int = 0


class Hosts:
    """Other workers on a host that has a station are spares: they could only disturb its timings."""

    def __init__(self, connection: Connection, setup: HostSetup, tally: HostCounts) -> None:
        self.connection, self._setup, self.tally = connection, setup, tally
        self.capacity: Capacity | None = None
        self._notes: dict[str, bool] = {}  # with whether each has been passed on
        self._stations: dict[str, RemoteHost] = {}
        self._idle: list[RemoteHost] = []
        self._openings: list[Future[None]] = []
        self._losses: Counter[str] = Counter()  # by host, and by worker
        self._refusals: dict[str, CtccError] = {}  # by host
        self._last_loss = ""
        self._waiting = 0
        self._closed = False

    def __len__(self) -> int:
        return len(self._stations)

    def take(self) -> RemoteHost:
        """Waits for one that is idle."""
        empty_since = time.monotonic()
        self._waiting += 1
        try:
            while self._closed or not self._idle:
                if self._closed:
                    raise SearchInterrupted
                self.connection.signals.raise_if_stopped()
                self._open_more()
                if self._stations:
                    empty_since = time.monotonic()
                elif self._refusals and not self.capacity:
                    raise next(iter(self._refusals.values()))
                elif time.monotonic() - empty_since > _REPLACEMENT_SECONDS:
                    raise CtccError(
                        f"No worker of this kind is left. {self._last_loss} The trials so far are stored: "
                        "start workers or ask for a longer walltime, and run the same command again."
                    )
                self.connection.turns.give_way()
        finally:
            self._waiting -= 1
        return self._idle.pop()

    def take_idle(self) -> list[RemoteHost]:
        """Without waiting. Whoever has lost a host comes first."""
        self._open_more()
        taken, self._idle = self._idle[self._waiting :], self._idle[: self._waiting]
        return taken

    def give_back(self, host: RemoteHost) -> None:
        self._idle.append(host)

    def drop(self, host: RemoteHost, lost: Lost) -> None:
        if self._closed:
            return
        self.connection.roster.require_scheduler()
        self._losses.update([host.member.host, host.member.address])
        self.tally.lost += 1
        self._last_loss = f"The worker at {host.member.address} {lost}."
        self.connection.note(f"{self._last_loss} Its work is taken up again.")
        self._close(host)

    def hear(self, reply: Reply) -> None:
        """Every host has the same to say of the baseline. The user hears it once."""
        for note in reply.notes:
            self._notes.setdefault(note, False)
        for text in reply.progress:
            if text not in self._notes:
                self._notes[text] = True
                self.connection.note(text)

    def take_notes(self) -> list[str]:
        fresh = [note for note, passed_on in self._notes.items() if not passed_on]
        self._notes.update(dict.fromkeys(fresh, True))
        return fresh

    def close(self) -> None:
        self._closed = True
        closing = [host.close() for host in self._stations.values()]
        deadline = time.monotonic() + _CLOSING_SECONDS
        while not all(each.done() for each in closing) and time.monotonic() < deadline:
            self.connection.turns.give_way(closing)

    def _close(self, host: RemoteHost) -> None:
        del self._stations[host.member.host]
        host.close()

    def _open_more(self) -> None:
        for opening in [each for each in self._openings if each.done()]:
            self._openings.remove(opening)
            opening.result()
        for member in self._members():
            if member.host not in self._stations and not self.connection.signals.stopped:
                try:
                    host = RemoteHost(member, self.connection, self._setup.variables)
                except Lost:
                    return
                self._stations[member.host] = host
                self._openings.append(self.connection.turns.start(partial(self._open, host)))

    def _members(self) -> list[Member]:
        """A worker that has failed us is tried again only after the others on its host."""
        members = [
            member
            for group in self.connection.roster.groups()
            for member in group
            if member.group.key == self._setup.group.key
            and member.host not in self._refusals
            and self._losses[member.host] < _MOST_LOSSES
        ]
        return sorted(members, key=lambda member: self._losses[member.address])

    def _open(self, host: RemoteHost) -> None:
        try:
            host.await_start()
            for parcel in self._setup.sent.parcels():
                host.ask(StationRequest("unpack", arguments=plain(parcel)))
            reply = host.ask(self._setup.opening)
            capacity = typed(reply.value, Capacity)
            if self.capacity and capacity.meaning != self.capacity.meaning:
                raise CtccError("it sees other code, or other hot files, than the first worker did.")
        except SearchInterrupted:
            return
        except Lost as lost:
            self.drop(host, lost)
            return
        except CtccError as error:
            if not self._closed:
                self._refuse(host, error)
            return
        if not self.capacity:
            self.capacity = capacity
            self.hear(reply)
        self._idle.insert(0, host)

    def _refuse(self, host: RemoteHost, error: CtccError) -> None:
        self._refusals[host.member.host] = error
        if self.capacity:
            self.connection.note(f"The worker at {host.member.address} is left out: {error}")
        self._close(host)

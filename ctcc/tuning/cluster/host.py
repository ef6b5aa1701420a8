"""The coordinator's line to one station."""

import contextlib
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from ctcc.errors import CtccError
from ctcc.tuning.cluster import relay
from ctcc.tuning.cluster.roster import Member, Roster
from ctcc.tuning.cluster.station import Reply, StationRequest, decode, encode
from ctcc.tuning.cluster.turns import Turns, in_background
from ctcc.tuning.processes import Processes, SearchInterrupted
from ctcc.tuning.space import SettingsKey

_STOPPING_SECONDS = 10  # that an interrupted station has to answer in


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

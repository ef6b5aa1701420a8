"""Reaches a cluster, and chooses the group of workers to use."""

import contextlib
import logging
import re
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from distributed import Client

from ctcc.errors import CtccError
from ctcc.tuning.cluster.hosts import Connection
from ctcc.tuning.cluster.roster import Compilers, Group, Member, Roster, counted, hosts_in, version_fault
from ctcc.tuning.cluster.table import ClusterTable
from ctcc.tuning.cluster.turns import Turns
from ctcc.tuning.processes import Processes

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 15  # for a scheduler's first worker, and for a slow one's answer
_LOOK_AT_QUEUE_SECONDS = 5
_TRUSTED = "Whoever can reach it can read what is sent, and run code here and on the workers."
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")


@contextlib.contextmanager
def connected(
    table: ClusterTable, compilers: Compilers, note: Callable[[str], None]
) -> Iterator[tuple[Connection, Group]]:
    with contextlib.ExitStack() as exits:
        signals = exits.enter_context(Processes())
        exits.enter_context(_quiet_dask())
        address, security, jobs_left = table.address, None, None
        if address is None:
            from ctcc.tuning.cluster.slurm import slurm_cluster

            address, security, jobs = exits.enter_context(slurm_cluster(table))
            jobs_left = jobs.count
            note(f"Waiting for Slurm to start {counted(table.nodes or 1, 'job')} named {jobs.name}...")
        client = exits.enter_context(_client(address, security, note))
        roster = exits.enter_context(contextlib.closing(Roster(client, compilers)))
        connection = Connection(client, roster, Turns(), signals, note)
        members = _await_group(connection, table, jobs_left)
        _introduce(members, roster, note)
        yield connection, members[0].group


@contextlib.contextmanager
def _quiet_dask() -> Iterator[None]:
    """It logs a traceback for what we expect and explain, such as a worker that has gone."""
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
            yield
    finally:
        logging.disable(logging.NOTSET)


def _client(address: str, security: Any, note: Callable[[str], None]) -> Any:
    if not _ADDRESS.fullmatch(address):
        raise CtccError(
            f"{address!r} is not a scheduler's address. Give one such as tls://head:8786, "
            "or a file with a [cluster] table, such as ctcc.toml."
        )
    if not address.startswith("tls://"):
        note(f"Warning: {address} has no TLS. {_TRUSTED}")
    try:
        client = Client(address, security=security, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError, OverflowError, RuntimeError) as error:
        remedy = ", and that Dask's distributed.comm.tls settings name your certificates"
        raise CtccError(
            f"Cannot reach a Dask scheduler at {address}. Check that `dask scheduler` runs there"
            f"{remedy if address.startswith('tls://') else ''}. Dask says: {error}"
        ) from error
    if fault := version_fault(client.run_on_scheduler):
        client.close()  # type: ignore[no-untyped-call]
        raise CtccError(f"The scheduler at {address} {fault}")
    return client


def _await_group(
    connection: Connection, table: ClusterTable, jobs_left: Callable[[], int | None] | None
) -> list[Member]:
    """The largest that will do. Slurm's jobs may wait for as long as they are queued."""
    roster = connection.roster
    first_seen = looked = time.monotonic()
    to_come = table.nodes
    while True:
        connection.signals.raise_if_stopped()
        now = time.monotonic()
        first_seen = now if jobs_left and not len(roster) else first_seen
        overdue = now - first_seen > _WORKER_SECONDS
        settled = overdue or (len(roster) > 0 and roster.is_settled)
        groups = [
            each for each in roster.groups() if table.cpu in (None, each[0].group.hardware.microarchitecture)
        ]
        if groups and settled:
            return groups[0]
        if jobs_left and now - looked > _LOOK_AT_QUEUE_SECONDS:
            looked, to_come = now, jobs_left()
        if to_come == 0:
            raise CtccError(
                "The Slurm jobs ended before a worker connected. Check `python`, `setup` and `interface` in "
                'the [cluster] table; options = ["--output=/FOLDER/%j.log"] keeps what the jobs print.'
            )
        if settled and (not jobs_left or (to_come and len(roster) >= to_come)):
            raise CtccError(_why_none(roster, table))
        connection.turns.give_way()


def _why_none(roster: Roster, table: ClusterTable) -> str:
    if groups := roster.groups():
        names = ", ".join(dict.fromkeys(each[0].group.hardware.microarchitecture for each in groups))
        return f"No worker has the CPU {table.cpu}; there are {names}. Correct `cpu` in the [cluster] table."
    if refusals := roster.refusals():
        return f"No worker can be used. {refusals[0]}"
    return f"The scheduler has no worker that answers. Start one on each host: dask worker {table.address}"


def _introduce(members: list[Member], roster: Roster, note: Callable[[str], None]) -> None:
    note(f"Using {counted(hosts_in(members), 'host')}: {members[0].group}.")
    for others in roster.groups():
        if others[0].group.key != members[0].group.key:
            note(f"Not using {counted(hosts_in(others), 'host')} of another kind: {others[0].group}.")
    if refusals := roster.refusals():
        note(f"Not using {counted(len(refusals), 'worker')}. {refusals[0]}")

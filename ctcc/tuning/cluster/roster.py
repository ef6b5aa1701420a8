"""Who works in a cluster, and the one group of them that a search uses."""

import contextlib
import pkgutil
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from ctcc import __version__
from ctcc.errors import CtccError
from ctcc.machine.detect import detect_hardware
from ctcc.machine.hardware import Hardware
from ctcc.tuning.cluster.host_lock import host_name
from ctcc.tuning.cluster.turns import in_background

_WATCH_SECONDS = 0.5
# On a worker, gives the version of each compiler by its name, or raises CtccError.
Compilers = Callable[[], dict[str, str]]


@dataclass(frozen=True)
class Group:
    """What workers must have in common for their measurements to count as one machine's."""

    hardware: Hardware
    compilers: dict[str, str]

    @property
    def key(self) -> str:
        gpus = [gpu.name for gpu in self.hardware.gpus]
        return repr((self.hardware.key(), self.hardware.cores, gpus, sorted(self.compilers.items())))

    def __str__(self) -> str:
        parts = [f"{self.hardware.microarchitecture} with {counted(self.hardware.cores, 'core')}"]
        parts += [*dict.fromkeys(gpu.name for gpu in self.hardware.gpus)]
        return ", ".join([*parts, *dict.fromkeys(self.compilers.values())])


@dataclass(frozen=True)
class Member:
    address: str
    host: str
    group: Group


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def introduce(compilers: Compilers) -> tuple[str, dict[str, Any], dict[str, str]] | str:
    """On a worker: its host, hardware and compilers, or why it cannot serve."""
    try:
        return host_name(), detect_hardware().to_json(), compilers()
    except CtccError as error:
        return str(error)


def version_fault(ask: Callable[..., object]) -> str | None:
    """`ask` runs a function elsewhere. This one is Python's own, so it is there even if ctcc is not."""
    try:
        version = ask(pkgutil.resolve_name, "ctcc:__version__")
    except ImportError:
        version = None
    if version == __version__:
        return None
    found = f"has ctcc {version}" if version else "has no ctcc"
    return f"{found}. Install the same there as here: pip install 'ctcc[cluster]=={__version__}'"


class Roster:
    """Watches the scheduler from a thread of its own. `client` is Dask's."""

    def __init__(self, client: Any, compilers: Compilers) -> None:
        self._client, self._compilers = client, compilers
        self._greetings: dict[str, Future[Member | str]] = {}
        self._closed = threading.Event()
        self._look()
        self._watching = in_background(self._watch)

    def close(self) -> None:
        self._closed.set()

    def has(self, address: str) -> bool:
        self.require_scheduler()
        return address in self._greetings

    def require_scheduler(self) -> None:
        if self._watching.done() or self._client.status != "running":
            raise CtccError(
                "The connection to the Dask scheduler was lost. The trials so far are stored; "
                "once it is back, run the same command again."
            )

    @property
    def is_settled(self) -> bool:
        """Whether every worker has answered."""
        return all(greeting.done() for greeting in self._greetings.values())

    def __len__(self) -> int:
        return len(self._greetings)

    def groups(self) -> list[list[Member]]:
        """Those with the most hosts first."""
        groups = defaultdict(list)
        for answer in self._answers():
            if isinstance(answer, Member):
                groups[answer.group.key].append(answer)
        return sorted(groups.values(), key=lambda group: (-hosts_in(group), group[0].group.key))

    def refusals(self) -> list[str]:
        return [answer for answer in self._answers() if isinstance(answer, str)]

    def _answers(self) -> list[Member | str]:
        return [
            each.result() for address, each in self._greetings.items() if self.has(address) and each.done()
        ]

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            self._look()

    def _look(self) -> None:
        self._greetings = {
            address: self._greetings.get(address) or in_background(partial(self._greet, address))
            for address in sorted(self._client.nthreads())
        }

    def _greet(self, address: str) -> Member | str:
        def ask(function: Callable[..., object], argument: object) -> Any:
            return self._client.run(function, argument, workers=[address])[address]

        with contextlib.suppress(Exception):  # Dask raises whatever the worker or the network did.
            if fault := version_fault(ask):
                return f"The worker at {address} {fault}"
            if isinstance(answer := ask(introduce, self._compilers), str):
                return f"The worker at {address} {answer}"
            host, hardware, compilers = answer
            return Member(address, host, Group(Hardware.from_json(hardware), compilers))
        return (
            f"The worker at {address} does not answer. See its log, and that its Python and Dask match ours."
        )


def hosts_in(members: list[Member]) -> int:
    return len({member.host for member in members})

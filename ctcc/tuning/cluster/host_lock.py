"""Keeps all the searches that use a host from building or timing there at once."""

import contextlib
import errno
import hashlib
import os
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_WAIT_SECONDS = 1.0


def host_name() -> str:
    """The same for all containers on one kernel. CTCC_HOST divides a host, such as by socket."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return hashlib.sha256(os.fsencode(boot + os.environ.get("CTCC_HOST", ""))).hexdigest()[:16]


@contextlib.contextmanager
def host_lock(name: str, while_waiting: Callable[[], None]) -> Iterator[None]:
    """A name in Linux's abstract socket space: it holds between users, and goes with its process."""
    address = f"\0ctcc-host-{name}"
    with socket.socket(socket.AF_UNIX) as lock:
        while not _bind(lock, address):
            while_waiting()
            _wait_for_release(address)
        lock.listen()
        yield


def _bind(lock: socket.socket, address: str) -> bool:
    try:
        lock.bind(address)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


def _wait_for_release(address: str) -> None:
    """The holder accepts nobody, so a connection lasts just until it lets go."""
    with socket.socket(socket.AF_UNIX) as waiter:
        waiter.settimeout(_WAIT_SECONDS)
        try:
            waiter.connect(address)
            waiter.recv(1)
        except BlockingIOError:  # its queue is full
            time.sleep(_WAIT_SECONDS)
        except (ConnectionError, TimeoutError):
            pass

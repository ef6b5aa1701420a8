"""What runs in a Dask worker: it starts a station's process, and passes messages to it.

A search changes folder, handles signals and must outlive its worker long enough to tidy up,
none of which a thread of the worker could do.
"""

import asyncio
import contextlib
import marshal
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from typing import NamedTuple

_TIDYING_SECONDS = 20


class _Station(NamedTuple):
    process: "subprocess.Popen[bytes]"
    folder: str
    talking: threading.Lock


_stations: dict[str, _Station] = {}


class Lease:
    """Dask keeps this while the coordinator is connected. The station closes when Dask drops it."""


def start(name: str, variables: dict[str, str | None]) -> Lease:
    """`variables` replace the worker's own, or with None, remove them."""
    environment = {
        variable: value
        for variable, value in {**os.environ, **variables}.items()
        if value is not None and not variable.startswith("DASK_")  # they can hold the cluster's key
    }
    folder = os.path.realpath(tempfile.mkdtemp(prefix="ctcc-"))
    command = [sys.executable, "-m", "ctcc.tuning.cluster.service"]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, start_new_session=True
    )
    _stations[name] = _Station(process, folder, threading.Lock())
    lease = Lease()
    weakref.finalize(lease, lambda: threading.Thread(target=_close, args=(name,)).start()).atexit = False
    return lease


def exchange(name: str, request: bytes) -> bytes | None:
    """None if the station has gone."""
    with contextlib.suppress(KeyError, OSError, EOFError, ValueError):
        process, _, talking = _stations[name]
        assert process.stdin and process.stdout
        with talking:
            marshal.dump(request, process.stdin)
            process.stdin.flush()
            return bytes(marshal.load(process.stdout))
    return None


def interrupt(name: str) -> None:
    if name in _stations:
        _stations[name].process.terminate()


async def close(name: str) -> None:
    await asyncio.to_thread(_close, name)


def _close(name: str) -> None:
    if not (station := _stations.pop(name, None)):
        return
    process, folder, _ = station
    assert process.stdin
    with contextlib.suppress(OSError):
        process.stdin.close()
    try:
        process.wait(_TIDYING_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    shutil.rmtree(folder, ignore_errors=True)

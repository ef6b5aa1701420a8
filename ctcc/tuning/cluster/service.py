"""A station's process. It has a folder of its own, and answers its Dask worker until that goes away."""

import contextlib
import inspect
import marshal
import os
import pkgutil
import queue
import shutil
import signal
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ctcc.errors import CtccError
from ctcc.locations import cache_folder
from ctcc.tuning.cluster.host_lock import host_lock, host_name
from ctcc.tuning.cluster.sent_files import MIRROR_VARIABLE, Entry, unpack
from ctcc.tuning.cluster.station import Capacity, Reply, Station, StationRequest, decode, encode, plain, typed


class _Service:
    def __init__(self, folder: Path, exits: contextlib.ExitStack) -> None:
        self._exits, self._mirror, self._host = exits, str(folder / "sent"), host_name()
        self._station: Station | None = None
        (folder / "tmp").mkdir()
        (folder / "home/cache").mkdir(parents=True)
        # What this host's compilers accept is worth keeping between searches. Nothing else is.
        if (known := Path(cache_folder(), "entries")).is_dir():
            (folder / "home/cache/entries").symlink_to(known)
        os.environ.update({"TMPDIR": f"{folder}/tmp", "CTCC_HOME": f"{folder}/home"})
        os.environ[MIRROR_VARIABLE] = self._mirror

    def answer(self, request: StationRequest) -> Reply:
        try:
            with host_lock(self._host, self._raise_if_stopped):
                value = self._perform(request)
        except KeyboardInterrupt:
            return Reply("interrupted")
        except CtccError as error:
            return Reply("refused", self._as_at_home(str(error)))
        except OSError as error:
            return Reply("unfit", str(error))
        if not (station := self._station):
            return Reply("done")
        progress, station.progress = station.progress, []
        return Reply("done", *self._as_at_home([plain(value), station.runner.take_notes(), progress]))

    def _perform(self, request: StationRequest) -> object:
        if request.action == "unpack":
            unpack(typed(request.arguments, list[Entry]), self._mirror)
            return None
        function = pkgutil.resolve_name(request.function)
        if request.action == "call":
            return function(self._station, *_for(function, request.arguments))
        folder, *arguments = request.arguments
        os.chdir(self._mirror + folder)
        os.environ["PWD"] = os.getcwd()
        self._station = station = self._exits.enter_context(function(*_for(function, arguments)))
        return Capacity(station.runner.workers, station.runner.exact, station.meaning)

    def _raise_if_stopped(self) -> None:
        if self._station:
            self._station.runner.processes.raise_if_stopped()

    def _as_at_home(self, value: Any) -> Any:
        """With the coordinator's paths for the files that it sent."""
        if isinstance(value, dict):
            return {key: self._as_at_home(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._as_at_home(each) for each in value]
        return value.replace(self._mirror, "") if isinstance(value, str) else value


def _for(function: Callable[..., object], arguments: list[Any]) -> list[Any]:
    """As its last parameters are annotated."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    last = parameters[len(parameters) - len(arguments) :]
    return [typed(value, parameter.annotation) for value, parameter in zip(arguments, last, strict=True)]


def _listen(pipe: IO[bytes], requests: "queue.SimpleQueue[bytes]") -> None:
    with contextlib.suppress(EOFError):
        while True:
            requests.put(marshal.load(pipe))
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    requests.put(b"")


def main() -> None:
    folder = Path.cwd()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    # No child and no stray print may get at the pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
        with contextlib.ExitStack() as exits:
            service = _Service(folder, exits)
            while request := requests.get():
                marshal.dump(encode(service.answer(decode(request, StationRequest))), outgoing)
                outgoing.flush()
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception:
        marshal.dump(encode(Reply("refused", f"A worker failed:\n{traceback.format_exc()}")), outgoing)
        outgoing.flush()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)  # The listener may be holding its pipe's lock.


if __name__ == "__main__":
    main()

"""The compile path's part in background sampling: queue the project, start a worker, find the winner.

Imported only where `background_folder()` exists. Nothing here waits for a lock or prints.
"""

import _signal
import os
import sys

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.locations import LOCK_FILE, background_folder, make_folder, write_state
from ctcc.machine.site import runs_elsewhere

# Marks every process of a sampling round, so that it queues nothing and can be found if it is orphaned.
OWN_VARIABLE = "CTCC_SAMPLING"
STATE_VARIABLES = ("HOME", "CTCC_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")
APPROVAL_FILE = "approval.json"
IN_USE = "in-use"
# Where a project that has no commands keeps its compiles, until their nests have been searched.
COMPILES = "compiles"
_WORKER = "ctcc.tuners.background.worker"
_LOWEST_PRIORITY = 19


def project_name(root: str) -> str:
    return cache.digest(root)


def project_folder(name: str) -> str:
    return f"{background_folder()}/projects/{name}"


def host_folder() -> str:
    """Hosts that share a home each have their own queue and worker."""
    return f"{background_folder()}/hosts/{os.uname().nodename}"


def root_with(file: str, folder: str) -> str | None:
    """The nearest folder, at or above a real one, whose project has this file among its state."""
    while folder:
        if os.path.exists(f"{project_folder(project_name(folder))}/{file}"):
            return folder
        folder = folder.rpartition("/")[0]
    return None


def find_winner(folder: str) -> str | None:
    """The lock that sampling has made for the project around a folder, unless that is frozen."""
    file = f"{IN_USE}/{LOCK_FILE}"
    if not (root := _root_among(file, [folder])):
        return None
    from ctcc.driver.preferences import Preferences

    try:
        frozen = Preferences(root).frozen
    except CtccError:  # The planner reports it.
        return None
    return None if frozen else f"{project_folder(project_name(root))}/{file}"


def note_build(sources: list[str], words: list[str]) -> None:
    """Any compile disturbs timings. One in an approved project also queues it. `words` may be empty."""
    if OWN_VARIABLE in os.environ:
        return
    try:
        _touch(f"{host_folder()}/built")
        if root := _root_among(APPROVAL_FILE, [*map(os.path.dirname, sources[:1]), "."]):
            if os.path.isdir(compiles := f"{project_folder(project_name(root))}/{COMPILES}"):
                if not words:
                    return
                content = os.fsencode("\0".join([os.getcwd(), *words]))
                write_state(f"{compiles}/{cache.digest(os.getcwd(), sources)}", content, mode=0o600)
            enqueue(root)
            if not runs_elsewhere(os.environ):
                start_worker()
    except OSError:
        pass


def enqueue(root: str) -> None:
    _touch(f"{host_folder()}/queue/{project_name(root)}")


def start_worker() -> None:
    """Unless there is one. It inherits the lock, so that parallel compiles start only one."""
    import fcntl

    from ctcc.file_lock import take_lock

    with open(f"{host_folder()}/worker.lock", "ab", buffering=0) as lock:
        if not take_lock(lock.fileno()):
            return
        if child := os.fork():
            os.waitpid(child, 0)
            return
        try:
            os.setsid()
            if not os.fork():
                _become_worker(fcntl.fcntl(lock, fcntl.F_DUPFD, 3))
        finally:
            os._exit(0)


def _become_worker(lock: int) -> None:
    """Keeps nothing of the build's. Its standard input is the lock."""
    os.dup2(lock, 0)
    log = os.open(f"{host_folder()}/worker.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    for stream in (1, 2):
        os.dup2(log, stream)
        os.set_inheritable(stream, True)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    for number in (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM):
        _signal.signal(number, _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, [])
    os.nice(_LOWEST_PRIORITY)
    environment = {name: os.environ[name] for name in STATE_VARIABLES if os.environ.get(name)}
    if "CTCC_HOME" in environment:
        environment["CTCC_HOME"] = os.path.dirname(background_folder())
    # `-m` looks here first, so the worker is this very ctcc.
    os.chdir(os.path.dirname(os.path.dirname(cache.__file__)))
    os.execve(sys.executable, [sys.executable, "-m", _WORKER], environment)


def _root_among(file: str, folders: list[str]) -> str | None:
    return next(filter(None, (root_with(file, os.path.realpath(folder)) for folder in folders)), None)


def _touch(path: str) -> None:
    make_folder(os.path.dirname(path))
    with open(path, "ab", buffering=0) as file:
        os.utime(file.fileno())

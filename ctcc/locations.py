"""Where ctcc's state and shipped data live, and who may read the state.

The defaults are those of platformdirs on Linux, which takes too long to import for each compile.
"""

import os
import stat

from ctcc.atomic import write_atomically
from ctcc.errors import CtccError

LOCK_FILE = "ctcc.lock"
# In a sampled project's state, a link to the project.
ROOT_LINK = "project-root"
STORE_FILE = "store.sqlite"
# In CTCC_HOME, it says that several users are meant to use that folder.
SHARED_MARK = "ctcc-shared"
_WRITABLE_BY_ALL = 0o002
_IN_DATA_FOLDER = frozenset(
    (
        *("background", "cache", "gemm", "mpi-profiles", "openmp", "searches", "studies", "winners"),
        *("model.json", "model.previous.json", "mpi-model.json", "mpi-model.previous.json"),
        *("nest-model.json", "nest-model.previous.json"),
        *(STORE_FILE, f"{STORE_FILE}-journal"),
    )
)


def data_folder() -> str:
    """State worth keeping: the store, confirmed winners, the local model."""
    return chosen_home() or _xdg_folder("XDG_DATA_HOME", "~/.local/share")


def cache_folder() -> str:
    """State that can be deleted at any time."""
    home = chosen_home()
    return f"{home}/cache" if home else _xdg_folder("XDG_CACHE_HOME", "~/.cache")


def shipped_folder(name: str) -> str:
    """`features`, `models` or `kernels`: inside the package when installed, beside it in a checkout."""
    package = os.path.dirname(os.path.abspath(__file__))
    installed = f"{package}/shipped/{name}"
    return installed if os.path.isdir(installed) else f"{os.path.dirname(package)}/{name}"


def own_script(name: str) -> str:
    import shutil
    import sysconfig

    path = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if path is None:
        raise CtccError(f"Cannot find the {name} script, which builds have to call. Put it on PATH.")
    return path


def make_folder(path: str, even_the_home: bool = False) -> None:
    """Create a private state folder. A home that does not exist means that the account wants no state."""
    if _may_need_closing():
        close_state()
    if os.path.isabs(path) and os.path.isdir(path):
        return
    home = os.path.expanduser("~")
    is_homeless = path.startswith(home + "/") and not os.path.isdir(home)
    if not even_the_home and (is_homeless or not os.path.isabs(path)):
        raise FileNotFoundError(f"the home folder {home} does not exist")
    _make_with_parents(os.path.abspath(path), state_mode(0o777))


def write_state(path: str | os.PathLike[str], content: bytes, mode: int = 0o666) -> None:
    """Atomically, with its folder."""
    make_folder(os.path.dirname(path))
    write_atomically(path, content, state_mode(mode))


def state_mode(mode: int) -> int:
    return mode if is_shared() else mode & 0o700


def is_shared() -> bool:
    """No mode can say so: a umask of 002 and a cluster's project folders give the same ones."""
    home = chosen_home()
    return home is not None and os.path.exists(f"{home}/{SHARED_MARK}")


def is_open(status: os.stat_result) -> bool:
    """Whether a file is ours, and lets others in."""
    return bool(status.st_mode & 0o077) and status.st_uid == os.geteuid()


def _may_need_closing() -> bool:
    """Every compile asks, so the cache folder answers for all the state."""
    try:
        return is_open(os.stat(cache_folder())) and not is_shared()
    except OSError:
        return True


def _make_with_parents(path: str, mode: int) -> None:
    """os.makedirs gives its mode only to the last folder."""
    if not os.path.exists(parent := os.path.dirname(path)):
        _make_with_parents(parent, mode)
    try:
        os.mkdir(path, mode)
    except OSError:
        if not os.path.isdir(path):
            raise


def chosen_home() -> str | None:
    home = os.environ.get("CTCC_HOME")
    return os.path.abspath(os.path.expanduser(home)) if home else None


def _xdg_folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "ctcc")


def find_lock(folder: str) -> str | None:
    """The nearest lock at or above an absolute folder."""
    for path in places_of_locks(folder):
        # Anyone can leave a file in /tmp.
        if os.path.isfile(path) and (
            os.stat(path).st_uid == os.geteuid()
            or not os.stat(os.path.dirname(path)).st_mode & _WRITABLE_BY_ALL
        ):
            return path
    return None


def places_of_locks(folder: str) -> list[str]:
    steps = folder.split("/")
    return ["/".join([*steps[:count], LOCK_FILE]) for count in range(len(steps), 0, -1)]


def lock_pointer(build_folder: str) -> str:
    """A link to the lock of a build folder outside its project, where a link command cannot find it."""
    return f"{cache_folder()}/build-folders{build_folder}/{LOCK_FILE}"


def background_folder() -> str:
    """Exists only while background sampling is on for some project, or has left it a winner."""
    return f"{data_folder()}/background"


def project_of(lock_folder: str) -> str:
    """Where a lock's paths start: its own folder, unless background sampling keeps it."""
    state = lock_folder.rpartition("/")[0]
    return (
        os.path.realpath(f"{state}/{ROOT_LINK}")
        if state.rpartition("/")[0].endswith("/background/projects")
        else lock_folder
    )


def close_state() -> None:
    """Close what other users can read, as earlier releases left it. A closed folder hides all below it.

    It never fails: a state folder may be read-only, or on a file system without modes.
    """
    if is_shared():
        return
    data = data_folder()
    try:
        # CTCC_HOME can name a folder that has other uses, such as the user's home or /tmp.
        if not chosen_home() or (_is_ctccs_alone(data) and not os.stat(data).st_mode & stat.S_ISVTX):
            _close(data)
    except OSError:
        pass
    for name in _IN_DATA_FOLDER - {"cache"}:
        _close(f"{data}/{name}")
    # Last, since compiles take it for the sign that all is done.
    _close(cache_folder())


def _is_ctccs_alone(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return all(
            entry.name in _IN_DATA_FOLDER and entry.stat(follow_symlinks=False).st_uid == os.geteuid()
            for entry in entries
        )


def _close(path: str) -> None:
    try:
        if is_open(status := os.stat(path)) and (os.path.isdir(path) or os.path.isfile(path)):
            os.chmod(path, stat.S_IMODE(status.st_mode) & ~0o077)
    except OSError:
        pass

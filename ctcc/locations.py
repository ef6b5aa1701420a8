"""Where ctcc's state and shipped data live.

The defaults are those of platformdirs on Linux, which takes too long to import for each compile.
"""

import os

LOCK_FILE = "ctcc.lock"
# In a sampled project's state, a link to the project.
ROOT_LINK = "project-root"
_WRITABLE_BY_ALL = 0o002


def data_folder() -> str:
    """State worth keeping: the store, confirmed winners, the local model."""
    return _chosen_home() or _xdg_folder("XDG_DATA_HOME", "~/.local/share")


def cache_folder() -> str:
    """State that can be deleted at any time."""
    home = _chosen_home()
    return f"{home}/cache" if home else _xdg_folder("XDG_CACHE_HOME", "~/.cache")


def shipped_folder(name: str) -> str:
    """`features`, `models` or `kernels`: inside the package when installed, beside it in a checkout."""
    package = os.path.dirname(os.path.abspath(__file__))
    installed = f"{package}/shipped/{name}"
    return installed if os.path.isdir(installed) else f"{os.path.dirname(package)}/{name}"


def make_folder(path: str) -> None:
    """Create a state folder. A home that does not exist means that the account wants no state."""
    home = os.path.expanduser("~")
    if not os.path.isabs(path) or (path.startswith(home + "/") and not os.path.isdir(home)):
        raise FileNotFoundError(f"the home folder {home} does not exist")
    os.makedirs(path, exist_ok=True)


def _chosen_home() -> str | None:
    home = os.environ.get("CTCC_HOME")
    return os.path.abspath(os.path.expanduser(home)) if home else None


def _xdg_folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "ctcc")


def find_lock(folder: str) -> str | None:
    """The nearest lock at or above an absolute folder."""
    while True:
        path = f"{folder}/{LOCK_FILE}"
        # Anyone can leave a file in /tmp.
        if os.path.isfile(path) and (
            os.stat(path).st_uid == os.geteuid() or not os.stat(folder or "/").st_mode & _WRITABLE_BY_ALL
        ):
            return path
        if not folder:
            return None
        folder = folder.rpartition("/")[0]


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

"""This host's queue, and the locks that keep it to one worker."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ctcc import cache
from ctcc.driver.background import host_folder
from ctcc.file_lock import take_lock
from ctcc.locations import make_folder
from ctcc.tuners.background.state import Versioned, read, write

SAMPLING = "sampling"
_WORKER_LOCK = "worker.lock"
_FOREGROUND_LOCK = "foreground.lock"
_ACTIVITY_FILE = "activity.json"


class Activity(Versioned):
    """What the worker last said it was doing, by the name of the project."""

    doing: dict[str, str]


def queued() -> list[Path]:
    """Each entry is named after a project's folder of state."""
    return sorted(Path(host_folder(), "queue").glob("*"), key=lambda entry: cache.stamp(str(entry)) or ())


def seconds_since_a_build() -> float:
    try:
        # A clock that has been set back must not hold sampling up.
        return abs(time.time() - os.path.getmtime(f"{host_folder()}/built"))
    except FileNotFoundError:
        return float("inf")


def say_doing(name: str, text: str) -> None:
    if (known := doing()).get(name) != text:
        write(Path(host_folder(), _ACTIVITY_FILE), Activity(known | {name: text}))


def doing() -> dict[str, str]:
    activity = read(Path(host_folder(), _ACTIVITY_FILE), Activity)
    return activity.doing if activity else {}


def has_worker() -> bool:
    return _is_held(_WORKER_LOCK)


def is_wanted_in_foreground() -> bool:
    return _is_held(_FOREGROUND_LOCK)


@contextmanager
def taken_over() -> Iterator[None]:
    """Makes any worker leave, and keeps others from starting."""
    make_folder(host_folder(), even_the_home=True)
    with _open(_FOREGROUND_LOCK) as foreground, _open(_WORKER_LOCK) as worker:
        take_lock(foreground.fileno(), wait=True)
        take_lock(worker.fileno(), wait=True)
        yield


def _is_held(name: str) -> bool:
    try:
        with _open(name) as file:
            return not take_lock(file.fileno(), shared=True)
    except FileNotFoundError:
        return False


def _open(name: str) -> BinaryIO:
    return open(f"{host_folder()}/{name}", "a+b")

"""`ctcc omp run`. Its start counts against the gain, so it reads the store only after a change."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.process import become, say
from ctcc.driver.target import boot_id
from ctcc.locations import STORE_FILE, data_folder
from ctcc.searching.openmp.command import RUNTIME_PREFIXES, find_executable, is_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    # Settings, their variables, the words that go before the command, and what to tell the user.
    Start = tuple[dict[str, str], dict[str, str], tuple[str, ...], list[str]]


def become_tuned(command: list[str]) -> NoReturn:
    _, variables, prefix, notes = stored_start(command)
    argv = [*prefix, *command]
    program = find_executable(argv[0])
    for note in notes:
        say(note)
    become(program, argv, os.environ | variables)


def stored_start(command: list[str]) -> Start:
    files = [*map(os.path.realpath, [find_executable(command[0]), *filter(is_code, command[1:])])]
    variables = sorted(each for each in os.environ.items() if each[0].startswith((*RUNTIME_PREFIXES, "PATH")))
    assignments = [word for word in command if any(prefix in word for prefix in RUNTIME_PREFIXES)]
    key = "omp run", data_folder(), command[0], files, variables, assignments, _allowance()
    starts: dict[str, Start] | None = cache.recall(key)
    if starts is None:
        starts = _work_out(command, key)
    return starts.get(cache.digest(tuple(command[1:])), starts[""])


def _work_out(command: list[str], key: tuple[object, ...]) -> dict[str, Start]:
    """For all arguments at once, since they may differ on every run."""
    from ctcc.searching.openmp.host import started_with, this_host
    from ctcc.searching.openmp.program import Program, stored_settings
    from ctcc.tuning.processes import Launch

    program, starts = Program(command), {}
    watched = cache.stamps([f"{data_folder()}/{STORE_FILE}", *map(str, program.files)])
    for arguments, (settings, notes) in stored_settings(program, this_host()).items():
        launch = started_with(settings, Launch(()), this_host())
        starts[arguments] = (
            settings,
            dict((launch.env or {}).items() - os.environ.items()),
            launch.argv,
            notes,
        )
    cache.remember(key, starts, watched)
    return starts


def _allowance() -> tuple[object, ...]:
    """Stands in for the Host, which takes too long to read: the CPUs, the quota and the memory policy."""
    groups = _head("/proc/self/cgroup")
    folders = ("", "/cpu", groups.partition("0::")[2].partition("\n")[0])
    quotas = [
        _head(f"/sys/fs/cgroup{each}/{name}") for each in folders for name in ("cpu.max", "cpu.cfs_quota_us")
    ]
    policy = _head("/proc/self/numa_maps", 100).split()[1:2]
    return boot_id(), sorted(os.sched_getaffinity(0)), groups, quotas, policy


def _head(path: str, size: int = 4096) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read(size))
    except OSError:
        return ""

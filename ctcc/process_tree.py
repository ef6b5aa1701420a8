"""Finds and stops all that a process started, which gcc's driver does not do."""

from __future__ import annotations

import _signal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from subprocess import CompletedProcess

_CLEAN_UP_SECONDS = 1


def children_of(parent: int) -> set[int]:
    try:
        threads = os.listdir(f"/proc/{parent}/task")
    except OSError:  # the process has ended
        return set()
    children: set[int] = set()
    for thread in threads:
        try:
            with open(f"/proc/{parent}/task/{thread}/children") as listing:
                children.update(map(int, listing.read().split()))
        except OSError:  # the thread has ended
            continue
    return children


def with_descendants(roots: list[int]) -> list[int]:
    family = list(roots)
    for process in family:  # grows as children are found
        family += children_of(process).difference(family)
    return family


def signal_tree(root: int, number: int) -> None:
    for process in with_descendants([root]):
        try:
            os.kill(process, number)
        except OSError:
            continue


def run_tree(
    command: list[str],
    environment: Mapping[str, str],
    stdin: bytes = b"",
    seconds: float | None = None,
    before_exec: Callable[[], None] | None = None,
) -> CompletedProcess[bytes]:
    """Like `subprocess.run`, which on a timeout or an interruption ends only its own child."""
    from contextlib import suppress
    from subprocess import PIPE, CompletedProcess, Popen, TimeoutExpired

    earlier = children_of(os.getpid())
    try:
        root = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, preexec_fn=before_exec)
    except OSError:
        raise
    except BaseException:
        # A signal can come when the child already runs, before Popen has returned it.
        for child in children_of(os.getpid()) - earlier:
            signal_tree(child, _signal.SIGTERM)
        raise
    with root:
        try:
            stdout, stderr = root.communicate(stdin, seconds)
        finally:
            if root.poll() is None:
                # Not SIGKILL at once: the compiler has temporary files to remove.
                signal_tree(root.pid, _signal.SIGTERM)
                with suppress(TimeoutExpired):
                    root.wait(_CLEAN_UP_SECONDS)
                root.kill()
    return CompletedProcess(command, root.returncode, stdout, stderr)

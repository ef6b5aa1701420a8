"""Running commands with a time limit, so that no process outlives its run."""

import contextlib
import fcntl
import hashlib
import os
import re
import resource
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import IO, Any

import psutil

from ctcc.errors import CtccError
from ctcc.process_tree import with_descendants

KEPT_BYTES = 32 << 20  # of standard output; the rest is only hashed
_KEPT_ERROR_BYTES = 1 << 20
_CHUNK = 1 << 20
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_ERROR = re.compile(
    r"^.*(\b[Ee]rror:|undefined reference|multiple definition|cannot find |: not found|No rule to make).*",
    re.MULTILINE,
)


class SearchInterrupted(KeyboardInterrupt):
    """SIGINT, SIGTERM or SIGHUP arrived, and every child has been ended."""


@dataclass(frozen=True)
class Launch:
    argv: tuple[str, ...]
    cwd: str | None = None
    env: Mapping[str, str] | None = None  # the whole environment; None inherits ours
    stdin: str | None = None  # a file; /dev/null otherwise
    outputs: tuple[str, ...] = ()  # files that the run writes and that are compared, relative to `cwd`
    program: str | None = None  # what `{}` stands for in a check command
    prepare: Callable[[], None] | None = None  # puts the build in place before each run of a workload


@dataclass(frozen=True)
class Finished:
    status: int  # negative for a signal; 127 if it could not start
    timed_out: bool
    seconds: float
    stdout: bytes  # the first KEPT_BYTES
    stdout_rest: str  # a digest of the rest; empty if there was none
    stderr: bytes  # the last MiB
    usage: resource.struct_rusage | None  # None if it could not start

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        """How it ended, as words that follow its name."""
        if self.timed_out:
            return f"was still running after {self.seconds:.3g} s"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"

    def error_tail(self, lines: int = 10) -> str:
        return "\n".join(self.stderr[-2000:].decode(errors="replace").strip().splitlines()[-lines:])

    def build_errors(self, lines: int = 10) -> str:
        """The first error, and then the last lines. ninja gives the compiler's on standard output."""
        errors, output = (each.decode(errors="replace").strip() for each in (self.stderr, self.stdout))
        first = _ERROR.search(errors) or _ERROR.search(output)
        tail = (errors or output).splitlines()[-lines:]
        shown = [first[0].strip(), *(line for line in tail if line != first[0])] if first else tail
        return "\n".join(line[:400] for line in shown)


class Processes:
    """Runs commands, from any thread.

    Inside `with`, on the main thread, a stop signal ends every child and makes `run` raise
    SearchInterrupted. Nothing else is interrupted, so a measurement that is being stored is stored; a second
    signal raises at once.
    """

    def __init__(self) -> None:
        self._sessions: set[int] = set()
        self._handlers: dict[int, Any] = {}
        self._stopped = False
        self._unanswered = False

    def __enter__(self) -> "Processes":
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    self._handlers[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stop()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self._unanswered and kind is None:
            raise SearchInterrupted

    @property
    def stopped(self) -> bool:
        return self._stopped

    def stop(self) -> None:
        """End every child, and refuse to start more."""
        self._stopped = True
        if sessions := list(self._sessions):
            kill_sessions(sessions)

    def raise_if_stopped(self) -> None:
        if self._stopped:
            self._unanswered = False
            raise SearchInterrupted

    def run(self, launch: Launch, time_limit: float, paused_for: float = 0.0) -> Finished:
        """`paused_for` suspends the command in many slices, up to that many seconds, to move its clocks."""
        self.raise_if_stopped()
        with _open_input(launch.stdin) as stdin:
            started = time.perf_counter()
            try:
                child = subprocess.Popen(
                    launch.argv,
                    cwd=launch.cwd,
                    env=launch.env,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                return Finished(127, False, 0.0, b"", "", f"cannot start: {error}".encode(), None)
        with child, _guarded(child.pid) if paused_for else contextlib.nullcontext():
            watcher, dead = None, []
            try:
                self._sessions.add(child.pid)
                self.raise_if_stopped()
                watcher = _Watcher(child, started + time_limit, paused_for)
                # Left unreaped, the child keeps its id from being reused while we signal its session.
                os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
                seconds = time.perf_counter() - started
                dead.append(child.pid)
            finally:
                kill_sessions([child.pid], dead)
                if watcher:
                    watcher.finish()
                self._sessions.discard(child.pid)
                _, status, usage = os.wait4(child.pid, 0)
                child.returncode = os.waitstatus_to_exitcode(status)
        self.raise_if_stopped()
        rest = watcher.rest.hexdigest() if watcher.overflowed else ""
        stdout, stderr = bytes(watcher.stdout), bytes(watcher.stderr)
        return Finished(child.returncode, watcher.timed_out, seconds, stdout, rest, stderr, usage)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        again, self._unanswered = self._stopped, True
        self.stop()
        if again:
            self.raise_if_stopped()


class _Watcher:
    """Drains a child's output and enforces its deadline, while the caller does nothing but wait for it."""

    def __init__(self, child: "subprocess.Popen[bytes]", deadline: float, paused_for: float) -> None:
        assert child.stdout and child.stderr
        self.stdout, self.stderr = bytearray(), bytearray()
        self.rest = hashlib.sha256()
        self.overflowed = self.timed_out = False
        self._pid, self._deadline, self._pause_left = child.pid, deadline, paused_for
        self._slice = paused_for / 40
        self._pipes = {child.stdout.fileno(): self._keep_output, child.stderr.fileno(): self._keep_errors}
        self._ended, self._end = os.pipe()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        os.close(self._end)
        self._thread.join()
        os.close(self._ended)

    def _watch(self) -> None:
        with contextlib.suppress(OSError):  # a roomy pipe keeps a talkative program from waiting for us
            fcntl.fcntl(next(iter(self._pipes)), fcntl.F_SETPIPE_SZ, _CHUNK)
        with selectors.PollSelector() as selector:
            for descriptor in (*self._pipes, self._ended):
                selector.register(descriptor, selectors.EVENT_READ)
            while True:
                ready = [key.fd for key, _ in selector.select(self._wait())]
                for descriptor in self._pipes.keys() & ready:
                    if chunk := os.read(descriptor, _CHUNK):  # one read empties a pipe
                        self._pipes[descriptor](chunk)
                    else:
                        selector.unregister(descriptor)
                if self._ended in ready:
                    return
                if self._pause_left > 0:
                    self._pause()
                if not self.timed_out and time.perf_counter() >= self._deadline:
                    self.timed_out = True
                    kill_sessions([self._pid])

    def _wait(self) -> float:
        if self._pause_left > 0:
            return self._slice / 2
        return 3600.0 if self.timed_out else min(3600.0, self._deadline - time.perf_counter())

    def _pause(self) -> None:
        self._pause_left -= self._slice
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGSTOP)
            time.sleep(self._slice)
            os.killpg(self._pid, signal.SIGCONT)

    def _keep_output(self, chunk: bytes) -> None:
        room = KEPT_BYTES - len(self.stdout)
        self.stdout += chunk[:room]
        if len(chunk) > room:
            self.overflowed = True
            self.rest.update(chunk[room:])

    def _keep_errors(self, chunk: bytes) -> None:
        self.stderr += chunk
        del self.stderr[:-_KEPT_ERROR_BYTES]


@contextlib.contextmanager
def _guarded(group: int) -> Iterator[None]:
    """If we are killed while a group is paused, nothing else would ever wake it or end it."""
    argv = ("/bin/sh", "-c", f"read line || kill -s KILL -- -{group}")
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as guard:
        try:
            yield
        finally:
            guard.kill()


def _open_input(path: str | None) -> IO[bytes]:
    try:
        return open(path or os.devnull, "rb")
    except OSError as error:
        raise CtccError(f"cannot read the input {path}: {error.strerror}; name a readable file") from error


def kill_sessions(sessions: Collection[int], dead: Collection[int] = ()) -> None:
    """With their descendants. A process group alone would miss what mpirun and timeout start."""
    killed = set(dead)
    while fresh := _members(sessions) - killed:
        for pid in fresh:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        killed |= fresh


def session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:  # it has ended
        return None


def _members(sessions: Collection[int]) -> set[int]:
    return set(with_descendants([pid for pid in psutil.pids() if session_of(pid) in sessions]))


def as_words(launch: Launch) -> list[str]:
    """A command that does the same when it is started from our own environment."""
    return with_variables((launch.env or {}).items() - os.environ.items(), launch.argv)


def with_variables(variables: Iterable[tuple[str, str]], argv: Sequence[str]) -> list[str]:
    assignments = [f"{name}={value}" for name, value in sorted(variables)]
    return ["env", *assignments, *argv] if assignments else list(argv)

"""Runs the compiler so that it, and the caller, cannot tell that ctcc stands between them."""

from __future__ import annotations

# `signal` imports `enum`, which would double the cost of a start.
import _signal
import errno
import os

from ctcc.process_tree import signal_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import BinaryIO, NoReturn

_NOTE = "CTCC_CALLER"
_HIDDEN_FROM_PYTHON = ("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")

_ignored_signals = 0
_record_names: list[str] = []
_INTERRUPTIONS = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM)
_CANNOT_EXECUTE = 126


def restore_caller() -> None:
    """Take back the environment, which Python changes as it starts, and note what the launcher says."""
    global _ignored_signals, _record_names
    if note := os.environ.pop(_NOTE, "").split():
        _ignored_signals, _record_names = int(note[0]), note[1:]
    # While this is ignored, no child's exit status can be had.
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    for name in _HIDDEN_FROM_PYTHON:
        if (value := os.environ.pop(f"{_NOTE}_{name}", None)) is not None:
            os.environ[name] = value
    if "LC_CTYPE" in os.environ:
        _restore_locale()


def restore_signals() -> None:
    """Just before an exec: Python ignores some signals that the caller may not have."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGCHLD):
        _signal.signal(number, _signal.SIG_IGN if _ignored_signals >> number & 1 else _signal.SIG_DFL)


def record_names() -> list[str]:
    """Where the launcher looks for this very call, and for any that differs only in its files' stems."""
    return _record_names


def _restore_locale() -> None:
    """Python sets LC_CTYPE in the C locale."""
    try:
        with open("/proc/self/environ", "rb") as file:
            _, found, rest = (b"\0" + file.read()).partition(b"\0LC_CTYPE=")
    except OSError:
        return
    if found:
        os.environb[b"LC_CTYPE"] = rest.partition(b"\0")[0]
    else:
        del os.environ["LC_CTYPE"]


class Interrupted(BaseException):
    """Unwinds, so that scratch files go, before ctcc dies by the same signal."""

    def __init__(self, number: int) -> None:
        self.number = number

    def die(self) -> NoReturn:
        _signal.signal(self.number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [self.number])
        os.kill(os.getpid(), self.number)
        os._exit(128 + self.number)


class Interruptible:
    """While it lasts, a signal to stop raises Interrupted."""

    def __enter__(self) -> None:
        heeded = [number for number in _INTERRUPTIONS if _signal.getsignal(number) != _signal.SIG_IGN]
        try:
            self._handlers = {number: _signal.signal(number, self._handle) for number in heeded}
        except ValueError:  # Only the main thread hears signals, and a search's builders preprocess too.
            self._handlers = {}

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            _signal.signal(number, handler)

    def _handle(self, number: int, _frame: object) -> None:
        raise Interrupted(number)


class Captured:
    __slots__ = ("failed", "stderr", "stdout")

    def __init__(self, failed: bool, stdout: bytes, stderr: bytes) -> None:
        self.failed, self.stdout, self.stderr = failed, stdout, stderr


def become(program: str, argv: list[str], environment: Mapping[str, str] = os.environ) -> NoReturn:
    restore_signals()
    try:
        try:
            os.execve(program, argv, environment)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no first line to name its interpreter, which a shell would run.
            os.execve("/bin/sh", ["sh", program, *argv[1:]], environment)
    except OSError as error:
        say(f"cannot run {program}: {error.strerror}")
        os._exit(_CANNOT_EXECUTE)


def capture(
    program: str,
    argv: list[str],
    environment: Mapping[str, str] = os.environ,
    meanwhile: Callable[[], None] | None = None,
    is_shown: bool = True,
) -> Captured:
    """Run with output held back. Raises Interrupted if ctcc or the compiler is told to stop."""
    with _memory_file() as stdout, _memory_file() as stderr:
        # On a terminal the compiler needs one too, to choose its colours and links.
        terminal, errors = _open_terminal() if is_shown and os.isatty(2) else (None, stderr.fileno())
        mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _INTERRUPTIONS)
        child = os.fork()
        if child == 0:
            try:
                os.dup2(errors, 2)
                os.dup2(stdout.fileno(), 1)
                for number in _INTERRUPTIONS:
                    if callable(_signal.getsignal(number)):
                        _signal.signal(number, _signal.SIG_DFL)
                _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
                become(program, argv, environment)
            finally:
                os._exit(_CANNOT_EXECUTE)
        forwarding = _Forwarding(child)
        with forwarding:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
            if meanwhile:
                meanwhile()
            if terminal is not None:
                os.close(errors)
                stderr.write(_drain(terminal))
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if forwarding.received or -status in _INTERRUPTIONS:
            raise Interrupted(forwarding.received or -status)
        stdout.seek(0)
        stderr.seek(0)
        return Captured(status != 0, stdout.read(), stderr.read())


def show(descriptor: int, content: bytes) -> None:
    while content:
        try:
            content = content[os.write(descriptor, content) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])
        except OSError:
            return


def say(message: str) -> None:
    show(2, os.fsencode(f"ctcc: {message}\n"))


class _Forwarding(Interruptible):
    """Passes interruptions to the compiler and all that it started."""

    def __init__(self, child: int) -> None:
        self.child = child
        self.received = 0

    def _handle(self, number: int, _frame: object) -> None:
        self.received = number
        signal_tree(self.child, number)


def _memory_file() -> BinaryIO:
    # If the caller closed a standard stream, a new descriptor would take its place.
    low = []
    while (descriptor := os.memfd_create("ctcc")) <= 2:
        low.append(descriptor)
    for taken in low:
        os.close(taken)
    return open(descriptor, "r+b")


def _open_terminal() -> tuple[int, int]:
    import fcntl
    import termios
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8)))
    return ours, theirs


def _drain(terminal: int) -> bytes:
    chunks = []
    try:
        while chunk := os.read(terminal, 65536):
            chunks.append(chunk)
    except OSError:  # Linux reports the other side's close as EIO.
        pass
    os.close(terminal)
    return b"".join(chunks)

"""What the launcher says of a call, and the caller's state, which Python changes as it starts."""

from __future__ import annotations

# `signal` imports `enum`, which would double the cost of a start.
import _signal
import os

_NOTE = "CTCC_CALLER"
_HIDDEN_FROM_PYTHON = ("PYTHONEXECUTABLE", "__PYVENV_LAUNCHER__")

_ignored_signals = 0
_record_names: list[str] = []


def restore_caller() -> None:
    """Take back the environment, and note the rest."""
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

"""The environment and signal state of ctcc's caller, which the shell and Python change on the way here."""

from __future__ import annotations

# `signal` imports `enum`, which would double the cost of a pass-through.
import _signal
import binascii
import os

# Fields of /proc/PID/stat, counted from the one after the command's name.
_BLOCKED_FIELD, _IGNORED_FIELD = 29, 30
_CLASSIC_SIGNALS = range(1, 32)

_blocked: set[int] | None = None
_ignored: set[int] = set()


def restore_caller() -> None:
    """Take back the environment that the `ctcc` script recorded, and note the signal state."""
    global _blocked, _ignored
    fields = os.environ.pop("CTCC_CALLER_STAT", "").rpartition(")")[2].split()
    if len(fields) > _IGNORED_FIELD:
        _blocked, _ignored = _signals(fields[_BLOCKED_FIELD]), _signals(fields[_IGNORED_FIELD])
    # While this is ignored, no child's exit status can be had.
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    pieces: list[str] = []
    while (piece := os.environ.pop(f"CTCC_CALLER_ENVIRON_{len(pieces)}", None)) is not None:
        pieces.append(piece)
    recorded = binascii.a2b_base64("".join(pieces)) if pieces else _environment_at_start()
    if recorded is not None:
        entries = (entry.partition(b"=") for entry in recorded.split(b"\0"))
        original = {
            name: value for name, _, value in entries if name and not name.startswith(b"CTCC_CALLER_")
        }
        for name in os.environb.keys() - original.keys() - {b""}:
            del os.environb[name]
        os.environb.update(original.items() - os.environb.items())


def restore_signals() -> None:
    """Just before an exec: Python ignores some signals that the caller may not have."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGCHLD):
        _signal.signal(number, _signal.SIG_IGN if number in _ignored else _signal.SIG_DFL)
    if _blocked is not None:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, _blocked)


def _signals(mask: str) -> set[int]:
    return {number for number in _CLASSIC_SIGNALS if int(mask) >> (number - 1) & 1}


def _environment_at_start() -> bytes | None:
    """Without the LC_CTYPE that Python sets in the C locale."""
    try:
        with open("/proc/self/environ", "rb") as file:
            return file.read()
    except OSError:
        return None

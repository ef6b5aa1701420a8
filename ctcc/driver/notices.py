"""Tells a user who only runs a build of a setting that they may not know of, or that has no effect."""

import os
import time

from ctcc import cache
from ctcc.driver import ccache
from ctcc.driver.process import show
from ctcc.locations import cache_folder, make_folder

FAST_MATH_NOTICE = "turns on fast maths, which can change results; CTCC_MATH=exact turns it off"
_QUIET_SECONDS = 600
_JUST_WRITTEN_SECONDS = 2
_MOST_PROBE_BYTES = 4096


def announce(notes: list[str], source: str) -> None:
    """Those of a plan's notes that cannot wait for --explain: not at every compile, and never to a probe."""
    for note in notes:
        if note.endswith((FAST_MATH_NOTICE, ccache.REMEDY)) and not _may_be_a_probe(source) and _is_due(note):
            show(ccache.uncached_descriptor() or 2, os.fsencode(f"ctcc: {note}.\n"))


def _may_be_a_probe(source: str) -> bool:
    """A hand-written configure script names its probes as it likes, and may take any message for failure."""
    try:
        with open(source, "rb") as file:
            text, written = file.read(_MOST_PROBE_BYTES), os.fstat(file.fileno()).st_mtime
    except OSError:
        return True
    computes = b"for" in text and (b"float" in text or b"double" in text)
    return len(text) < _MOST_PROBE_BYTES and not computes and time.time() - written < _JUST_WRITTEN_SECONDS


def _is_due(message: str) -> bool:
    """Each mark is named after the one before it, so of compiles that run at once only one can make it."""
    folder = f"{cache_folder()}/notices/{cache.digest(message)}"
    try:
        make_folder(folder)
        marks = sorted(int(name) for name in os.listdir(folder) if name.isdecimal())
        if marks and abs(time.time() - os.stat(f"{folder}/{marks[-1]}").st_mtime) < _QUIET_SECONDS:
            return False
        os.close(os.open(f"{folder}/{marks[-1] + 1 if marks else 0}", os.O_CREAT | os.O_EXCL, 0o600))
        for mark in marks[:-1]:
            os.unlink(f"{folder}/{mark}")
    except FileExistsError:
        return False
    except OSError:  # With nowhere to remember it, better too often than never.
        pass
    return True

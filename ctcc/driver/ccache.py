"""ccache in front of ctcc.

It returns an object whenever the arguments, the sources and ctcc's own script are the same, and in direct
and depend mode it asks ctcc nothing first. It sees no CTCC_ variable, project file, lock or winner. So
whatever ctcc gives it must be right under all of them: portable, exact, and from no measurement.
"""

import os

NOTICE = (
    "ccache runs ctcc and cannot see its settings, so a target, fast maths and a lock have no effect; "
    "put ctcc first, as in CC='ctcc ccache gcc'"
)


def uncached_descriptor() -> int | None:
    """Where to write what ccache must not replay. It names one only when it means to keep the result."""
    number = os.environ.get("UNCACHED_ERR_FD", "")
    return int(number) if number.isdecimal() else None


def is_the_caller() -> bool:
    return uncached_descriptor() is not None

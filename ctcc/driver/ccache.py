"""ccache in front of ctcc.

It returns an object whenever the arguments, the sources and ctcc's own script are the same, and in direct
and depend mode it asks ctcc nothing first. It sees no CTCC_ variable, project file, lock or winner. So
whatever ctcc gives it must be right under all of them: portable, exact, and from no measurement.
"""

import os

VARIABLE = "UNCACHED_ERR_FD"
REMEDY = "put ctcc first, as in CC='ctcc ccache gcc'"
NOTICE = f"ccache runs ctcc and cannot see a target, fast maths or a lock, so these have no effect; {REMEDY}"
# The compiler is the one setting that cannot be ignored.
COMPILER_NOTICE = f"ccache runs ctcc and cannot see a change to CTCC_CC or CTCC_CXX; {REMEDY}"


def uncached_descriptor() -> int | None:
    """Where to write what ccache must not replay. It names one only when it means to keep the result."""
    number = os.environ.get(VARIABLE, "")
    return int(number) if number.isdecimal() else None


def is_the_caller() -> bool:
    return uncached_descriptor() is not None


def notices(has_lock: bool) -> list[str]:
    """Those that no cached decision holds."""
    hides_compiler = os.environ.get("CTCC_CC") or os.environ.get("CTCC_CXX")
    return [*([NOTICE] if has_lock else []), *([COMPILER_NOTICE] if hides_compiler else [])]

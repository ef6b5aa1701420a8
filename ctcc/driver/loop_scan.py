"""Whether a compile reads a source's loops at all. The launcher's scan of the text decides for both of us."""

from __future__ import annotations

import sys

from ctcc.driver.process import capture
from ctcc.locations import own_script
from ctcc.toolchains.invocation import Role

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.invocation import Invocation

NOT_READ = "the file has few loops that compute on arrays; CTCC_LOOPS=all or `ctcc --explore` would read it"
# What the launcher prints.
FEW_LOOPS, PIPED_HEADER = b"few loops", b"piped header"
_INCLUDE_OPTIONS = ("-iquote", "-I", "--include-directory=")


def scan(source: str, invocation: Invocation) -> bytes:
    """One of the findings above, or something else if the source is worth reading."""
    return capture(_launcher(), ["ctcc-scan", source, *include_folders(invocation)], is_shown=False).stdout


def include_folders(invocation: Invocation) -> list[str]:
    """Those of the user's own headers."""
    return [
        words[-1].removeprefix(option)
        for option in _INCLUDE_OPTIONS
        for role, words in invocation.options
        if role == Role.OTHER and (words[0] + "=").startswith(option)
    ]


def _launcher() -> str:
    """The one that started Python, so that the two cannot disagree."""
    return sys.argv[0].removesuffix("-python") if sys.argv[0].endswith("/ctcc-python") else own_script("ctcc")

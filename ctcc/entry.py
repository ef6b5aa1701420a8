"""Sends a call to the compile path or to one of ctcc's own verbs."""

from __future__ import annotations

import os

from ctcc.driver.caller import restore_caller
from ctcc.driver.command import OWN_NAMES
from ctcc.driver.compile import compile_and_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

VERBS = ("help", "version", "status", "report", "features", "hardware", "data", "kernels", "cmake-toolchain")
OWN_OPTIONS = ("--explain", "--explore")


def main(called_as: str, arguments: list[str]) -> NoReturn:
    restore_caller()
    name = os.path.basename(called_as)
    first = arguments[0] if arguments else "help"
    # Under a compiler's name, every word is the compiler's.
    if name in OWN_NAMES and (first in VERBS or first.partition("=")[0] in OWN_OPTIONS):
        from ctcc.cli.main import run_verb

        run_verb(name, arguments or ["help"])
    compile_and_exit(name, arguments)

"""The compile command that `--explore` is given, and what every search of one has to check."""

import os
from itertools import takewhile

from ctcc.driver.command import Command, names_a_program
from ctcc.errors import CtccError
from ctcc.toolchains.compiler import Compiler, identify
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.nvcc_parser import parse_nvcc
from ctcc.toolchains.reasons import MEANINGS, Reason
from ctcc.toolchains.response_files import UnreadableOptions, expand


class CommandWords:
    """A command by its words alone, since a cluster's coordinator needs no compiler."""

    def __init__(self, arguments: list[str]) -> None:
        self.prefix = list(takewhile(names_a_program, arguments))
        try:
            self.words = [word for word, _ in expand(arguments[len(self.prefix) :])]
        except UnreadableOptions as error:
            raise CtccError(f"Cannot read the options file {error}. Check its name.") from error
        self.is_cuda = any(word.endswith(".cu") for word in self.words) or "nvcc" in " ".join(self.prefix)
        self.invocation = (parse_nvcc if self.is_cuda else parse_gnu)(self.words)


def require_sources(invocation: Invocation) -> None:
    if missing := [source.path for source in invocation.sources if not os.path.exists(source.path)]:
        raise CtccError(f"There is no file {missing[0]}. Check its name.")


def own_compiler(command: Command, invocation: Invocation) -> Compiler:
    command.mark_nesting()
    compiler = identify([command.compiler, *invocation.words(Role.MACHINE)])
    if compiler is None or compiler.architecture is None:
        reason = MEANINGS[Reason.UNKNOWN_PLATFORM if compiler else Reason.UNKNOWN_COMPILER]
        raise CtccError(
            f"Cannot explore with {command.prefix[-1]}: {reason}. Check the compiler and its -m options."
        )
    return compiler


def refused_by_compiler(messages: object) -> CtccError:
    return CtccError(f"The compiler refuses your command. Correct what it names.\n{messages}".strip())

"""The words of the user's shell commands, found without running a shell."""

import shlex
from collections.abc import Iterable


def mentioned(commands: Iterable[str | None]) -> set[str]:
    """The words of shell text that could be paths. `--input=FILE` has one too."""
    words = [word for command in commands for word in _words(command or "")]
    return {name for word in words for name in (word, word.partition("=")[2]) if name}


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # The shell will say what is wrong with it.
        return command.split()

"""The compile commands of a plain build, logged by a shell script that stands in for the compiler."""

import os
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ctcc.atomic import write_atomically

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
_LINKED_SUFFIXES = (".o", ".a", ".so")
_OUTPUT_OPTIONS = ("-o", "-MF")


@dataclass(frozen=True)
class Compile:
    folder: Path
    compiler: str
    arguments: tuple[str, ...]

    @property
    def sources(self) -> list[Path]:
        return [self.folder / word for word in self.arguments if word.endswith(_SOURCE_SUFFIXES)]

    def arguments_writing_to(self, scratch: Path) -> list[str]:
        """The same compile, with its object and dependency file kept out of the program's tree."""
        words = list(self.arguments if "-o" in self.arguments else (*self.arguments, "-o", ""))
        for place, word in enumerate(words):
            if word in _OUTPUT_OPTIONS:
                words[place + 1] = str(scratch / ("unit.o" if word == "-o" else "unit.d"))
        return words


def recorder(compiler: str, work: Path) -> Path:
    """A stand-in that logs to $COMMAND_LOG. It has the compiler's name, which some build scripts look at."""
    script = work / "recorders" / compiler
    script.parent.mkdir(parents=True, exist_ok=True)
    text = (
        "#!/bin/sh\n"
        '[ -d "$COMMAND_LOG" ] || mkdir -p "$COMMAND_LOG"\n'
        f'printf \'%s\\0\' "$#" "$PWD" {compiler} "$@" >> "$COMMAND_LOG/$$"\n'
        f'exec {shlex.quote(shutil.which(compiler) or compiler)} "$@"\n'
    )
    write_atomically(script, text.encode(), mode=0o777)
    return script


def recorded_units(log: Path) -> list[Compile]:
    """A command for each source that was compiled, also for those compiled together or while linking."""
    units = {
        _alone(command, source)
        for file in log.glob("*")
        for command in _commands_in(file)
        if not {"-E", "-M", "-MM", "-S"}.intersection(command.arguments)
        for source in command.sources
        if source.is_file()
    }
    return sorted(units, key=lambda command: (command.folder, command.arguments))


def _alone(command: Compile, source: Path) -> Compile:
    words = [
        word
        for before, word in zip(("", *command.arguments), command.arguments, strict=False)
        if before in (*_OUTPUT_OPTIONS, "-MT", "-MQ")
        or command.folder / word == source
        or not word.endswith((*_SOURCE_SUFFIXES, *_LINKED_SUFFIXES))
    ]
    return Compile(command.folder, command.compiler, tuple(words if "-c" in words else [*words, "-c"]))


def _commands_in(file: Path) -> Iterator[Compile]:
    fields = iter(os.fsdecode(file.read_bytes()).split("\0")[:-1])
    for count in fields:  # More than one where a process number came round again.
        yield Compile(Path(next(fields)), next(fields), tuple(next(fields) for _ in range(int(count))))

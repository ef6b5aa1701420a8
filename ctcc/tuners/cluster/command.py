"""A compile command, made to work in a worker's copy of our files."""

import glob
import os
import re
from itertools import takewhile

from ctcc.driver.command import names_a_program
from ctcc.errors import CtccError
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.nvcc_parser import parse_nvcc
from ctcc.toolchains.response_files import UnreadableOptions, expand
from ctcc.tuners.cluster.packing import add_preferences, add_with_headers
from ctcc.tuning.cluster.sent_files import SentFiles, with_paths


class RemoteCommand:
    """The coordinator needs no compiler, so this goes by the words alone."""

    def __init__(self, called_as: str, arguments: list[str]) -> None:
        self._prefix = list(takewhile(names_a_program, arguments))
        try:
            self._words = [word for word, _ in expand(arguments[len(self._prefix) :])]
        except UnreadableOptions as error:
            raise CtccError(f"Cannot read the options file {error}. Check its name.") from error
        is_cuda = any(word.endswith(".cu") for word in self._words) or "nvcc" in " ".join(self._prefix)
        self.invocation: Invocation = (parse_nvcc if is_cuda else parse_gnu)(self._words)
        is_cxx = called_as == "ctcc++" or any(each.language == "c++" for each in self.invocation.sources)
        chosen = os.environ.get("CTCC_CXX" if is_cxx else "CTCC_CC") or ("c++" if is_cxx else "cc")
        self.compiler = " ".join(self._prefix) or ("nvcc" if is_cuda else chosen)
        self.library_folders = self._operands("-L")

    def pack(self, sent: SentFiles) -> None:
        invocation, folders = self.invocation, self._operands("-I|-isystem|-iquote|-idirafter")
        sources = [source.path for source in invocation.sources]
        for folder in (*folders, *self.library_folders):
            if os.path.isdir(folder) and not sent.is_there(folder):
                sent.add_folder(folder)
                sent.name(folder)
        # A macro can name a header, and a linker's option a script.
        names = {part for word in self._words for part in re.split('[=,"<>]', word)} - {
            invocation.output or ""
        }
        places = {"", *folders, *map(os.path.dirname, sources)}
        headers = [os.path.join(place, name) for place in places for name in names - set(sources)]
        add_with_headers(sent, [*sources, *sorted(headers)], folders)
        for folder in self.library_folders:
            for name in self._operands("-l") if not sent.is_there(folder) else ():
                pattern = name[1:] if name.startswith(":") else f"lib{name}.*"
                for library in glob.glob(os.path.join(glob.escape(folder), pattern)):
                    sent.add(library)
        if invocation.output and not invocation.output.startswith("/dev/"):
            sent.add_folder(os.path.dirname(invocation.output) or ".")
            sent.name(invocation.output)
        add_preferences(sent, os.path.dirname(sources[0]) or "." if sources else ".")

    def arguments(self, sent: SentFiles) -> list[str]:
        """With relative paths, which mean the same on every host. Those that the program keeps stay."""
        return self._prefix + [
            word
            if word.startswith("-D") or "rpath" in word
            else with_paths(word, sent.named, os.path.relpath)
            for word in self._words
        ]

    def _operands(self, options: str) -> list[str]:
        joined = ("".join(words) for role, words in self.invocation.options if role != Role.SOURCE)
        return [found[2] for option in joined if (found := re.fullmatch(f"({options})(.+)", option))]

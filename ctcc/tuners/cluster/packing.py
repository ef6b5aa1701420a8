"""Finds the files that a search needs from the words of its commands. It runs no compiler."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ctcc.driver.preferences import Preferences
from ctcc.driver.project_file import read_project_file
from ctcc.errors import CtccError
from ctcc.searching.compile_command import CommandWords
from ctcc.toolchains.invocation import Role
from ctcc.tuning.cluster.roster import counted
from ctcc.tuning.cluster.sent_files import SentFiles, with_paths
from ctcc.tuning.cluster.table import ClusterTable

_QUOTED = re.compile(rb'"([^"\n\0]{1,250})"')
_BRACKETED = re.compile(rb"^[ \t]*#[^<\n]*<([^>\n\0]{1,250})>", re.MULTILINE)


def pack(table: ClusterTable, send: Sequence[str]) -> SentFiles:
    """What the user has named."""
    sent = SentFiles(table.shared)
    for path in (*table.send, *send):
        if not os.path.exists(path):
            raise CtccError(f"There is no {path} to send to the workers. Check its name.")
        sent.add(path)
        sent.name(os.path.abspath(path))
    return sent


def describe(sent: SentFiles) -> str:
    return f"Sending {counted(len(sent), 'file')} ({sent.size / 2**20:.1f} MiB) to each host."


def add_preferences(sent: SentFiles, folder: str) -> None:
    """The `ctcc.toml` for the sources in `folder`, and any description of a target."""
    targets = [os.environ.get("CTCC_TARGET", "")]
    if file := Preferences(folder).file:
        sent.add(file)
        targets.append(os.path.join(os.path.dirname(file), read_project_file(file).get("target", "")))
    for target in filter(os.path.isfile, targets):
        sent.add(target)


def add_mentioned(sent: SentFiles, names: Iterable[str]) -> None:
    """Those that are files, or folders below ours, or patterns for either."""
    for name in sorted(names):
        matches = [path for path in glob.glob(name) if not sent.is_there(path)]
        for path in matches or [name]:
            _add_if_needed(sent, path)
        if glob.has_magic(name) and any(map(os.path.isfile, matches)):
            sent.name(os.path.dirname(re.split(r"[*?\[]", name)[0]))


def add_with_headers(sent: SentFiles, sources: Iterable[str], folders: Sequence[str]) -> None:
    """And every file that they name in quotes, whatever the conditions: headers, and inputs.

    The preprocessor would miss what only a worker's compiler or CPU includes.
    """
    waiting, seen = list(sources), set()
    while waiting:
        path = waiting.pop()
        if os.path.abspath(path) in seen or not os.path.isfile(path) or sent.is_there(path):
            continue
        seen.add(os.path.abspath(path))
        sent.add(path)
        text = Path(path).read_bytes()
        if b"#" in text and b"\0" not in text:
            for name in map(os.fsdecode, {*_QUOTED.findall(text), *_BRACKETED.findall(text)}):
                places = (os.path.dirname(path), *folders, "")
                waiting += [] if os.path.isabs(name) else [os.path.join(place, name) for place in places]


def _add_if_needed(sent: SentFiles, path: str) -> None:
    if sent.is_there(path):
        return
    is_below = Path(sent.folder) in Path(os.path.abspath(path)).parents
    if os.path.isfile(path) or (is_below and os.path.isdir(path)):
        sent.add(path)
    elif is_below and os.path.isdir(os.path.dirname(path)):  # for a run to write in
        sent.add_folder(os.path.dirname(path))


class RemoteCommand(CommandWords):
    """A compile command, made to work in a worker's copy of our files."""

    def __init__(self, called_as: str, arguments: list[str]) -> None:
        super().__init__(arguments)
        is_cxx = called_as == "ctcc++" or any(each.language == "c++" for each in self.invocation.sources)
        chosen = os.environ.get("CTCC_CXX" if is_cxx else "CTCC_CC") or ("c++" if is_cxx else "cc")
        self.compiler = " ".join(self.prefix) or ("nvcc" if self.is_cuda else chosen)
        self.library_folders = self._operands("-L")

    def pack(self, sent: SentFiles) -> None:
        invocation, folders = self.invocation, self._operands("-I|-isystem|-iquote|-idirafter")
        sources = [source.path for source in invocation.sources]
        for folder in (*folders, *self.library_folders):
            if os.path.isdir(folder) and not sent.is_there(folder):
                sent.add_folder(folder)
                sent.name(folder)
        # A macro can name a header, and a linker's option a script.
        names = {part for word in self.words for part in re.split('[=,"<>]', word)} - {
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
        return self.prefix + [
            word
            if word.startswith("-D") or "rpath" in word
            else with_paths(word, sent.named, os.path.relpath)
            for word in self.words
        ]

    def _operands(self, options: str) -> list[str]:
        joined = ("".join(words) for role, words in self.invocation.options if role != Role.SOURCE)
        return [found[2] for option in joined if (found := re.fullmatch(f"({options})(.+)", option))]

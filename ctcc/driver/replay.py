"""Records a pass-through with all that it rests on, so that the launcher can repeat it without Python.

A record is a cache entry of strings, each ended by a NUL. A step is its name, the number of its operands, and
those. launcher/record.c names a record after the launcher, the working folder and the arguments.

    files PATH STAMP ...        each file has this stamp, which is empty for a missing one
    content PATH TEXT           a short file reads so
    names NAME ...              sorted; the only names that the `folder` steps after it look at
    folder PATH STAMP NAME ...  it has this stamp, or still holds just these names
    variables SUM PREFIX ...    the sum of their digests; the first prefix that fits takes (+) or leaves (-)
    word N TEXT                 argument N is this
    without TEXT ...            no argument has any of these in it
    scan N FOLDER ...           source N, with its headers in these folders, has no loops worth reading
    journal PATH LIMIT TEXT N   append the text and argument N's file name, unless the file is at its limit
    set NAME=VALUE              for the program
    run PROGRAM N WORD ...      with these words, and then the arguments from N on
"""

from __future__ import annotations

import os

import ctcc
from ctcc import cache
from ctcc.driver import ccache, journal
from ctcc.driver.classify import PROBE_MARKS, uses_a_stream
from ctcc.driver.command import INPUT_SUFFIXES, NESTING_VARIABLE
from ctcc.driver.plan import SETTING_VARIABLES
from ctcc.driver.process import record_names
from ctcc.driver.target import BOOT_ID
from ctcc.toolchains.compiler import STEERING_VARIABLES, VOLATILE_VARIABLES
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.command import Command
    from ctcc.driver.plan import Plan
    from ctcc.driver.watched import Search
    from ctcc.toolchains.invocation import Invocation

    Step = tuple[str | int, ...]

_VARIABLES = (*STEERING_VARIABLES, *SETTING_VARIABLES, ccache.VARIABLE, "HOME", "XDG_CACHE_HOME")
_NAME_FILES = (Role.SOURCE, Role.OUTPUT, Role.SIDE_OUTPUT, Role.LINK)


class Recorder:
    """Made before anything is looked at or changed. `arguments` are the launcher's own."""

    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._environment = dict(os.environ)

    def record(self, command: Command, invocation: Invocation, plan: Plan) -> None:
        names = record_names()
        if not names or plan.notes or not cache.evidence.is_complete:
            return
        # Nothing watches options files, which nvcc names in many ways. A stream may be a file next time.
        if (
            command.compiles_cuda
            or any(word[:1] == "@" for word in command.arguments)
            or uses_a_stream(invocation)
        ):
            return
        sources = [source.path for source in invocation.sources]
        steps = [*self._facts(), *_search_steps(plan.searches), *self._action(command)]
        if plan.rests_on_scan:
            from ctcc.driver.loop_scan import include_folders

            steps += [("scan", self._arguments.index(x) + 1, *include_folders(invocation)) for x in sources]
        cache.store(names[0], _encoded([*steps, *_journal(plan, sources, 0)]))
        if not plan.basis and plan.reason_name != Reason.PROBE:
            self._record_for_any_stems(names[1], steps, command, invocation, plan)

    def _record_for_any_stems(
        self, name: str, steps: list[Step], command: Command, invocation: Invocation, plan: Plan
    ) -> None:
        """The options alone have decided. Folders and suffixes stay, and so the locks and the languages."""
        sources, words = [source.path for source in invocation.sources], self._arguments
        if any(mark in word for word in words for mark in ("\n", *PROBE_MARKS)):
            return
        if any(words.count(source) != 1 for source in sources):
            return
        fixed = {word for role, option in invocation.options if role not in _NAME_FILES for word in option}
        # The first of the compiler's words could name a program, under another stem.
        first = len(words) - len(command.arguments)
        pins: list[Step] = [
            ("word", index + 1, word)
            for index, word in enumerate(words)
            if word in fixed or index < first or (index == first and not word.endswith(INPUT_SUFFIXES))
        ]
        line = _journal(plan, sources, words.index(sources[0]) + 1 if sources else 0)
        marks = [*PROBE_MARKS, *plan.searched_names]
        cache.store(name, _encoded([*pins, ("without", *marks), *steps, *line]))

    def _facts(self) -> list[Step]:
        cache.consult(ctcc.__file__)  # An upgrade replaces it.
        files = (each for path, stamp in cache.evidence.stamps.items() for each in (path, _stamp_text(stamp)))
        try:
            with open(BOOT_ID, "rb", buffering=0) as file:
                boot = os.fsdecode(file.read(64))
        except OSError:
            boot = ""
        return [self._variables(), ("content", BOOT_ID, boot), ("files", *files)]

    def _variables(self) -> Step:
        patterns = ["+CTCC_", *(f"+{name}=" for name in _VARIABLES)]
        names = {name for name in self._environment if name.startswith("CTCC_") or name in _VARIABLES}
        if cache.evidence.has_any_variable:
            patterns += [*(f"-{name}=" for name in VOLATILE_VARIABLES), "+"]
            names |= self._environment.keys() - VOLATILE_VARIABLES
        digests = [cache.checksum(os.fsencode(f"{name}={self._environment[name]}")) for name in names]
        total = bytes(sum(each[index] for each in digests) % 256 for index in range(cache.DIGEST_BYTES))
        return ("variables", total.hex(), *patterns)

    def _action(self, command: Command) -> list[Step]:
        kept = min(len(self._arguments), len(command.arguments))
        leading = [*command.prefix, *command.arguments[: len(command.arguments) - kept]]
        run: Step = ("run", command.program, len(self._arguments) + 1 - kept, *leading)
        nesting = os.environ.get(NESTING_VARIABLE)
        is_new = nesting != self._environment.get(NESTING_VARIABLE)
        return [("set", f"{NESTING_VARIABLE}={nesting}"), run] if is_new else [run]


def _search_steps(searches: list[Search]) -> list[Step]:
    steps: list[Step] = []
    for parts, folders in searches:
        steps.append(("names", *_in_byte_order([*parts, *(f"{part}.gch" for part in parts)])))
        steps += [
            ("folder", folder, _stamp_text(stamp), *_in_byte_order(held))
            for folder, (stamp, held) in folders.items()
        ]
    return steps


def _journal(plan: Plan, sources: list[str], index: int) -> list[Step]:
    """With an index, the launcher ends the line with that argument's file name."""
    if (line := journal.line(plan, sources)) is None:
        return []
    return [
        ("journal", journal.path(), journal.ROTATE_AT, line[: line.rfind("/") + 1] if index else line, index)
    ]


def _in_byte_order(names: list[str]) -> list[str]:
    return sorted(names) if "".join(names).isascii() else sorted(names, key=os.fsencode)


def _stamp_text(stamp: cache.Stamp) -> str:
    return f"{stamp[0]} {stamp[1]} {stamp[2]}" if stamp else ""


def _encoded(steps: list[Step]) -> bytes:
    fields = [field for name, *operands in steps for field in (name, len(operands), *operands)]
    return os.fsencode("\0".join(map(str, fields)) + "\0")

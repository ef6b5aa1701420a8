"""The files that a workload writes, found by watching and compared with the baseline's."""

import contextlib
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ctcc.errors import CtccError
from ctcc.tuning.expected_file import MOST_READ_BYTES, Expect, ExpectedFile, is_built
from ctcc.tuning.expected_output import ExpectedOutput, Output
from ctcc.tuning.folder_watch import FolderWatch, Listing, Written, open_for_writing
from ctcc.tuning.processes import KEPT_BYTES, Launch
from ctcc.tuning.results import NOT_COMPARING
from ctcc.tuning.subject import Rules

_MOST_FILES = 10_000
_KEPT_IN_ALL = 64 << 20
_MOST_NAMES = 6  # in one note
_MOST_NOTES = 24
_TIME_STAMP = re.compile(r"\d{8}|(?<!\d)20\d\d(\D\d\d){2}")


@dataclass
class FilesOfRun:
    expected: dict[str, tuple[Written, Output]] = field(default_factory=dict)  # by the baseline's names
    others: dict[str, Written] = field(default_factory=dict)


class WrittenFiles:
    """No file is moved or removed between runs: the folder may be the user's, and others may write there."""

    def __init__(self, baseline: Launch, rules: Rules, expect: Expect) -> None:
        self._baseline, self._rules, self._expect = baseline, rules, expect
        self._watch = FolderWatch(baseline, rules.own_paths)
        self._named = {os.path.realpath(Path(baseline.cwd or ".", name)) for name in baseline.outputs}
        self._files: dict[str, ExpectedFile] = {}
        self._optional: set[str] = set()  # not written by every run of the baseline
        self._renamed: set[str] = set()  # shapes of names that have a date or a number of their run
        self._left_out: dict[str, str] = {}  # with the reason
        self._told: set[str] = set()
        self._runs = 0
        self._latest = FilesOfRun()
        self._built: set[str] = set()

    def before(self, launch: Launch) -> Listing:
        return self._watch.before(launch, self._files)

    def after(self, launch: Launch, before: Listing) -> FilesOfRun:
        written = self._watch.written(launch, self._files, before)
        files = self._latest = FilesOfRun()
        for name, actual in self._paired(written).items():
            with contextlib.suppress(OSError):
                files.expected[name] = written[actual], self._files[name].read(written[actual])
            del written[actual]
        fresh = {name: each for name, each in written.items() if name not in self._left_out}
        in_use = open_for_writing() if fresh else set()
        for name, each in fresh.items():
            if (reason := self._why_not(name, each, in_use)) is None:
                files.others[name] = each
            else:
                self._left_out[name] = reason
        return files

    def learn(self, files: FilesOfRun) -> None:
        """From a run of the baseline."""
        self._optional |= self._files.keys() - files.expected.keys()
        # `make check` builds its programs once. A workload that is a compiler writes its result every time.
        self._leave_out(self._built & self._optional, "built by the workload's first run")
        for name, (written, output) in files.expected.items():
            try:
                self._files[name].learn(written, output)
            except OSError as error:
                self._leave_out([name], error.strerror or "unreadable")
            except CtccError as error:
                raise CtccError(f"{error}, or {_option_for(name)} if that file holds no result") from error
        if self._runs:
            self._leave_out(files.others, "not written by the baseline's first run")
        else:
            self._adopt(files.others)
        self._runs += 1

    def settle(self, run_seconds: float) -> None:
        for file in self._files.values():
            file.expected.allow_coarse_timings(run_seconds)
        self._watch.narrow(self._files)

    def difference(self, files: FilesOfRun) -> str | None:
        for name, file in self._files.items():
            if name not in files.expected:
                difference = None if name in self._optional else f"did not write {name}, as the baseline does"
            else:
                difference = file.difference(files.expected[name][1])
            if difference:
                return f"{difference} ({_option_for(name)} leaves that file out)"
        return None

    def unexpected(self, files: FilesOfRun) -> set[str]:
        """Which the baseline does not write. Another process may have."""
        return files.others.keys() - self._left_out.keys()

    @property
    def outputs(self) -> list[ExpectedOutput]:
        return [file.expected for file in self._files.values()]

    def put_right(self) -> None:
        """After a run that went wrong, so that the user does not find its results in the folder."""
        for name, (written, output) in self._latest.expected.items():
            file = self._files.get(name)
            if not file or name in self._optional or not file.difference(output):
                continue
            with contextlib.suppress(OSError):
                if os.stat(written.path).st_ctime_ns != written.after.changed:
                    continue
                if file.is_appended:
                    os.truncate(written.path, written.before.size if written.before else 0)
                elif file.first.rest:
                    os.rename(written.path, f"{written.path}.rejected-by-ctcc")
                else:
                    Path(written.path).write_bytes(file.first.content)

    def take_notes(self) -> list[str]:
        notes = []
        if always := [name for name in self._files if name not in self._optional]:
            notes.append(f"Comparing what the workload writes: {_listed(always)}.")
        if sometimes := self._optional & self._files.keys():
            notes.append(
                f"{NOT_COMPARING} {_listed(sometimes)} unless a run writes it (the baseline does not always; "
                "--output FILE removes a file before each run)."
            )
        if not self._watch.saw_everything:
            notes.append(
                f"{NOT_COMPARING} files in parts of the working folder (it is too large to watch; "
                "name results with --output FILE)."
            )
        if huge := [name for name, (each, _) in self._latest.expected.items() if _is_huge(each)]:
            notes.append(
                f"{NOT_COMPARING} {_listed(huge)} past {MOST_READ_BYTES >> 30} GiB, but for the end."
            )
        by_reason = defaultdict(list)
        for name in self._left_out.keys() - self._told:
            by_reason[self._left_out[name]].append(name)
        self._told.update(self._left_out)
        notes += [f"{NOT_COMPARING} {_listed(names)} ({why})." for why, names in by_reason.items() if why]
        parts = {name: found for name, file in self._files.items() if (found := file.take_notes())}
        for name in list(parts):
            if len(notes) < _MOST_NOTES:
                notes += parts.pop(name)
        return notes + ([f"{NOT_COMPARING} such parts of {_listed(parts)}."] if parts else [])

    def _adopt(self, written: dict[str, Written]) -> None:
        names = sorted(written, key=lambda name: written[name].after.size)
        self._leave_out(names[_MOST_FILES:], f"only {_MOST_FILES} files are compared")
        names, left = names[:_MOST_FILES], _KEPT_IN_ALL
        for count, name in enumerate(names):
            room = max(4096, min(KEPT_BYTES, left // (len(names) - count)))
            try:
                self._files[name] = file = ExpectedFile(name, written[name], room, self._expect)
                left -= len(file.first.content)
            except OSError as error:
                self._leave_out([name], error.strerror or "unreadable")
        self._files = dict(sorted(self._files.items()))
        self._built = {name for name in self._files if is_built(written[name].path)}
        self._renamed = {_shape(name) for name in self._files if _TIME_STAMP.search(name)}

    def _paired(self, written: Collection[str]) -> dict[str, str]:
        """For each of the baseline's names, this run's."""
        pairs = {name: name for name in self._files if name in written}
        missing, spare = defaultdict(list), defaultdict(list)
        for name in sorted(self._files.keys() - pairs.keys(), key=_in_order):
            missing[_shape(name)].append(name)
        for name in sorted({*written} - pairs.keys(), key=_in_order) if missing else ():
            spare[_shape(name)].append(name)
        for shape, names in missing.items():
            # The second run is the baseline's, and shows which names change.
            if shape in self._renamed or (self._runs == 1 and len(names) == len(spare[shape])):
                self._renamed.add(shape)
                pairs.update(zip(names, spare[shape], strict=False))
        return pairs

    def _why_not(self, name: str, written: Written, in_use: set[str]) -> str | None:
        """None for a file that may be a result, and no words where there is nothing to tell."""
        real = os.path.realpath(written.path)
        if real in self._named:
            return ""
        for pattern in map(os.path.normpath, self._rules.ignore_files):
            forms = (form.format(pattern) for form in ("{}", "*/{}", "{}/*", "*/{}/*"))
            if name == pattern or any(fnmatchcase(name, form) for form in forms):
                return "--ignore-file"
        if real in in_use:
            return "another process has it open for writing; --output FILE compares it"
        return "a profile" if os.path.basename(name) == "gmon.out" else None

    def _leave_out(self, names: Iterable[str], reason: str) -> None:
        for name in names:
            self._files.pop(name, None)
            self._left_out.setdefault(name, reason)


def _is_huge(written: Written) -> bool:
    return written.after.size > MOST_READ_BYTES


def _shape(name: str) -> str:
    return re.sub(r"[0-9a-f]{8}[0-9a-f-]*|\d+", "#", name)


def _option_for(name: str) -> str:
    """The next search's file will have another time stamp."""
    pattern = re.sub(r"#(\W?#)*", "*", _shape(name)) if _TIME_STAMP.search(name) else name
    return f"--ignore-file {shlex.quote(pattern)}"


def _in_order(name: str) -> tuple[int, str]:
    return len(name), name


def _listed(names: Collection[str]) -> str:
    shown = [name if name.isprintable() else repr(name) for name in sorted(names)[:_MOST_NAMES]]
    return ", ".join(shown) + (
        f" and {len(names) - len(shown)} more files" if len(names) > len(shown) else ""
    )

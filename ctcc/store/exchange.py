"""The exchange format: JSON Lines, gzipped if the name ends in .gz, one whole record to a line."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

import msgspec

from ctcc.errors import CtccError
from ctcc.locations import shipped_folder
from ctcc.saving import saving
from ctcc.store.encoding import RecordEncoder, record_of_whole_line
from ctcc.store.record import (
    NEST_VERSION,
    RECORD_VERSION,
    RUN_VERSION,
    Measurement,
    NestRecord,
    Record,
    RunRecord,
    canonical_json,
)

MAX_LINE = 1 << 20  # characters
MAX_SKIPPED = 64 * MAX_LINE  # how far to look for the end of a longer line
MAX_BRACKETS = 32  # a record opens 15 objects and lists, so this bounds nesting before any parsing
MAX_NAMED = 20
# By the `kind` of a line, which a build's record lacks.
_KINDS: dict[object, tuple[type[Measurement], int]] = {
    None: (Record, RECORD_VERSION),
    "run": (RunRecord, RUN_VERSION),
    "nest": (NestRecord, NEST_VERSION),
}


@dataclass
class Problems:
    """What could not be read. Only the first few are kept, so a file of junk costs no memory."""

    count: int = 0
    named: list[str] = field(default_factory=list)

    def note(self, message: str) -> None:
        self.count += 1
        if len(self.named) < MAX_NAMED:
            # Messages quote the file, which must not be able to steer the terminal.
            self.named.append("".join(letter if letter.isprintable() else "?" for letter in message[:600]))

    def raise_if_any(self, ending: str) -> None:
        if self.count:
            more = [f"and {self.count - MAX_NAMED} more"] if self.count > MAX_NAMED else []
            raise CtccError("\n".join([*self.named, *more, ending]))


def read_records(paths: Iterable[Path], problems: Problems) -> Iterator[Measurement]:
    """The good records of these files, and of the .jsonl and .jsonl.gz files under these folders."""
    for path in paths:
        files = sorted([*path.rglob("*.jsonl"), *path.rglob("*.jsonl.gz")]) if os.path.isdir(path) else [path]
        if not files:
            problems.note(f"{path}: this folder has no .jsonl or .jsonl.gz file")
        for file in files:
            try:
                yield from _read_file(file, problems)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                problems.note(f"{file}: not a whole gzip file ({error}); copy it again, or drop the .gz")
            except OSError as error:
                problems.note(f"{file}: {error.strerror}")


def shipped_records() -> Iterator[Record]:
    return (each for each in _shipped("measurements.jsonl.gz") if isinstance(each, Record))


def shipped_runs() -> Iterator[RunRecord]:
    return (each for each in _shipped("mpi-measurements.jsonl.gz") if isinstance(each, RunRecord))


def shipped_nests() -> Iterator[NestRecord]:
    return (each for each in _shipped("nest-measurements.jsonl.gz") if isinstance(each, NestRecord))


def _shipped(name: str) -> Iterator[Measurement]:
    path, problems = Path(shipped_folder("models"), name), Problems()
    yield from read_records([path] if path.exists() else [], problems)
    problems.raise_if_any("The shipped measurements are damaged; reinstall ctcc.")


def write_records(path: Path, records: Iterable[Measurement]) -> int:
    """Returns how many. A file gets all of them, or stays as it was."""
    count, encoder = 0, RecordEncoder()
    # No name or time in the gzip header: equal records give equal bytes.
    with (
        saving(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if _is_gzip(path) else nullcontext(file) as stream,
    ):
        for record in records:
            if isinstance(record, Record):
                stream.write(b'{"version":%d,%b\n' % (RECORD_VERSION, encoder.json(record)[1:]))
            else:
                kind = "run" if isinstance(record, RunRecord) else "nest"
                fields = canonical_json(record)[1:]
                stream.write(b'{"version":%d,"kind":"%b",%b\n' % (_KINDS[kind][1], kind.encode(), fields))
            count += 1
    return count


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _read_file(path: Path, problems: Problems) -> Iterator[Measurement]:
    opener = gzip.open if _is_gzip(path) else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE and not line.endswith("\n"):
                problems.note(f"{path}:{number}: longer than {MAX_LINE} characters")
                if not _skip_rest_of_line(file):
                    problems.note(f"{path}:{number}: this line does not end, so the rest was not read")
                    return
            elif text := line.lstrip("\ufeff").strip():  # `cat` leaves a second file's BOM in the middle
                try:
                    yield _parse(text)
                except ValueError as error:
                    problems.note(f"{path}:{number}: {error}")


def _skip_rest_of_line(file: TextIO) -> bool:
    for _ in range(MAX_SKIPPED // MAX_LINE):
        rest = file.readline(MAX_LINE)
        if not rest or rest.endswith("\n"):
            return True
    return False


def _parse(line: str) -> Measurement:
    if line.count("{") + line.count("[") > MAX_BRACKETS:
        raise ValueError(f"more than {MAX_BRACKETS} objects and lists; a line holds one record")
    return record_of_whole_line(line) or _parse_or_explain(line)


def _parse_or_explain(line: str) -> Measurement:
    try:
        fields = msgspec.json.decode(line, type=dict[str, object])
    except msgspec.DecodeError as error:
        raise ValueError(f"expected one JSON object to a line, in UTF-8 ({error})") from error
    version, kind = fields.pop("version", None), fields.pop("kind", None)
    if kind not in list(_KINDS):
        raise ValueError('`kind` is "run", "nest" or absent; a newer ctcc may know this one')
    shape, ours = _KINDS[kind]
    if type(version) is int and version > ours:
        raise ValueError(f"record version {version} is newer than this ctcc's ({ours}); upgrade ctcc")
    if version != ours:
        raise ValueError(f'not a ctcc record: it needs "version": {ours}')
    if "measured_at" not in fields:  # its default, the present, would make it a new record at every import
        raise ValueError("`measured_at` is missing")
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error

"""The store: every record taken or imported here, in one SQLite file.

Each call opens its own connection and holds a lock for one batch only, so builds can share a store.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import msgspec

from ctcc.errors import CtccError
from ctcc.locations import STORE_FILE, data_folder, make_folder, state_mode
from ctcc.store.encoding import RecordEncoder, record_of_body
from ctcc.store.record import (
    Experiment,
    Measurement,
    NestRecord,
    Objective,
    Record,
    RunRecord,
    Tuner,
    canonical_json,
    content_id,
    validated,
)

EXPERIMENTS_PER_READ = 100
CACHE_KIB = 128 << 10  # ids are random, so a batch touches most pages of their index
APPLICATION_ID = int.from_bytes(b"ctcc", "big")

# A store at user_version N has had the first N of these. Only ever append.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        "CREATE TABLE features (id TEXT PRIMARY KEY, json BLOB NOT NULL)",
        "CREATE TABLE machines (id TEXT PRIMARY KEY, key TEXT NOT NULL, json BLOB NOT NULL)",
        """CREATE TABLE experiments (
            id TEXT PRIMARY KEY, key TEXT NOT NULL, program TEXT NOT NULL, objective TEXT NOT NULL,
            features TEXT NOT NULL REFERENCES features, machine TEXT NOT NULL REFERENCES machines,
            json BLOB NOT NULL)""",
        """CREATE TABLE records (
            id TEXT PRIMARY KEY, experiment TEXT NOT NULL REFERENCES experiments, json BLOB NOT NULL)""",
        "CREATE INDEX experiments_by_key ON experiments (key)",
        "CREATE INDEX records_by_experiment ON records (experiment)",
    ),
    (
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY, tuner TEXT NOT NULL, subject TEXT NOT NULL, json BLOB NOT NULL)""",
        "CREATE INDEX runs_by_subject ON runs (tuner, subject)",
    ),
    ("CREATE TABLE nests (id TEXT PRIMARY KEY, json BLOB NOT NULL)",),
)

_EXPERIMENT = """SELECT experiments.json, features.json, machines.json FROM experiments
    JOIN features ON features.id = features JOIN machines ON machines.id = machine WHERE experiments.id = ?"""
_RECORDS = "SELECT json FROM records WHERE experiment = ? ORDER BY rowid"

_DAMAGED = "Move it aside to start a new one; `sqlite3 FILE .recover` may rescue its records."
_UNWRITABLE = "Check its permissions and its folder's, or set CTCC_HOME to a folder you can write to."
# By SQLite's wording, because Python 3.10 does not expose its error codes.
_REMEDIES = {
    "locked": "Another process is using it; try again when that has finished.",
    "full": "Free some space, or set CTCC_HOME to a folder on another disk.",
    "I/O error": "Check the disk's free space and your quota, or set CTCC_HOME to a folder on another disk.",
    "readonly": _UNWRITABLE,
    "unable to open": _UNWRITABLE,
}
BATCH_BYTES = 24 << 20  # about 60,000 records, and a second under the lock


@dataclass(frozen=True)
class StoreSummary:
    path: str
    records: int = 0
    programs: int = 0
    machines: int = 0
    size: int = 0  # bytes
    runs: int = 0
    nests: int = 0


class Store:
    """Reading a store that does not exist finds nothing, and creates nothing."""

    def __init__(self, path: str | None = None, wait_seconds: float = 20.0) -> None:
        self.path = os.path.abspath(path or f"{data_folder()}/{STORE_FILE}")
        self._wait_seconds = wait_seconds

    def add(self, records: Iterable[Measurement]) -> int:
        """Store the records; returns how many were new."""
        return self.add_validated(map(validated, records))

    def add_validated(self, records: Iterable[Measurement]) -> int:
        """For records that were checked as they were decoded."""
        added = 0
        for batch in _batches(records):
            with self._connect() as database:
                database.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
                database.execute("BEGIN IMMEDIATE")
                added += batch.insert_into(database)
                database.execute("COMMIT")
        return added

    def runs(self, tuner: Tuner | None = None, subject: str | None = None) -> list[RunRecord]:
        """Run records in the order they were stored; None stands for every tuner, or every subject."""
        rows = self._query(
            "SELECT json FROM runs WHERE tuner GLOB ? AND subject GLOB ? ORDER BY rowid",
            tuner or "*",
            subject or "*",
        )
        with self._decoding():
            return [msgspec.json.decode(body, type=RunRecord) for (body,) in rows]

    def nests(self) -> Iterator[NestRecord]:
        """In the order they were stored."""
        rows = self._query("SELECT json FROM nests ORDER BY rowid")
        with self._decoding():
            yield from (msgspec.json.decode(body, type=NestRecord) for (body,) in rows)

    def records_of(self, experiment: Experiment) -> list[Record]:
        """Oldest first: those with the same code, workload, machine, baseline, settings and objective."""
        found = self._query("SELECT id FROM experiments WHERE key = ? ORDER BY rowid", experiment.key())
        return sorted(self._records_in(found), key=lambda record: record.measured_at)

    def records_of_others(self, program: str, objective: Objective, experiments: int) -> Iterator[Record]:
        """The records of the latest experiments on other programs."""
        latest = "SELECT id FROM experiments WHERE program != ? AND objective = ? ORDER BY rowid DESC LIMIT ?"
        return self._records_in(self._query(latest, program, objective, experiments))

    def records(self) -> Iterator[Record]:
        return self._records_in(self._query("SELECT id FROM experiments ORDER BY rowid"))

    def summary(self) -> StoreSummary:
        counts = self._query(
            """SELECT (SELECT count(*) FROM records), (SELECT count(DISTINCT program) FROM experiments),
                      (SELECT count(DISTINCT key) FROM machines), (SELECT count(*) FROM runs),
                      (SELECT count(*) FROM nests)"""
        )
        if not counts:
            return StoreSummary(self.path)
        records, programs, machines, runs, nests = counts[0]
        return StoreSummary(self.path, records, programs, machines, os.path.getsize(self.path), runs, nests)

    def _records_in(self, experiments: Sequence[sqlite3.Row]) -> Iterator[Record]:
        for start in range(0, len(experiments), EXPERIMENTS_PER_READ):
            with self._connect() as database:
                stored = [
                    (
                        database.execute(_EXPERIMENT, identity).fetchone(),
                        database.execute(_RECORDS, identity).fetchall(),
                    )
                    for identity in experiments[start : start + EXPERIMENTS_PER_READ]
                ]
            with self._decoding():
                for parts, rows in stored:
                    rest, features, hardware = map(msgspec.json.decode, parts)
                    whole = {**rest, "features": features, "hardware": hardware}
                    experiment = msgspec.convert(whole, Experiment)
                    yield from (record_of_body(experiment, body) for (body,) in rows)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, ValueError, TypeError) as error:
            raise CtccError(f"the store {self.path} has an unreadable record: {error}. {_DAMAGED}") from error

    def _query(self, statement: str, *parameters: str | int) -> list[sqlite3.Row]:
        if not os.path.exists(self.path):
            return []
        with self._connect() as database:
            return database.execute(statement, parameters).fetchall()

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Closing rolls back whatever was not committed."""
        try:
            make_folder(os.path.dirname(self.path), even_the_home=True)
            # SQLite would make it readable by all. Its journal takes this file's mode.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, state_mode(0o666)))
            with closing(sqlite3.connect(self.path, self._wait_seconds, isolation_level=None)) as database:
                if self._version(database) < len(MIGRATIONS):
                    self._migrate(database)
                yield database
        except OSError as error:
            raise CtccError(f"cannot use the store {self.path}: {error.strerror}. {_UNWRITABLE}") from error
        except sqlite3.Error as error:
            remedy = next((remedy for cause, remedy in _REMEDIES.items() if cause in str(error)), _DAMAGED)
            raise CtccError(f"cannot use the store {self.path}: {error}. {remedy}") from error

    def _version(self, database: sqlite3.Connection) -> int:
        version, application, tables = database.execute(
            """SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)
               FROM pragma_user_version, pragma_application_id"""
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise CtccError(
                f"{self.path} is another program's database. Move it, or set CTCC_HOME elsewhere."
            )
        if version > len(MIGRATIONS):
            raise CtccError(
                f"the store {self.path} was written by a newer ctcc (version {version}; this one reads "
                f"{len(MIGRATIONS)}). Upgrade ctcc, or set CTCC_HOME to another folder."
            )
        return int(version)

    def _migrate(self, database: sqlite3.Connection) -> None:
        database.execute("BEGIN IMMEDIATE")
        # Asked again under the lock: another process may have got here first.
        for migration in MIGRATIONS[self._version(database) :]:
            for statement in migration:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        database.execute("COMMIT")


class _RowBatch:
    """Records as the rows of the tables, made ready before the lock is taken."""

    def __init__(self) -> None:
        tables = ("features", "machines", "experiments", "records", "runs", "nests")
        self.rows: dict[str, list[tuple[str | bytes, ...]]] = {table: [] for table in tables}  # JSON last
        self.size = 0
        self._encoder = RecordEncoder()
        self._latest: Experiment | None = None
        self._latest_id = ""
        self._experiments: set[str] = set()

    def add(self, record: Measurement) -> None:
        if isinstance(record, RunRecord):
            self._append("runs", content_id(record), record.tuner, record.subject, canonical_json(record))
            return
        if isinstance(record, NestRecord):
            self._append("nests", content_id(record), canonical_json(record))
            return
        if record.experiment is not self._latest:
            self._latest, self._latest_id = record.experiment, content_id(record.experiment)
            if self._latest_id not in self._experiments:
                self._add_experiment(self._latest_id, record.experiment)
        identity, body = self._encoder.id_and_body(record)
        self._append("records", identity, self._latest_id, body)

    def insert_into(self, database: sqlite3.Connection) -> int:
        added = 0
        for table, rows in self.rows.items():
            if rows:
                slots = ", ".join("?" * len(rows[0]))
                inserted = database.executemany(
                    f"INSERT OR IGNORE INTO {table} VALUES ({slots})", rows
                ).rowcount
                added += inserted if table in ("records", "runs", "nests") else 0
        return added

    def _add_experiment(self, identity: str, experiment: Experiment) -> None:
        self._experiments.add(identity)
        rest = msgspec.structs.asdict(experiment)
        features, hardware = rest.pop("features"), rest.pop("hardware")
        features_id, machine_id = content_id(features), content_id(hardware)
        self._append("features", features_id, canonical_json(features))
        self._append("machines", machine_id, hardware.key, canonical_json(hardware))
        described = (identity, experiment.key(), experiment.program, experiment.objective)
        self._append("experiments", *described, features_id, machine_id, canonical_json(rest))

    def _append(self, table: str, *row: str | bytes) -> None:
        self.rows[table].append(row)
        self.size += len(row[-1])


def _batches(records: Iterable[Measurement]) -> Iterator[_RowBatch]:
    batch = _RowBatch()
    for record in records:
        batch.add(record)
        if batch.size >= BATCH_BYTES:
            yield batch
            batch = _RowBatch()
    if batch.size:
        yield batch

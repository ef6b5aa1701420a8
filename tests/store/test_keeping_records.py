import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ctcc.errors import CtccError
from ctcc.store import database
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.store.history import history
from ctcc.store.record import CompilerVersion, Machine, UserSettings
from tests.store.synthetic import CLANG, MACHINE, campaign, digest, experiment, record


def sql(store, statement):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def store():
    store = Store(wait_seconds=0.05)
    store.add([record()])
    return store


def test_reading_an_absent_store_creates_nothing(ctcc_home):
    assert (list(Store().records()), Store().summary().records) == ([], 0)
    assert not list(ctcc_home.iterdir())


def test_records_come_back_whole_and_shared_parts_are_stored_once():
    store, records = Store(), campaign(3)
    assert store.add(records) == len(records)
    assert store.add(records[::-1]) == 0
    assert list(store.records()) == records
    summary = store.summary()
    assert (summary.records, summary.programs, summary.machines) == (len(records), 3, 1)
    assert summary.size == os.path.getsize(store.path)
    assert sql(store, "SELECT (SELECT count(*) FROM features), (SELECT count(*) FROM machines)") == [(3, 1)]
    assert sql(store, "PRAGMA journal_mode") == [("delete",)]


def test_spelling_does_not_make_a_record_new():
    first, second = {"level": "3", "unroll": "on"}, {"unroll": "on", "level": "3"}
    assert Store().add([record(knobs=first, speedup=2), record(knobs=second, speedup=2.0)]) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"code": digest("other")},
        {"workload": digest("other")},
        {"hardware": Machine("other", MACHINE.properties)},
        {"baseline": CompilerVersion("gcc", "12.3.0")},
        {"user": UserSettings("3", digest(""))},
        {"user": UserSettings("2", digest("-DBIG"))},
        {"objective": "size"},
    ],
)
def test_a_search_resumes_only_from_comparable_records(store, change):
    other = record(experiment(**change))
    store.add([other])
    assert store.records_of(experiment()) == [record()]
    assert store.records_of(other.experiment) == [other]


def test_a_search_resumes_with_fewer_cores(store):
    assert store.records_of(experiment(hardware=Machine(MACHINE.key, {"cores": 1.0}))) == [record()]


@pytest.mark.parametrize(
    "bad",
    [
        record(speedup=float("nan")),
        record(speedup=0.0),
        record(experiment(code="/home/me/main.c")),
        record(experiment(user=UserSettings("2", "-DKEY=secret"))),
    ],
)
def test_an_invalid_record_is_refused(store, bad):
    with pytest.raises(CtccError, match="cannot store"):
        store.add([bad])
    assert list(store.records()) == [record()]


def test_writers_that_start_together_lose_nothing():
    records = campaign(4)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda start: Store().add(records[start::4]), range(4))) == len(records)
    assert Store().summary().records == len(records)


def test_an_older_store_is_migrated_whole_or_not_at_all(store, monkeypatch):
    released, step = database.MIGRATIONS, "ALTER TABLE records ADD COLUMN note TEXT"
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (step, "NONSENSE")))
    with pytest.raises(CtccError):
        store.summary()
    assert sql(store, "PRAGMA user_version") == [(len(released),)]
    monkeypatch.setattr(database, "MIGRATIONS", (*released, (step,)))
    assert list(store.records()) == [record()]
    assert sql(store, "SELECT note FROM records") == [(None,)]


@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda store: Path(store.path).write_text("not a database " * 100), "Move it aside"),
        (lambda store: os.truncate(store.path, 5000), "Move it aside"),
        (lambda store: sql(store, "UPDATE records SET json = '[1'"), "Move it aside"),
        (lambda store: sql(store, "PRAGMA user_version = 99"), "Upgrade ctcc"),
        (lambda store: sql(store, "PRAGMA application_id = 7"), "another program's"),
    ],
)
def test_an_unusable_store_is_explained_and_left_alone(store, spoil, remedy):
    spoil(store)
    before = Path(store.path).read_bytes()
    with pytest.raises(CtccError, match=remedy):
        list(store.records())
    assert Path(store.path).read_bytes() == before


def test_a_locked_store_is_not_waited_on_for_ever(store):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(CtccError, match="Another process"):
            store.add([record(speedup=2.0)])
    assert store.add([record(speedup=2.0)]) == 1


@pytest.mark.parametrize(
    ("pragma", "remedy"), [("query_only = 1", "permissions"), ("max_page_count = 1", "Free some space")]
)
def test_a_read_only_or_full_store_keeps_its_records(store, monkeypatch, pragma, remedy):
    def limited(*arguments, connect=sqlite3.connect, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA {pragma}")
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)
    with pytest.raises(CtccError, match=remedy):
        store.add(campaign())
    assert list(store.records()) == [record()]


def test_a_home_that_is_a_file_is_explained(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(CtccError, match="CTCC_HOME"):
        Store(f"{tmp_path}/home/store.sqlite").add([record()])


def test_history_has_other_programs_best_estimates(store, shipped):
    write_records(shipped / "measurements.jsonl.gz", [record(), record(experiment("b"), {"level": "3"}, 1.5)])
    other = experiment("c")
    store.add(
        [
            record(other, {"unroll": "4"}, 1.9),
            record(other, {"unroll": "4"}, 1.1, stage="confirmation"),
            record(other, {"unroll": "8"}, 5.0),
            record(other, {"unroll": "8"}, None, outcome="wrong-output"),
            record(experiment("d", objective="size")),
        ]
    )
    assert list(history(store, experiment())) == [[({"unroll": "4"}, 1.1)], [({"level": "3"}, 1.5)]]
    assert list(history(store, experiment(), limit=1)) == [[({"unroll": "4"}, 1.1)]]


def test_history_is_restated_for_another_baseline_compiler(store):
    other = experiment("b")
    store.add(
        [
            record(other, {"compiler": "clang-19"}, 2.0),
            record(other, {"compiler": "clang-19", "level": "3"}, 3.0),
            record(other, {"level": "3"}, 1.0),
        ]
    )
    assert list(history(store, experiment("new", baseline=CLANG))) == [
        [({"level": "3"}, 1.5), ({}, 1.0), ({"level": "3", "compiler": "gcc-12"}, 0.5)]
    ]

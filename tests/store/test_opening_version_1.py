"""The files in version1/ hold synthetic records, and were written by ctcc at commit 626fb03."""

import gzip
from pathlib import Path

from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, write_records
from tests.store.synthetic import run_record

FILES = Path(__file__).with_name("version1")


def unpacked(name):
    return gzip.decompress((FILES / f"{name}.gz").read_bytes())


def test_a_store_migrates_whole_and_still_knows_its_records(ctcc_home, tmp_path):
    (ctcc_home / "store.sqlite").write_bytes(unpacked("store.sqlite"))
    store, problems = Store(), Problems()
    exported = list(read_records([FILES / "export.jsonl.gz"], problems))
    assert (len(exported), problems.count) == (19, 0)
    assert list(store.records()) == exported
    assert (store.add(exported), store.add_validated(exported)) == (0, 0)
    write_records(tmp_path / "again.jsonl", store.records())
    assert (tmp_path / "again.jsonl").read_bytes() == unpacked("export.jsonl")
    assert (store.add([run_record()]), store.runs()) == (1, [run_record()])

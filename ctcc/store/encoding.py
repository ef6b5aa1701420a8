"""Records to JSON and back, in bulk.

An experiment is nine tenths of a record and is shared by dozens, so it is encoded, hashed and decoded once.
"""

import hashlib
from functools import lru_cache
from typing import Any, Literal

import msgspec
from msgspec import Raw
from msgspec.structs import astuple

from ctcc.store.record import Experiment, Record, canonical_json

_EXPERIMENTS_KEPT = 64

_FIELDS = [field for field in msgspec.structs.fields(Record) if field.name != "experiment"]
_NAMES = [field.name for field in _FIELDS]
_TYPED = [(field.name, field.type) for field in _FIELDS]
# A record without its experiment, and a line of the exchange format with its experiment still as text.
_Body: Any = msgspec.defstruct("Body", _TYPED, forbid_unknown_fields=True)
_Line: Any = msgspec.defstruct("Line", [("version", Literal[1]), ("experiment", Raw)], bases=(_Body,))
_decode_body = msgspec.json.Decoder(_Body).decode
_decode_line = msgspec.json.Decoder(_Line).decode
_decode_experiment = lru_cache(_EXPERIMENTS_KEPT)(msgspec.json.Decoder(Experiment).decode)


class RecordEncoder:
    """Gives what `canonical_json` and `content_id` do; quickest when records come grouped by experiment."""

    def __init__(self) -> None:
        self._experiment: Experiment | None = None
        self._opening = b""
        self._hash = hashlib.sha256()

    def json(self, record: Record) -> bytes:
        body = self._body(record)
        return self._opening + body[1:]

    def id_and_body(self, record: Record) -> tuple[str, bytes]:
        """The body is the record's JSON without its experiment."""
        body = self._body(record)
        digest = self._hash.copy()
        digest.update(body[1:])
        return digest.hexdigest()[:32], body

    def _body(self, record: Record) -> bytes:
        if record.experiment is not self._experiment:
            self._experiment = record.experiment
            self._opening = b'{"experiment":%b,' % canonical_json(record.experiment)
            self._hash = hashlib.sha256(self._opening)
        return canonical_json(_Body(*astuple(record)[1:]))


def record_of_body(experiment: Experiment, body: bytes) -> Record:
    return _record(experiment, _decode_body(body))


def record_of_whole_line(line: str) -> Record | None:
    """None unless the line is a sound version 1 record with every field, as ctcc writes them."""
    try:
        fields = _decode_line(line)
        return _record(_decode_experiment(bytes(fields.experiment)), fields)
    except (ValueError, msgspec.DecodeError):
        return None


def _record(experiment: Experiment, body: msgspec.Struct) -> Record:
    return Record(experiment=experiment, **dict(zip(_NAMES, astuple(body), strict=False)))

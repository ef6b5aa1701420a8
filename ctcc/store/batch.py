"""Records as the rows of the store's tables, made ready before its lock is taken."""

from collections.abc import Iterable, Iterator

import msgspec

from ctcc.store.encoding import RecordEncoder
from ctcc.store.record import Experiment, Record, canonical_json, content_id
from ctcc.store.runs import RunRecord

BATCH_BYTES = 24 << 20  # about 60,000 records, and a second under the lock

Row = tuple[str | bytes, ...]  # ends in the JSON


class Batch:
    def __init__(self) -> None:
        tables = ("features", "machines", "experiments", "records", "runs")
        self.rows: dict[str, list[Row]] = {table: [] for table in tables}
        self.size = 0
        self._encoder = RecordEncoder()
        self._latest: Experiment | None = None
        self._latest_id = ""
        self._experiments: set[str] = set()

    def add(self, record: Record | RunRecord) -> None:
        if isinstance(record, RunRecord):
            self._append("runs", content_id(record), record.tuner, record.subject, canonical_json(record))
            return
        if record.experiment is not self._latest:
            self._latest, self._latest_id = record.experiment, content_id(record.experiment)
            if self._latest_id not in self._experiments:
                self._add_experiment(self._latest_id, record.experiment)
        identity, body = self._encoder.id_and_body(record)
        self._append("records", identity, self._latest_id, body)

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


def batches(records: Iterable[Record | RunRecord]) -> Iterator[Batch]:
    batch = Batch()
    for record in records:
        batch.add(record)
        if batch.size >= BATCH_BYTES:
            yield batch
            batch = Batch()
    if batch.size:
        yield batch

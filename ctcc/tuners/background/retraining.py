"""Keeps the local model up with the store."""

import json
from pathlib import Path

from ctcc.atomic import write_atomically
from ctcc.learning.examples import collect
from ctcc.learning.model import MODEL_FILE
from ctcc.locations import background_folder, data_folder
from ctcc.store.database import Store
from ctcc.store.exchange import shipped_records
from ctcc.tuners.background.state import Versioned, read, write

FEWEST_NEW_RECORDS = 50
_LEAST_GROWTH = 0.1


class _Trained(Versioned):
    records: int = 0


def retrain_if_due() -> bool:
    store, path = Store(), Path(background_folder(), "trained.json")
    known, records = (read(path, _Trained) or _Trained()).records, store.summary().records
    # A store that was started afresh has fewer.
    if abs(records - known) < max(FEWEST_NEW_RECORDS, _LEAST_GROWTH * known):
        return False
    from ctcc.learning.training import train  # scikit-learn takes seconds to import.

    model = json.dumps(train(collect(shipped_records(), store.records())), separators=(",", ":"))
    write_atomically(Path(data_folder(), MODEL_FILE), f"{model}\n".encode())
    write(path, _Trained(records=records))
    return True

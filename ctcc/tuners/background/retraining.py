"""Keeps the local model up with the store."""

from pathlib import Path

from ctcc.errors import CtccError
from ctcc.locations import background_folder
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
    # scikit-learn takes seconds to import.
    from ctcc.learning.examples import collect
    from ctcc.learning.gate import objection
    from ctcc.learning.installation import install, model_bytes
    from ctcc.learning.model import Model
    from ctcc.learning.training import train

    data = collect(shipped_records(), store.records())
    exported = train(data)
    if not (reason := objection(data, Model(exported))):
        install(model_bytes(exported))
    write(
        path, _Trained(records=records)
    )  # also after an objection, which the same records would raise again
    if reason:
        raise CtccError(reason)
    return True

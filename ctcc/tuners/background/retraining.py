"""Retrains a local model once the store has grown enough for it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ctcc.errors import CtccError
from ctcc.locations import background_folder
from ctcc.store.database import Store
from ctcc.store.exchange import shipped_nests, shipped_records
from ctcc.tuners.background.state import Versioned, read, write

FEWEST_NEW_RECORDS, FEWEST_NEW_NEST_RECORDS = 50, 12
_LEAST_GROWTH = 0.1


class _TrainedOn(Versioned):
    records: int = 0
    nests: int = 0


def retrain_if_due(note: Callable[[str], None] = lambda _: None) -> bool:
    store, path = Store(), Path(background_folder(), "trained.json")
    known, now = read(path, _TrainedOn) or _TrainedOn(), store.summary()
    flags_are_due = _has_grown(known.records, now.records, FEWEST_NEW_RECORDS)
    nests_are_due = now.nests and _has_grown(known.nests, now.nests, FEWEST_NEW_NEST_RECORDS)
    if not (flags_are_due or nests_are_due):
        return False
    note("Retraining the local model, which can take a minute...")
    # scikit-learn takes seconds to import.
    from threadpoolctl import threadpool_limits

    from ctcc.learning.installation import install, model_bytes
    from ctcc.learning.local_training import Trained, retrained_flags, retrained_nests

    # Its threads would spin for each other once the machine is in use again.
    with threadpool_limits(1):
        trained: dict[str, Trained[Any]] = {}
        if flags_are_due:
            trained["flags"] = retrained_flags(shipped_records(), store.records(), is_gated=True)
            known.records = now.records
        if nests_are_due:
            trained["nests"] = retrained_nests(shipped_nests(), store.nests(), is_gated=True)
            known.nests = now.nests
    install(**{kind: model_bytes(each.exported) for kind, each in trained.items() if not each.objection})
    # Also after an objection, which the same records would raise again.
    write(path, known)
    if reasons := [each.objection for each in trained.values() if each.objection]:
        raise CtccError("; ".join(reasons))
    return True


def _has_grown(known: int, now: int, fewest: int) -> bool:
    """A store that was started afresh has fewer."""
    return abs(now - known) >= max(fewest, _LEAST_GROWTH * known)

from ctcc.learning.model import load_model
from ctcc.store.database import Store
from ctcc.tuners.background.retraining import FEWEST_NEW_RECORDS, retrain_if_due
from tests.store.conftest import shipped  # noqa: F401
from tests.store.synthetic import campaign


def test_the_local_model_follows_the_store():
    records = campaign(programs=10)
    Store().add(records[: FEWEST_NEW_RECORDS - 1])
    assert not retrain_if_due()
    Store().add(records)
    assert retrain_if_due()
    assert load_model(frozen=False).description["local_programs"] == 10
    assert not retrain_if_due()

import gzip
import json
from pathlib import Path

import pytest

from ctcc.errors import CtccError
from ctcc.learning.model import load_model
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.background.retraining import retrain_if_due
from tests.store.synthetic import FOR_DEEP_NESTS, STEADY, campaign, experiment, features, record, run_record


@pytest.fixture(autouse=True)
def shipped_model(ctcc_train, measurements, shipped):
    ctcc_train("--shipped-only", "--output", shipped)


def misleading():
    """Deep nests that win or lose at random: no model does better on them, and the trees grow wary."""
    return [
        record(experiment(str(n), features=features(str(n), 4)), entry, speedup)
        for n in range(30)
        for entry, speedup in [(FOR_DEEP_NESTS, 1.9 if n % 2 else 0.8), (STEADY, 1.2)]
    ]


def source():
    return load_model(frozen=False).description["source"]


def test_more_of_the_same_data_is_installed(ctcc_train):
    Store().add(campaign(20))
    report = json.loads(ctcc_train("--json")[1])
    assert (report["installed"], report["refusal"], source()) == (True, None, "local")


def test_a_worse_model_is_refused_unless_forced(ctcc_train, tmp_path):
    write_records(tmp_path / "misleading.jsonl", misleading())
    status, output, _ = ctcc_train(tmp_path)
    assert (status, source()) == (0, "shipped")
    assert "not installed" in output and "on held-out shipped programs" in output and "--force" in output
    ctcc_train(tmp_path, "--force")
    assert source() == "local"


def test_background_retraining_passes_the_same_gate_and_does_not_insist():
    Store().add(misleading())
    with pytest.raises(CtccError, match="worse than the model in use"):
        retrain_if_due()
    assert (retrain_if_due(), source()) == (False, "shipped")


def test_a_model_that_forgets_a_compiler_is_refused(ctcc_train, tmp_path):
    write_records(tmp_path / "clang.jsonl", [record(knobs={"compiler": "clang-19", **PORTFOLIO["clang"][0]})])
    ctcc_train(tmp_path)
    assert "no measurements for clang" in json.loads(ctcc_train("--json")[1])["refusal"]


def test_rolling_back_returns_to_the_shipped_model_and_can_be_undone(ctcc_train, ctcc_home):
    ctcc_train()
    installed = (ctcc_home / "model.json").read_bytes()
    assert json.loads(ctcc_train("--rollback", "--json")[1])["source"] == source() == "shipped"
    assert "the local model" in ctcc_train("--rollback")[1]
    assert (ctcc_home / "model.json").read_bytes() == installed


def test_training_twice_on_the_same_data_keeps_the_model_before(ctcc_train, ctcc_home):
    ctcc_train()
    first = (ctcc_home / "model.json").read_bytes()
    Store().add([record()])
    ctcc_train()
    ctcc_train()
    assert (ctcc_home / "model.json").read_bytes() != first
    ctcc_train("--rollback")
    assert (ctcc_home / "model.json").read_bytes() == first


def test_rolling_back_takes_both_models_to_before_the_last_training(ctcc_train, ctcc_home):
    def in_use():
        paths = ctcc_home / "model.json", ctcc_home / "mpi-model.json"
        return [path.read_bytes() if path.exists() else None for path in paths]

    ctcc_train()
    before = in_use()
    Store().add([run_record()])
    ctcc_train()
    after = in_use()
    assert (before[0], before[1]) == (after[0], None) and after[1]
    assert json.loads(ctcc_train("--rollback", "--json")[1])["mpi"] == {"source": "shipped"}
    assert in_use() == before
    assert "the local MPI model" in ctcc_train("--rollback")[1]
    assert in_use() == after


def test_a_model_that_the_release_wrote_is_compared_replaced_and_returned_to(ctcc_train, ctcc_home):
    released = gzip.decompress((Path(__file__).parents[1] / "store/retired/model.json.gz").read_bytes())
    assert json.loads(released)["loops"]
    (ctcc_home / "model.json").write_bytes(released)
    assert "no measurements for clang" in json.loads(ctcc_train("--json")[1])["refusal"]
    ctcc_train("--force")
    assert ctcc_train("--rollback")[0] == 0
    assert (source(), (ctcc_home / "model.json").read_bytes()) == ("local", released)


def test_a_mistyped_file_trains_nothing(ctcc_train):
    status, _, errors = ctcc_train("nope.jsonl")
    assert (status, source()) == (1, "shipped") and "nope.jsonl does not exist" in errors


def test_with_no_mpi_runs_the_shipped_mpi_model_stays_in_use(ctcc_train, ctcc_home):
    status, printed, _ = ctcc_train()
    assert status == 0 and "mpi" not in printed.replace(str(ctcc_home), "")
    assert not (ctcc_home / "mpi-model.json").exists()

import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from ctcc import cache
from ctcc.cli.mpi import app as mpi_app
from ctcc.cli.train import app
from ctcc.learning.mpi_model import MODEL_FILE, load_mpi_model, on_machine
from ctcc.learning.mpi_training import (
    ATTRIBUTES,
    DecisionTable,
    decision_tables,
    decisions_of,
    evaluate,
    train,
)
from ctcc.locations import shipped_folder
from ctcc.store.database import Store
from ctcc.store.exchange import shipped_records, shipped_runs, write_records
from ctcc.tuners.mpi.sampling import held_out_programs, training_programs
from tests.mpi.launching import MPICH, ctcc_mpi


@pytest.fixture
def few_builds(monkeypatch):
    """The compilers' model is not the subject, and takes seconds on all its data."""
    monkeypatch.setattr("ctcc.cli.retraining.shipped_records", lambda: islice(shipped_records(), 100))


def invented_table():
    """The first entry helps mid-sized messages. The second helps more on average, but hurts a third."""
    sizes = np.tile([100, 10_000, 1_000_000], 12)
    conditions = np.random.default_rng(0).random((len(sizes), len(ATTRIBUTES)))
    conditions[:, ATTRIBUTES.index("typical_bytes")] = sizes
    programs = np.repeat(list("abcdefghijkl"), 3)
    helps = np.where(sizes == 10_000, 0.7, np.where(sizes == 100, 0.01, -0.5))
    gambles = np.where(sizes == 100, np.where(np.isin(programs, list("abcd")), -0.1, 0.06), -0.5)
    return DecisionTable(
        [{"knob": "helps"}, {"knob": "gambles"}], programs, conditions, np.column_stack([helps, gambles])
    )


def test_differences_within_noise_go_to_the_defaults_and_then_to_the_commonest_winner():
    gains = np.array([[0.03, 0.05], [0.5, 0.53], [0.5, 0.1], [np.nan, 0.4]])
    assert decisions_of(gains).tolist() == [0, 1, 1, 2]


def test_the_reduct_keeps_the_attribute_that_decides():
    model = train(invented_table())
    assert model.reduct == ["typical_bytes"]
    chosen = [model.rule_for({"typical_bytes": size}).best(bool) for size in (50, 20_000, 5_000_000)]
    assert [each and each.settings for each in chosen] == [None, {"knob": "helps"}, None]
    scores = evaluate(invented_table())
    assert scores["reduct"].speedup > 1.25 > scores["best fixed setting"].speedup
    assert scores["reduct"].slower == 0


def test_the_shipped_model_is_what_its_measurements_give_and_saw_no_held_out_program(tmp_path, few_builds):
    CliRunner().invoke(
        app, ["--shipped-only", "--only", "mpi", "--output", str(tmp_path)], catch_exceptions=False
    )
    assert (tmp_path / MODEL_FILE).read_bytes() == Path(shipped_folder("models"), MODEL_FILE).read_bytes()
    subjects = {run.subject for run in shipped_runs()}
    assert subjects == set(map(cache.digest, training_programs()))
    assert len(held_out_programs()) >= 4


def test_ctcc_train_learns_from_the_store_and_from_shared_files(tmp_path, few_builds):
    shipped = [run for run in shipped_runs() if run.library == "openmpi-4"][:200]
    cluster = [
        replace(run, workload="c" + run.workload, features=run.features | {"nodes": 4}) for run in shipped
    ]
    Store().add(cluster)
    write_records(tmp_path / "shared.jsonl", [replace(run, library="other-9") for run in shipped])
    done = CliRunner().invoke(app, ["--json", "--force", "shared.jsonl"], catch_exceptions=False)
    libraries = load_mpi_model(frozen=False, warn=None).libraries
    before = load_mpi_model(frozen=True, warn=None).libraries
    added = json.loads(done.stdout)["mpi"]["libraries"]["openmpi-4"]["runs"] - before["openmpi-4"].runs
    assert added == libraries["other-9"].runs
    assert libraries["openmpi-4"].unfamiliar({"nodes": 4, "ranks_per_cpu": 1}) is None
    assert "other-9" not in before


def test_a_machine_needs_many_runs_for_rules_of_its_own_and_other_versions_inform_the_rest():
    shipped = [run for run in shipped_runs() if run.library == "openmpi-5"]
    machine = replace(shipped[0].hardware, properties={"cores": 64})
    moved = [replace(run, library="openmpi-6", hardware=machine) for run in shipped]
    own = on_machine("openmpi-6", machine.properties)
    assert own not in decision_tables([*shipped, *moved[:60]])
    tables = decision_tables([*shipped, *moved])
    assert len(tables["openmpi-6"].programs) == 2 * len(tables[own].programs)


@MPICH.needed
def test_sampling_stops_at_once_when_the_launcher_is_given_a_program(mpich):
    options = "--mpicc", "mpicc.mpich", "--program", "pipeline"
    assert "no program" in ctcc_mpi("sample", *options, "--", *mpich.launcher(), "true", status=1).stderr


@MPICH.needed
def test_sampling_stores_what_training_reads(mpich, monkeypatch):
    monkeypatch.setattr("ctcc.tuners.mpi.sampling.SIZES", (12_000, 220_000))
    monkeypatch.setattr("ctcc.tuners.mpi.sampling.MEGABYTES", 1)
    words = ["sample", "--mpicc=mpicc.mpich", "--rounds=1", "--program=pipeline", "--", *mpich.launcher()]
    assert "Stored 8" in CliRunner().invoke(mpi_app, words, catch_exceptions=False).stdout
    # Under other programs' names, since settings that were seen on one alone are not learnt.
    runs = [replace(run, subject=letter * 8) for run in Store().runs("mpi") for letter in "abc"]
    [table] = decision_tables(runs).values()
    assert table.gains.shape == (6, 4)
    assert np.isfinite(table.gains).all()

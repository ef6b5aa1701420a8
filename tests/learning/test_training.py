import json
import math
import random
import sys

import pytest

from ctcc.cli.train import main
from ctcc.learning.evaluation import evaluate
from ctcc.learning.examples import collect
from ctcc.learning.model import Model, load_model
from ctcc.learning.table import tabulate
from ctcc.learning.training import train
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.store.record import UserSettings
from ctcc.toolchains.portfolio import PORTFOLIO
from tests.store.synthetic import (
    FOR_DEEP_NESTS,
    MACHINE,
    SAFE,
    STEADY,
    UNSAFE,
    USELESS,
    campaign,
    digest,
    experiment,
    features,
    record,
)


@pytest.fixture
def ctcc_train(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ctcc-train", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return (ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def measurements(shipped):
    write_records(shipped / "measurements.jsonl.gz", campaign(8))


def choose(model, code):
    return model.choose("gcc", code, MACHINE.properties, lambda settings: True)


def trained(local):
    return Model(train(collect(campaign(), local)))


@pytest.mark.parametrize("code", [features("mine", 4), dict.fromkeys(features("mine"), 1e5)])
def test_a_short_search_changes_the_prediction_for_its_program(code):
    mine = experiment("mine", features=code)
    before = choose(trained([]), code)
    assert before is None or before.settings == FOR_DEEP_NESTS
    model = trained([record(mine, USELESS, 1.1), record(mine, STEADY, 1.05), record(mine, UNSAFE, 2.0)])
    after = choose(model, code)
    assert (after.settings, after.recalled) == (USELESS, True)
    assert after.gain == pytest.approx(1.1, abs=0.002)
    assert not choose(model, features("other", 4)).recalled
    assert [model.description[name] for name in ("local_records", "local_programs")] == [3, 1]
    assert model.description["shipped_programs"] == 24


def test_local_programs_outweigh_twice_as_many_shipped_ones():
    local = [
        record(experiment(f"local {n}"), entry, speedup)
        for n in range(12)
        for entry, speedup in [(STEADY, 1.0), (USELESS, 1.2)]
    ]
    assert trained(local).fixed_choice("gcc", lambda settings: settings in (STEADY, USELESS)) == USELESS


def test_wrong_output_is_a_loss_however_fast_it_was():
    mine = experiment("mine", features=features("mine", 4))
    local = [record(mine, FOR_DEEP_NESTS, 5.0), record(mine, FOR_DEEP_NESTS, None, outcome="wrong-output")]
    model = trained(local)
    assert choose(model, mine.features).settings == STEADY
    assert model.rank("gcc", mine.features, MACHINE.properties)[-1][0] == FOR_DEEP_NESTS


def test_wild_timings_do_not_move_the_fixed_choice():
    wild = [record(experiment("wild", workload=digest(str(n))), USELESS, 1e6) for n in range(50)]
    assert trained(wild).fixed_choice("gcc", lambda settings: True) == STEADY


def test_another_compilers_gains_are_over_its_own_plain_build():
    clang, entry = {"compiler": "clang-19"}, PORTFOLIO["clang"][1]
    (example,) = collect([], [record(knobs=clang, speedup=2.0), record(None, clang | entry, 3.0)]).examples
    assert (example.family, example.gains) == ("clang", {1: pytest.approx(math.log(1.5))})


def test_records_that_cannot_be_compared_are_counted_and_not_used():
    odd = [
        record(experiment("new features", feature_version=0)),
        record(experiment("for size", objective="size")),
        record(experiment("unoptimised", user=UserSettings("0", digest("")))),
        record(experiment("no entry"), {"align": "64"}),
    ]
    data = collect(campaign(3), odd + campaign(3))
    assert (data.unused_records, data.counts["local_records"], len(data.examples)) == (4, 0, 3)


def test_one_odd_record_adds_no_column():
    data = collect(campaign(4), [record(experiment("odd", features={"invented": 1.0}))])
    assert tabulate(data.examples).features == sorted(features("any"))


def test_the_order_of_records_does_not_matter():
    records = campaign(6)
    assert train(collect([], records)) == train(collect([], random.Random(0).sample(records, len(records))))


def test_evaluation_finds_a_real_pattern():
    scores = evaluate(collect(campaign(), []))["gcc"].scores
    assert scores["fixed"].speedup == pytest.approx(1.2, rel=0.01)
    assert scores["best"].speedup == pytest.approx(math.sqrt(1.2 * 2.0), rel=0.01)
    assert scores["model"].speedup > 1.45 and scores["model"].slower == 0


def test_evaluation_never_learns_from_another_precision_of_the_same_program():
    """Each program likes an entry that no other does, so only a leak could find it."""
    records = [
        record(experiment(str(n), code=digest(precision)), entry, 2.0 if entry == liked else 0.9)
        for n, liked in enumerate(SAFE)
        for precision in ("float", "double")
        for entry in SAFE
    ]
    evaluation = evaluate(collect([], records))["gcc"]
    assert (evaluation.programs, evaluation.examples) == (len(SAFE), 2 * len(SAFE))
    assert evaluation.scores["best"].speedup == 2.0
    assert evaluation.scores["model"].speedup <= 1.0
    assert (
        evaluation.scores["nearest_neighbour"].speedup,
        evaluation.scores["nearest_neighbour"].slower,
    ) == (0.9, 1)


def test_training_installs_a_model_from_shipped_stored_and_given_records(ctcc_train, measurements, tmp_path):
    stored, given = record(experiment("stored")), record(experiment("given"), USELESS, 1.7)
    Store().add([stored])
    write_records(tmp_path / "given.jsonl", [given, stored])
    status, output, _ = ctcc_train(tmp_path, "--json", "--evaluate")
    report, model = json.loads(output), load_model(frozen=False)
    assert (status, report["shipped_programs"], report["local_records"]) == (0, 8, 2)
    assert report["evaluation"]["gcc"]["programs"] >= 8
    assert model.description["source"] == "local"
    assert choose(model, given.experiment.features).settings == USELESS


def test_the_shipped_model_is_rebuilt_from_its_measurements_alone(
    ctcc_train, measurements, tmp_path, ctcc_home
):
    assert ctcc_train("--shipped-only", "--output", tmp_path / "first")[0] == 0
    Store().add([record()])
    ctcc_train("--shipped-only", "--output", tmp_path / "second")
    for name in ("model.json", "MODEL_CARD.md"):
        assert (tmp_path / "first" / name).read_text() == (tmp_path / "second" / name).read_text()
    card = (tmp_path / "first/MODEL_CARD.md").read_text()
    assert "one kind of machine" in card and "nearest neighbour" in card
    assert not (ctcc_home / "model.json").exists()


def test_one_record_is_enough_and_a_bad_line_is_named(ctcc_train, tmp_path):
    path = tmp_path / "given.jsonl"
    write_records(path, [record()])
    path.write_text(path.read_text() + "oops\n")
    status, output, errors = ctcc_train(path, "--evaluate")
    assert status == 1 and f"{path}:2: " in errors and "Not evaluated" in output
    assert choose(load_model(frozen=False), experiment().features).settings == STEADY


def test_failures_are_one_message(ctcc_train, tmp_path):
    (tmp_path / "file").touch()
    write_records(tmp_path / "given.jsonl", [record()])
    for arguments, cause in [
        ([], "no timings"),
        ([tmp_path / "absent"], "No such file"),
        (["--shipped-only", tmp_path], "--shipped-only"),
        ([tmp_path, "--output", tmp_path / "file"], "cannot write"),
    ]:
        status, output, errors = ctcc_train(*arguments)
        assert (status, output) == (1, "") and errors.startswith("ctcc-train: ") and cause in errors

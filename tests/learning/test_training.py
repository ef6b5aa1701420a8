import json
import math
import random

import pytest
from msgspec.structs import replace

from ctcc.learning.evaluation import evaluate
from ctcc.learning.examples import collect
from ctcc.learning.model import Model, load_model
from ctcc.learning.table import tabulate
from ctcc.learning.training import train
from ctcc.store.database import Store
from ctcc.store.exchange import write_records
from ctcc.store.record import CompilerVersion, Machine, UserSettings
from ctcc.toolchains.portfolio import PORTFOLIO
from tests.store.synthetic import (
    FOR_DEEP_NESTS,
    MACHINE,
    STEADY,
    UNSAFE,
    USELESS,
    campaign,
    digest,
    experiment,
    features,
    predicted_gain,
    record,
)


def choose(model, code):
    return model.choose("gcc", code, MACHINE.properties)


def trained(local):
    return Model(train(collect(campaign(), local)))


@pytest.mark.parametrize("code", [features("mine", 4), dict.fromkeys(features("mine"), 1e5)])
def test_a_short_search_changes_the_prediction_for_its_program(code):
    mine = experiment("mine", features=code)
    before = choose(trained([]), code)
    assert before in (None, FOR_DEEP_NESTS)
    model = trained([record(mine, USELESS, 1.1), record(mine, STEADY, 1.05), record(mine, UNSAFE, 2.0)])
    assert choose(model, code) == USELESS
    assert predicted_gain(model, code, USELESS) == pytest.approx(1.1, abs=0.002)
    assert choose(model, features("other", 4)) in (FOR_DEEP_NESTS, STEADY)
    assert [model.description[name] for name in ("local_records", "local_programs")] == [3, 1]
    assert model.description["shipped_programs"] == 24


def test_local_programs_outweigh_twice_as_many_shipped_ones():
    local = [
        record(experiment(f"local {n}"), entry, speedup)
        for n in range(12)
        for entry, speedup in [(STEADY, 1.0), (USELESS, 1.2)]
    ]
    model = trained(local)
    # Code with no features gets each entry's mean.
    assert predicted_gain(model, {}, USELESS) > predicted_gain(model, {}, STEADY)


def test_wrong_output_is_a_loss_however_fast_it_was():
    mine = experiment("mine", features=features("mine", 4))
    local = [record(mine, FOR_DEEP_NESTS, 5.0), record(mine, FOR_DEEP_NESTS, None, outcome="wrong-output")]
    model = trained(local)
    assert choose(model, mine.features) == STEADY
    assert model.rank("gcc", mine.features, MACHINE.properties)[-1][0] == FOR_DEEP_NESTS


def test_wild_timings_do_not_move_the_fixed_choice():
    wild = [record(experiment("wild", workload=digest(str(n))), USELESS, 1e6) for n in range(50)]
    assert trained(wild).fixed_choice("gcc") == STEADY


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
    fewer_cores = Machine(MACHINE.key, MACHINE.properties | {"cores": 1.0})
    records = campaign(6) + [record(experiment("same", hardware=each)) for each in (MACHINE, fewer_cores)]
    orders = [records, records[::-1], random.Random(0).sample(records, len(records))]
    assert len({json.dumps(train(collect([], order))) for order in orders}) == 1


def test_the_order_of_files_does_not_matter(ctcc_train, tmp_path):
    records, files = campaign(6), [tmp_path / "a.jsonl", tmp_path / "b.jsonl.gz"]
    write_records(files[0], records[::2] + records[:10])
    write_records(files[1], records[1::2])
    for name, order in (("forward", files), ("backward", [*files[::-1], tmp_path])):
        report = json.loads(ctcc_train(*order, "--json", "--output", tmp_path / name)[1])
        assert report["local_records"] == len(records)
    assert (tmp_path / "forward/model.json").read_bytes() == (tmp_path / "backward/model.json").read_bytes()


def contributed(speedup, machine=MACHINE, programs=60):
    chance = random.Random(1)
    return [
        record(
            experiment(f"theirs {n}", features=features(f"theirs {n}", 1 + n % 4), hardware=machine),
            entry,
            speedup(chance),
        )
        for n in range(programs)
        for entry in PORTFOLIO["gcc"]
    ]


WILD = {
    "absurd": lambda chance: 10 ** chance.uniform(-6, 6),
    "random": lambda chance: chance.uniform(0.5, 2),
    "all the same": lambda chance: 1e6,
}


@pytest.mark.parametrize("key", [MACHINE.key, "another"])
@pytest.mark.parametrize("speedup", WILD.values(), ids=WILD)
def test_a_contributor_with_wild_timings_changes_no_choice(speedup, key):
    wild = contributed(speedup, Machine(key, MACHINE.properties))
    data = collect(campaign(), wild)
    model = Model(train(data))
    for code in [features("unseen", 1), features("unseen", 4), wild[0].experiment.features]:
        assert choose(model, code) == (FOR_DEEP_NESTS if code["nest_depth"] == 4 else STEADY)
    assert data.set_aside[key] > 55


def test_a_noisy_but_honest_machine_is_believed():
    chance = random.Random(0)
    noisy = [replace(each, speedup=each.speedup * chance.lognormvariate(0, 0.1)) for each in campaign()]
    assert sum(example.credit for example in collect(campaign(), noisy).examples if example.local) > 23


def test_an_honest_program_on_the_wild_contributors_kind_of_machine_still_counts():
    honest = campaign(25)[-len(PORTFOLIO["gcc"]) :]
    data = collect(campaign(), contributed(WILD["random"]) + honest)
    assert [each.experiment for each in data.examples if each.local] == [honest[0].experiment]


def test_another_machines_real_preference_is_learnt_for_that_machine():
    arm = Machine("arm", {"vector_bits": 128.0, "cores": 64.0})
    theirs = [
        replace(
            each,
            experiment=replace(each.experiment, hardware=arm),
            # Local gains are held near the shipped ones, so only about 1.23 of the 1.4 counts.
            speedup=1.4 if each.knobs == USELESS else 1.1 if each.knobs == STEADY else each.speedup,
        )
        for each in campaign()
    ]
    data = collect(campaign(), theirs)
    model, code = Model(train(data)), features("unseen", 1)
    assert not data.set_aside
    assert model.choose("gcc", code, arm.properties) == USELESS
    assert choose(model, code) == STEADY


def test_gpu_records_order_a_search_of_nvccs_knobs():
    nvcc, (plain, few_registers, *_) = CompilerVersion("nvcc", "13.0.88"), PORTFOLIO["nvcc"]
    records = []
    for number in range(16):
        name, heavy = f"kernel {number}", number % 2
        of = experiment(
            name, baseline=nvcc, features=features(name) | {"gpu_local_declarations": 50.0 * heavy}
        )
        for entry in PORTFOLIO["nvcc"]:
            speedup = (0.7 if heavy else 1.6) if entry == few_registers else 1.1 if entry == plain else 1.0
            records.append(record(of, entry, speedup, compiler=nvcc))
    data = collect([], records)
    model = Model(train(data))
    for declarations, first in ((0.0, few_registers), (50.0, plain)):
        code = features("unseen") | {"gpu_local_declarations": declarations}
        assert model.rank("nvcc", code, MACHINE.properties)[0][0] == first
        assert model.choose("nvcc", code, MACHINE.properties) is None
    scores = evaluate(data)["nvcc"].scores
    assert scores["model"].speedup > 1.1 * scores["fixed"].speedup


def test_much_data_is_sampled_for_validation_and_still_learnt(monkeypatch):
    monkeypatch.setattr("ctcc.learning.table.LOCAL_SAMPLE", 10)
    monkeypatch.setattr("ctcc.learning.trees.TREE_ROWS", 30)
    monkeypatch.setattr("ctcc.learning.table.DONORS", 5)
    data = collect([], [each for number, each in enumerate(campaign(40)) if number % 23])
    exported = train(data)
    assert len(exported["families"]["gcc"]["held_out"]) == 10
    assert choose(Model(exported), features("unseen", 4)) == FOR_DEEP_NESTS
    assert evaluate(data)["gcc"].not_sampled == 30


def test_training_installs_a_model_from_shipped_stored_and_given_records(ctcc_train, measurements, tmp_path):
    stored, given = record(experiment("stored")), record(experiment("given"), USELESS, 1.7)
    Store().add([stored])
    write_records(tmp_path / "given.jsonl", [given, stored])
    status, output, _ = ctcc_train(tmp_path, "--json", "--evaluate")
    report, model = json.loads(output), load_model(frozen=False)
    assert (status, report["shipped_programs"], report["local_records"]) == (0, 24, 2)
    assert report["evaluation"]["gcc"]["programs"] >= 8
    assert model.description["source"] == "local"
    assert choose(model, given.experiment.features) == USELESS


def test_the_shipped_model_is_rebuilt_from_its_measurements_alone(
    ctcc_train, measurements, tmp_path, ctcc_home
):
    assert ctcc_train("--shipped-only", "--evaluate", "--output", tmp_path / "first")[0] == 0
    Store().add([record()])
    ctcc_train("--shipped-only", "--evaluate", "--output", tmp_path / "second")
    for name in ("model.json", "MODEL_CARD.md"):
        assert (tmp_path / "first" / name).read_text() == (tmp_path / "second" / name).read_text()
    card = (tmp_path / "first/MODEL_CARD.md").read_text()
    assert "one kind of machine" in card and "Noise: " in card and "Learning curve" in card
    assert not (ctcc_home / "model.json").exists()


def test_one_record_is_enough_and_a_bad_line_is_named(ctcc_train, tmp_path):
    path = tmp_path / "given.jsonl"
    write_records(path, [record()])
    path.write_text(path.read_text() + "oops\n")
    status, output, errors = ctcc_train(path, "--evaluate")
    assert status == 1 and f"{path}:2: " in errors and "Not evaluated" in output
    assert choose(load_model(frozen=False), experiment().features) == STEADY


def test_failures_are_one_message(ctcc_train, tmp_path):
    (tmp_path / "file").touch()
    write_records(tmp_path / "given.jsonl", [record()])
    for arguments, cause in [
        ([], "no timings"),
        ([tmp_path / "absent"], "does not exist"),
        (["--shipped-only", tmp_path], "--shipped-only"),
        (["--rollback", tmp_path], "trains nothing"),
        (["--rollback"], "no earlier model"),
        ([tmp_path, "--output", tmp_path / "file"], "Cannot write"),
    ]:
        status, output, errors = ctcc_train(*arguments)
        assert (status, output) == (1, "") and errors.startswith("ctcc-train: ") and cause in errors

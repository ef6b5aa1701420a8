import hashlib
from pathlib import Path

import pytest

from benchmarks.campaign.choosing import choose_entries
from benchmarks.campaign.hot_files import PROGRAMS
from ctcc import cache
from ctcc.learning.model import load_model
from ctcc.locations import shipped_folder
from ctcc.store.exchange import shipped_records
from ctcc.toolchains.knobs import suits_any_unit
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.request import program_id
from ctcc.tuners.kernels import all_kernels
from tests.exploring import ctcc

MODELS = Path(shipped_folder("models"))


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_it_ranks_the_portfolio_differently_for_different_programs(family):
    model = load_model(frozen=True)
    programs = {record.experiment.program: record.experiment for record in shipped_records()}.values()
    rankings = [model.rank(family, each.features, each.hardware.properties) for each in programs]
    orders = {tuple(PORTFOLIO[family].index(entry) for entry, _ in ranking) for ranking in rankings}
    assert len(orders) > 1
    assert {len(order) for order in orders} == {len(PORTFOLIO[family])}


def test_it_is_rebuilt_from_the_shipped_measurements_alone(tmp_path):
    words = ("--shipped-only", "--only", "flags", "--output", tmp_path)
    assert ctcc(*words, cwd=tmp_path, name="ctcc-train").returncode == 0
    model, card = (tmp_path / "model.json").read_bytes(), (MODELS / "MODEL_CARD.md").read_text()
    assert model == (MODELS / "model.json").read_bytes()
    # The evaluation takes too long to repeat here, so the card must name the model that it is of.
    assert hashlib.sha256(model).hexdigest()[:16] in card and "Learning curve" in card


def test_the_shipped_measurements_are_of_the_training_programs_and_no_others():
    training = {program_id([kernel.path]) for kernel in all_kernels() if not kernel.held_out}
    training |= {cache.digest(name) for name in PROGRAMS}
    assert {record.experiment.program for record in shipped_records()} == training


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_the_portfolio_is_the_one_that_the_shipped_measurements_choose(family):
    chosen = [settings for settings, _ in choose_entries(shipped_records(), family)]
    assert chosen == [entry for entry in PORTFOLIO[family] if suits_any_unit(entry)]

import hashlib
import json
from pathlib import Path

import pytest

from benchmarks.campaign.choosing import choose_entries
from benchmarks.campaign.hot_files import PROGRAMS
from ctcc import cache
from ctcc.driver.command import resolve
from ctcc.driver.compile import plan_for
from ctcc.locations import shipped_folder
from ctcc.store.exchange import shipped_records
from ctcc.toolchains.knobs import is_safe_unchecked
from ctcc.toolchains.portfolio import PORTFOLIO
from ctcc.tuners.file.records import program_id
from ctcc.tuners.kernels import all_kernels
from tests.exploring import ctcc

MODELS = Path(shipped_folder("models"))


@pytest.mark.parametrize(
    "compiler", [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-19")]
)
def test_different_programs_get_different_flags(compiler):
    kernels = [kernel for kernel in all_kernels() if kernel.language == "c" and not kernel.held_out]
    plans = [
        plan_for(resolve("ctcc", [compiler, "-O2", "-c", str(kernel.path)]))[1] for kernel in kernels[::2]
    ]
    assert len({json.dumps(plan.settings, sort_keys=True) for plan in plans if plan.source == "model"}) > 1
    assert any(plan.drivers for plan in plans)


def test_it_is_rebuilt_from_the_shipped_measurements_alone(tmp_path):
    assert ctcc("--shipped-only", "--output", tmp_path, cwd=tmp_path, name="ctcc-train").returncode == 0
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
    assert chosen == [entry for entry in PORTFOLIO[family] if is_safe_unchecked(entry)]

"""What `ctcc-train` does: train both models, then install them or write them with their cards."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ctcc.errors import CtccError
from ctcc.learning import mpi_model, mpi_training
from ctcc.learning.evaluation import evaluate
from ctcc.learning.examples import collect
from ctcc.learning.gate import objection
from ctcc.learning.installation import SHIPPED, install, model_bytes
from ctcc.learning.model import MODEL_FILE, Model
from ctcc.learning.mpi_table import decision_tables
from ctcc.learning.training import train
from ctcc.locations import data_folder
from ctcc.report import model_cards as cards
from ctcc.saving import save
from ctcc.searching.destinations import require_writable, require_writable_folder
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, shipped_records, shipped_runs
from ctcc.store.record import Record
from ctcc.store.runs import RunRecord

_WRITTEN = (MODEL_FILE, cards.CARD_FILE, mpi_model.MODEL_FILE, cards.MPI_CARD_FILE)
_UNUSED = (
    "Not used: {} records, from searches that timed no portfolio entry against -O2 or -O3, "
    "or that have another feature version."
)
_EVALUATED = "\nOn held-out programs, over each compiler's -O2:\n\n"


class Retraining:
    """`facts` and `lines` say what was done, as data and as text."""

    def __init__(self, paths: list[Path], output: Path | None, with_evaluation: bool) -> None:
        self._paths, self._output, self._with_evaluation = paths, output, with_evaluation
        self._folder = Path(output or data_folder())
        self.problems = Problems()
        self.facts: dict[str, Any] = {"mpi": {}}
        self.lines: list[str] = []
        if output:
            require_writable_folder(output)
            require_writable([output / name for name in _WRITTEN if output.is_dir()], paths)

    def run(self, shipped_only: bool, force: bool) -> None:
        runs = [] if shipped_only else Store().runs("mpi")
        shared = _setting_runs_aside(read_records(self._paths, self.problems), runs)
        flags, card = self._train_flags([] if shipped_only else chain(Store().records(), shared), force)
        if self._output:
            with suppress(OSError):  # Saving reports it.
                self._output.mkdir(parents=True, exist_ok=True)
            for name, content in zip(_WRITTEN, (flags, card, *self._train_mpi(runs)), strict=True):
                save(self._output / name, content)
        else:
            # A copy of the shipped MPI model would hide a later release's.
            install(flags if self.facts["installed"] else None, self._train_mpi(runs)[0] if runs else SHIPPED)
        self.facts["problems"] = self.problems.count

    def _train_flags(self, local: Iterable[Record], force: bool) -> tuple[bytes, bytes]:
        """The model and its card."""
        try:
            data = collect(shipped_records(), local)
        except CtccError as error:
            self.problems.raise_if_any(str(error))
            raise
        exported, path = train(data), self._folder / MODEL_FILE
        model, evaluations = Model(exported), evaluate(data) if self._with_evaluation else {}
        refusal = None if self._output or force else objection(data, model)
        self.facts |= {
            **model.description,
            "path": str(path),
            "unused_records": data.unused_records,
            "installed": not (self._output or refusal),
            "refusal": refusal,
            "set_aside": data.set_aside,
            "evaluation": {family: asdict(evaluation) for family, evaluation in evaluations.items()},
        }
        kept = f"The new model was not installed: {refusal}. To install it anyway, add --force."
        self.lines += [kept if refusal else f"Wrote {path}", cards.describe_sources(data)]
        self.lines += [_UNUSED.format(data.unused_records)] if data.unused_records else []
        self.lines += [_EVALUATED + cards.score_tables(evaluations)] if self._with_evaluation else []
        return model_bytes(exported), cards.model_card(data, exported, evaluations).encode()

    def _train_mpi(self, runs: list[RunRecord]) -> tuple[bytes, bytes]:
        """The model of the shipped runs and these, and its card."""
        tables, path = decision_tables(chain(shipped_runs(), runs)), self._folder / mpi_model.MODEL_FILE
        model = mpi_model.MpiModel(
            libraries={name: mpi_training.train(each) for name, each in tables.items()}
        )
        scores = {name: mpi_training.evaluate(each) for name, each in tables.items() if self._with_evaluation}
        libraries = {
            name: {"runs": each.runs, "programs": each.programs, "reduct": each.reduct}
            | {"evaluation": msgspec.to_builtins(scores.get(name, {}))}
            for name, each in model.libraries.items()
        }
        self.facts["mpi"] = {"path": str(path), "libraries": libraries}
        self.lines += [
            "",
            f"Wrote {path}",
            *(cards.describe_library(*each) for each in model.libraries.items()),
        ]
        if scores:
            self.lines.append(
                f"\nOn held-out programs, over the defaults:\n\n{cards.mpi_score_table(scores)}"
            )
        return msgspec.json.encode(model) + b"\n", cards.mpi_card(model, scores).encode()


def _setting_runs_aside(records: Iterable[Record | RunRecord], runs: list[RunRecord]) -> Iterator[Record]:
    """So that shared files are read once for both models."""
    for record in records:
        if isinstance(record, Record):
            yield record
        elif record.tuner == "mpi":
            runs.append(record)

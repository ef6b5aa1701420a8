"""What `ctcc-train` does: train the models, then install them or write them with their cards."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ctcc.errors import CtccError
from ctcc.learning import mpi_model, mpi_training, nest_evaluation, nest_model
from ctcc.learning.evaluation import evaluate
from ctcc.learning.installation import SHIPPED, install, model_bytes
from ctcc.learning.local_training import retrained_flags, retrained_nests
from ctcc.learning.model import MODEL_FILE, Model
from ctcc.learning.mpi_table import decision_tables
from ctcc.locations import data_folder
from ctcc.report import model_cards as cards
from ctcc.report import nest_card
from ctcc.saving import save
from ctcc.searching.destinations import require_writable, require_writable_folder
from ctcc.store.database import Measurement, Store
from ctcc.store.exchange import Problems, read_records, shipped_nests, shipped_records, shipped_runs
from ctcc.store.nests import NestRecord
from ctcc.store.record import Record
from ctcc.store.runs import RunRecord

_WRITTEN = {
    "flags": (MODEL_FILE, cards.CARD_FILE),
    "mpi": (mpi_model.MODEL_FILE, cards.MPI_CARD_FILE),
    "nests": (nest_model.MODEL_FILE, nest_card.CARD_FILE),
}
_KEPT = "The new model was not installed: {}. To install it anyway, add --force."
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
        self.facts: dict[str, Any] = {"mpi": {}, "nests": {}}
        self.lines: list[str] = []
        if output:
            require_writable_folder(output)
            require_writable([output / name for name in chain(*_WRITTEN.values()) if output.is_dir()], paths)

    def run(self, shipped_only: bool, force: bool, only: Collection[str]) -> None:
        """`only` may name some of the models."""
        store, wanted = Store(), only or _WRITTEN
        runs, nests = ([], []) if shipped_only else (store.runs("mpi"), list(store.nests()))
        shared = _setting_others_aside(read_records(self._paths, self.problems), runs, nests)
        trained: dict[str, tuple[bytes | None, bytes]] = {}
        if "flags" in wanted:
            trained["flags"] = self._train_flags(
                [] if shipped_only else chain(store.records(), shared), force
            )
        deque(shared, maxlen=0)
        # A copy of a shipped model would hide a later release's.
        if "mpi" in wanted:
            trained["mpi"] = self._train_mpi(runs) if runs or self._output else (SHIPPED, b"")
        if "nests" in wanted:
            is_needed = nests or self._output or (only and self._with_evaluation)
            shipped = list(shipped_nests()) if is_needed else []
            trained["nests"] = (
                self._train_nests(shipped, nests, force) if shipped or nests else (SHIPPED, b"")
            )
        if self._output:
            self._write(self._output, trained)
        else:
            install(*(trained.get(kind, (None,))[0] for kind in _WRITTEN))
        self.facts["problems"] = self.problems.count

    def _write(self, folder: Path, trained: dict[str, tuple[bytes | None, bytes]]) -> None:
        with suppress(OSError):  # Saving reports it.
            folder.mkdir(parents=True, exist_ok=True)
        for kind, contents in trained.items():
            for name, content in zip(_WRITTEN[kind], contents, strict=True):
                if content:
                    save(folder / name, content)

    def _train_flags(self, local: Iterable[Record], force: bool) -> tuple[bytes | None, bytes]:
        """The model, unless it is refused, and its card."""
        try:
            data, exported, refusal = retrained_flags(shipped_records(), local, not (self._output or force))
        except CtccError as error:
            self.problems.raise_if_any(str(error))
            raise
        path, evaluations = self._folder / MODEL_FILE, evaluate(data) if self._with_evaluation else {}
        self.facts |= {
            **Model(exported).description,
            "path": str(path),
            "unused_records": data.unused_records,
            "installed": not (self._output or refusal),
            "refusal": refusal,
            "set_aside": data.set_aside,
            "evaluation": {family: asdict(evaluation) for family, evaluation in evaluations.items()},
        }
        self.lines += [_KEPT.format(refusal) if refusal else f"Wrote {path}", cards.describe_sources(data)]
        self.lines += [_UNUSED.format(data.unused_records)] if data.unused_records else []
        self.lines += [_EVALUATED + cards.score_tables(evaluations)] if self._with_evaluation else []
        card = cards.model_card(data, exported, evaluations).encode()
        return None if refusal else model_bytes(exported), card

    def _train_nests(
        self, shipped: list[NestRecord], local: list[NestRecord], force: bool
    ) -> tuple[bytes | None, bytes]:
        table, exported, refusal = retrained_nests(shipped, local, not (self._output or force))
        path = self._folder / nest_model.MODEL_FILE
        scores = nest_evaluation.evaluate(table) if self._with_evaluation else None
        self.facts["nests"] = {
            **exported["trained_on"],
            "path": str(path),
            "installed": not (self._output or refusal),
            "refusal": refusal,
            "evaluation": msgspec.to_builtins(scores or {}),
        }
        self.lines += [
            "",
            _KEPT.format(refusal) if refusal else f"Wrote {path}",
            nest_card.describe_sources(exported),
        ]
        self.lines += [f"\n{nest_card.score_tables(scores)}"] if scores else []
        return None if refusal else model_bytes(exported), nest_card.card(exported, scores).encode()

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


def _setting_others_aside(
    records: Iterable[Measurement], runs: list[RunRecord], nests: list[NestRecord]
) -> Iterator[Record]:
    """So that shared files are read once for all models."""
    for record in records:
        if isinstance(record, Record):
            yield record
        elif isinstance(record, NestRecord):
            nests.append(record)
        elif record.tuner == "mpi":
            runs.append(record)

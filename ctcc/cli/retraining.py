"""What `ctcc-train` does: train the models, then install them or write them with their cards."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import msgspec

from ctcc.errors import CtccError
from ctcc.learning import mpi_model, mpi_training, nest_evaluation
from ctcc.learning.evaluation import evaluate
from ctcc.learning.installation import MODEL_FILES, SHIPPED, install, model_bytes
from ctcc.learning.local_training import Trained, retrained_flags, retrained_nests
from ctcc.learning.model import Model
from ctcc.learning.mpi_training import decision_tables
from ctcc.locations import data_folder
from ctcc.report import model_cards as cards
from ctcc.saving import save
from ctcc.searching.destinations import require_writable, require_writable_folder
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, shipped_nests, shipped_records, shipped_runs
from ctcc.store.record import Measurement, NestRecord, Record, RunRecord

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
        self._models: dict[str, bytes] = {}  # those that are accepted
        self._cards: dict[str, str] = {}
        self.problems = Problems()
        self.facts: dict[str, Any] = {"mpi": {}, "nests": {}}
        self.lines: list[str] = []
        if output:
            require_writable_folder(output)
            names = *MODEL_FILES.values(), *cards.CARD_FILES.values()
            require_writable([output / name for name in names if output.is_dir()], paths)

    def run(self, shipped_only: bool, force: bool, only: Collection[str]) -> None:
        """`only` may name some of the models."""
        store, wanted, is_gated = Store(), only or MODEL_FILES, not (self._output or force)
        runs, nests = ([], []) if shipped_only else (store.runs("mpi"), list(store.nests()))
        shared = _setting_others_aside(read_records(self._paths, self.problems), runs, nests)
        # With nothing to add to a shipped model, a copy of it would only hide a later release's.
        self._models = {kind: SHIPPED for kind in ("mpi", "nests") if kind in wanted}
        if "flags" in wanted:
            self._train_flags([] if shipped_only else chain(store.records(), shared), is_gated)
        deque(shared, maxlen=0)
        if "mpi" in wanted and (runs or self._output):
            self._train_mpi(runs)
        if "nests" in wanted and (nests or self._output or (only and self._with_evaluation)):
            self._train_nests(nests, is_gated)
        if self._output:
            self._write(self._output)
        else:
            install(**self._models)
        self.facts["problems"] = self.problems.count

    def _write(self, folder: Path) -> None:
        with suppress(OSError):  # Saving reports it.
            folder.mkdir(parents=True, exist_ok=True)
        for kind, card in self._cards.items():
            save(folder / MODEL_FILES[kind], self._models[kind])
            save(folder / cards.CARD_FILES[kind], card.encode())

    def _accept_or_refuse(self, kind: str, trained: Trained[Any]) -> dict[str, Any]:
        """Gives the facts that say which."""
        path, refusal = self._folder / MODEL_FILES[kind], trained.objection
        if refusal:
            self._models.pop(kind, None)
        else:
            self._models[kind] = model_bytes(trained.exported)
        self.lines += ["", _KEPT.format(refusal) if refusal else f"Wrote {path}"]
        return {"path": str(path), "installed": not (self._output or refusal), "refusal": refusal}

    def _train_flags(self, local: Iterable[Record], is_gated: bool) -> None:
        try:
            trained = retrained_flags(shipped_records(), local, is_gated)
        except CtccError as error:
            self.problems.raise_if_any(str(error))
            raise
        data, evaluations = trained.data, evaluate(trained.data) if self._with_evaluation else {}
        self.facts |= {
            **Model(trained.exported).description,
            **self._accept_or_refuse("flags", trained),
            "unused_records": data.unused_records,
            "set_aside": data.set_aside,
            "evaluation": {family: asdict(evaluation) for family, evaluation in evaluations.items()},
        }
        self.lines += [cards.describe_sources(data)]
        self.lines += [_UNUSED.format(data.unused_records)] if data.unused_records else []
        self.lines += [_EVALUATED + cards.score_tables(evaluations)] if self._with_evaluation else []
        self._cards["flags"] = cards.model_card(data, trained.exported, evaluations)

    def _train_nests(self, local: list[NestRecord], is_gated: bool) -> None:
        if not (shipped := list(shipped_nests())) and not local:
            return
        trained = retrained_nests(shipped, local, is_gated)
        scores = nest_evaluation.evaluate(trained.data) if self._with_evaluation else None
        self.facts["nests"] = trained.exported["trained_on"] | self._accept_or_refuse("nests", trained)
        self.facts["nests"]["evaluation"] = msgspec.to_builtins(scores or {})
        self.lines += [cards.describe_nest_sources(trained.exported)]
        self.lines += [f"\n{cards.nest_score_tables(scores)}"] if scores else []
        self._cards["nests"] = cards.nest_card(trained.exported, scores)

    def _train_mpi(self, runs: list[RunRecord]) -> None:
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
        self.lines += ["", f"Wrote {path}", *starmap(cards.describe_library, model.libraries.items())]
        if scores:
            self.lines.append(
                f"\nOn held-out programs, over the defaults:\n\n{cards.mpi_score_table(scores)}"
            )
        self._models["mpi"] = msgspec.json.encode(model) + b"\n"
        self._cards["mpi"] = cards.mpi_card(model, scores)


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

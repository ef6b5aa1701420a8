"""The MPI model's part of `ctcc-train`, and its card."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ctcc.learning.installation import keep
from ctcc.learning.mpi_evaluation import Score, evaluate
from ctcc.learning.mpi_model import MODEL_FILE, LibraryModel, MpiModel
from ctcc.learning.mpi_table import decision_tables
from ctcc.learning.mpi_training import train
from ctcc.locations import data_folder, shipped_folder
from ctcc.saving import save
from ctcc.store.exchange import Problems, read_runs
from ctcc.store.record import Record
from ctcc.store.runs import RunRecord

MEASUREMENTS_FILE = "mpi-measurements.jsonl.gz"
CARD_FILE = "mpi-card.md"

Scores = dict[str, dict[str, Score]]


def shipped_runs() -> Iterator[RunRecord]:
    problems = Problems()
    yield from read_runs([Path(shipped_folder("models"), MEASUREMENTS_FILE)], problems)
    problems.raise_if_any("The shipped MPI measurements are damaged; reinstall ctcc.")


def setting_runs_aside(records: Iterable[Record | RunRecord], runs: list[RunRecord]) -> Iterator[Record]:
    """So that shared files are read once for both models."""
    for record in records:
        if isinstance(record, Record):
            yield record
        elif record.tuner == "mpi":
            runs.append(record)


def rebuild_mpi_model(
    runs: list[RunRecord], output: Path | None, with_evaluation: bool
) -> tuple[dict[str, Any], str]:
    """From the shipped runs and these. Gives what was done, as data and as text."""
    path = Path(output or data_folder(), MODEL_FILE)
    if not (runs or output):
        # A copy of the shipped model would hide a later release's.
        path.unlink(missing_ok=True)
        return {}, ""
    tables = decision_tables(chain(shipped_runs(), runs))
    model = MpiModel(libraries={name: train(table) for name, table in tables.items()})
    scores = {name: evaluate(table) for name, table in tables.items() if with_evaluation}
    (save if output else keep)(path, msgspec.json.encode(model) + b"\n")
    if output:
        save(output / CARD_FILE, mpi_card(model, scores).encode())
    libraries = {
        name: {"runs": each.runs, "programs": each.programs, "reduct": each.reduct}
        | {"evaluation": {method: asdict(score) for method, score in scores.get(name, {}).items()}}
        for name, each in model.libraries.items()
    }
    lines = [f"Wrote {path}", *(describe_library(name, each) for name, each in model.libraries.items())]
    lines += [f"\nOn held-out programs, over the defaults:\n\n{score_table(scores)}"] if scores else []
    return {"path": str(path), "libraries": libraries}, "\n".join(lines)


def describe_library(name: str, model: LibraryModel) -> str:
    return (
        f"{name}: {model.runs} runs of {model.programs} programs, on at most {model.most_ranks} ranks and "
        f"{model.most_nodes} node{'s' * (model.most_nodes > 1)}"
    )


def score_table(scores: Scores) -> str:
    rows = [
        f"| {library} | {method} | {score.speedup:.2f}× | {score.worst:.2f}× | {score.losses} |"
        for library, methods in scores.items()
        for method, score in methods.items()
    ]
    return "\n".join(
        ["| Library | Method | Speed-up | Worst | Over 3% slower |", "|---|---|---|---|---|", *rows]
    )


def mpi_card(model: MpiModel, scores: Scores) -> str:
    parts = [
        "# The MPI model",
        "`ctcc-train --output` writes this page. [MPI](../docs/mpi.md) describes the method.",
    ]
    if scores:
        parts += ["Each program left out in turn, over the library's defaults:", score_table(scores)]
    for name, library in model.libraries.items():
        rows = [
            f"| {rule.text} | {rule.runs} | "
            + (
                " ".join(f"{knob}={value}" for knob, value in best.settings.items())
                + f" | {best.speedup:.2f}× | {best.worst:.2f}× |"
                if (best := rule.best(bool))
                else "the defaults | | |"
            )
            for rule in library.rules
        ]
        parts += [
            f"## {name}",
            f"{describe_library(name, library)}. Of {len(library.attributes)} varying attributes, each in "
            f"at most {library.bins} bins, the reduct keeps {', '.join(library.reduct) or 'none'} "
            f"(dependency {library.dependency:g}). The core is {', '.join(library.core) or 'empty'}.",
            "\n".join(["| Rule | Runs | Settings | Speed-up | Worst |", "|---|---|---|---|---|", *rows]),
        ]
    return "\n\n".join(parts) + "\n"

"""`ctcc-train`: rebuild the model from shipped, local and shared measurements."""

import json
import os
import sys
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ctcc.atomic import write_atomically
from ctcc.errors import CtccError
from ctcc.learning.examples import collect
from ctcc.learning.model import MODEL_FILE, Model
from ctcc.locations import data_folder
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, shipped_records

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def train_model(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE or DIR", help="Exported measurements to add.", readable=False),
    ] = None,
    with_evaluation: Annotated[
        bool, typer.Option("--evaluate", help="Also score the model on held-out programs.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the model and its card here; install nothing.")
    ] = None,
    shipped_only: Annotated[
        bool, typer.Option("--shipped-only", help="Use the shipped measurements alone.")
    ] = False,
) -> None:
    """Train ctcc's model on the shipped measurements, the store and any given files, and install it."""
    if shipped_only and paths:
        raise CtccError("--shipped-only uses no other measurements. Drop it, or drop the files.")
    # scikit-learn takes seconds to import, which --help should not.
    from ctcc.learning.card import CARD_FILE, describe_sources, model_card, score_tables
    from ctcc.learning.evaluation import evaluate
    from ctcc.learning.training import train

    problems = Problems()
    local = () if shipped_only else chain(Store().records(), read_records(paths or [], problems))
    try:
        data = collect(shipped_records(), local)
    except CtccError as error:
        problems.raise_if_any(str(error))
        raise
    exported = train(data)
    model = Model(exported)
    evaluations = evaluate(data) if with_evaluation or output else {}

    target = Path(output or data_folder(), MODEL_FILE)
    _save(target, json.dumps(exported, separators=(",", ":")) + "\n")
    if output:
        _save(output / CARD_FILE, model_card(data, model, evaluations))

    if as_json:
        report = {**model.description, "path": str(target), "unused_records": data.unused_records}
        report["evaluation"] = {family: asdict(evaluation) for family, evaluation in evaluations.items()}
        typer.echo(json.dumps({**report, "problems": problems.count}))
    else:
        typer.echo(f"Wrote {target}\n{describe_sources(data)}")
        if data.unused_records:
            typer.echo(
                f"Not used: {data.unused_records} records, from searches that timed no portfolio entry "
                "against -O2 or -O3, or that have another feature version."
            )
        if with_evaluation:
            typer.echo(f"\nOn held-out programs, over each compiler's -O2:\n\n{score_tables(evaluations)}")
    problems.raise_if_any("These were skipped, and the model was trained on every other record.")


def _save(path: Path, text: str) -> None:
    try:
        os.makedirs(path.parent, exist_ok=True)
        write_atomically(path, text.encode())
    except OSError as error:
        raise CtccError(
            f"cannot write {path}: {error.strerror}. Choose another folder with --output or CTCC_HOME."
        ) from error


def main() -> None:
    try:
        app()
    except CtccError as error:
        print(f"ctcc-train: {error}", file=sys.stderr)
        sys.exit(1)

"""`ctcc-train`: rebuild the model from shipped, local and shared measurements."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ctcc.errors import CtccError
from ctcc.learning.installation import install, local_path, model_bytes, roll_back
from ctcc.learning.model import MODEL_FILE, Model, load_model
from ctcc.privacy import close_state
from ctcc.saving import save
from ctcc.searching.destinations import require_writable, require_writable_folder
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_both_kinds, shipped_records

_UNUSED = (
    "Not used: {} records, from searches that timed no portfolio entry against -O2 or -O3, "
    "or that have another feature version."
)
_EVALUATED = "\nOn held-out programs, over each compiler's -O2:\n\n"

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
    force: Annotated[
        bool, typer.Option("--force", help="Install the model even if it is worse than the one in use.")
    ] = False,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Return to the previous model; train nothing.")
    ] = False,
) -> None:
    """Train ctcc's model on the shipped measurements, the store and any given files, and install it."""
    if rollback:
        if paths or with_evaluation or output or shipped_only or force:
            raise CtccError("--rollback trains nothing. Give it alone, or with --json.")
        _roll_back(as_json)
        return
    if shipped_only and paths:
        raise CtccError("--shipped-only uses no other measurements. Drop it, or drop the files.")
    if missing := [path for path in paths or () if not path.exists()]:
        raise CtccError(f"{missing[0]} does not exist, so nothing was trained. Check its name.")
    if output:
        _require_output(output, paths or [])
    # scikit-learn takes seconds to import, which --help should not.
    from ctcc.learning.card import CARD_FILE, describe_sources, model_card, score_tables
    from ctcc.learning.evaluation import evaluate
    from ctcc.learning.examples import collect
    from ctcc.learning.gate import objection
    from ctcc.learning.mpi_rebuild import rebuild_mpi_model, setting_runs_aside
    from ctcc.learning.training import train

    problems = Problems()
    runs = [] if shipped_only else Store().runs("mpi")
    shared = setting_runs_aside(read_both_kinds(paths or [], problems), runs)
    local = () if shipped_only else chain(Store().records(), shared)
    try:
        data = collect(shipped_records(), local)
    except CtccError as error:
        problems.raise_if_any(str(error))
        raise
    exported = train(data)
    model = Model(exported)
    evaluations = evaluate(data) if with_evaluation else {}

    target = output / MODEL_FILE if output else local_path()
    refusal = None if output or force else objection(data, model)
    if output:
        with suppress(OSError):  # Saving reports it.
            output.mkdir(parents=True, exist_ok=True)
        save(target, model_bytes(exported))
        save(output / CARD_FILE, model_card(data, exported, evaluations).encode())
    elif not refusal:
        install(model_bytes(exported))
    mpi, mpi_text = rebuild_mpi_model(runs, output, with_evaluation)

    if as_json:
        report = {**model.description, "path": str(target), "unused_records": data.unused_records}
        report |= {"installed": not (output or refusal), "refusal": refusal, "set_aside": data.set_aside}
        report["designs"] = {family: each["design"] for family, each in exported["families"].items()}
        report["evaluation"] = {family: asdict(evaluation) for family, evaluation in evaluations.items()}
        typer.echo(json.dumps({**report, "mpi": mpi, "problems": problems.count}))
    else:
        kept = f"The new model was not installed: {refusal}. To install it anyway, add --force."
        lines = [kept if refusal else f"Wrote {target}", describe_sources(data)]
        lines += [_UNUSED.format(data.unused_records)] if data.unused_records else []
        lines += [_EVALUATED + score_tables(evaluations)] if with_evaluation else []
        typer.echo("\n".join([*lines, "", mpi_text]).rstrip())
    problems.raise_if_any("These were skipped, and the model was trained on every other record.")


def _require_output(folder: Path, inputs: list[Path]) -> None:
    from ctcc.learning import card, mpi_model, mpi_rebuild

    require_writable_folder(folder)
    if folder.is_dir():
        names = (MODEL_FILE, card.CARD_FILE, mpi_model.MODEL_FILE, mpi_rebuild.CARD_FILE)
        require_writable([folder / name for name in names], inputs)


def _roll_back(as_json: bool) -> None:
    roll_back()
    now = load_model(frozen=False).description
    if as_json:
        typer.echo(json.dumps(now))
    else:
        typer.echo(f"Now using the {now['source']} model, {now['path']}. Roll back again to undo this.")
    if now["warning"]:
        raise CtccError(now["warning"])


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on tables this small, more only spin
    close_state()
    try:
        app()
    except CtccError as error:
        print(f"ctcc-train: {error}", file=sys.stderr)
        sys.exit(1)

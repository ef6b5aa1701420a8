"""`ctcc-train`: rebuild the models from shipped, local and shared measurements."""

import json
import os
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ctcc.cli.options import AsJson, valued
from ctcc.errors import CtccError
from ctcc.learning.installation import MODEL_FILES, roll_back
from ctcc.learning.model import load_model
from ctcc.locations import close_state, data_folder

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


class Kind(Enum):
    FLAGS, MPI, NESTS = "flags", "mpi", "nests"


@app.command()
def train_model(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE or DIR", help="Exported measurements to add.", readable=False),
    ] = None,
    with_evaluation: Annotated[
        bool, typer.Option("--evaluate", help="Also score the model on held-out programs.")
    ] = False,
    as_json: AsJson = False,
    output: Annotated[
        Path | None, valued("DIR", "Write the model and its card here; install nothing.")
    ] = None,
    shipped_only: Annotated[
        bool, typer.Option("--shipped-only", help="Use the shipped measurements alone.")
    ] = False,
    only: Annotated[
        list[Kind] | None, typer.Option(help="Train this model, and leave the others. Repeatable.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Install the model even if it is worse than the one in use.")
    ] = False,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Return to the previous models; train nothing.")
    ] = False,
) -> None:
    """Train ctcc's models on the shipped measurements, the store and any given files, and install them."""
    if rollback:
        if paths or with_evaluation or output or shipped_only or force or only:
            raise CtccError("--rollback trains nothing. Give it alone, or with --json.")
        _roll_back(as_json)
        return
    if shipped_only and paths:
        raise CtccError("--shipped-only uses no other measurements. Drop it, or drop the files.")
    if missing := [path for path in paths or () if not path.exists()]:
        raise CtccError(f"{missing[0]} does not exist, so nothing was trained. Check its name.")
    # scikit-learn takes seconds to import, which --help should not.
    from ctcc.cli.retraining import Retraining

    training = Retraining(paths or [], output, with_evaluation)
    training.run(shipped_only, force, [each.value for each in only or ()])
    typer.echo(
        json.dumps(training.facts)
        if as_json
        else "\n".join(training.lines).strip() or "There is nothing new to learn from."
    )
    training.problems.raise_if_any("These were skipped, and the model was trained on every other record.")


def _roll_back(as_json: bool) -> None:
    roll_back()
    now = load_model(frozen=False).description
    is_local = (Path(data_folder(), MODEL_FILES[kind]).exists() for kind in ("mpi", "nests"))
    mpi, nests = ("local" if each else "shipped" for each in is_local)
    if as_json:
        typer.echo(json.dumps(now | {"mpi": {"source": mpi}, "nests": {"source": nests}}))
    else:
        typer.echo(
            f"Now using the {now['source']} model, {now['path']}, "
            f"the {nests} model of nests, and the {mpi} MPI model."
        )
        typer.echo("Roll back again to undo this.")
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

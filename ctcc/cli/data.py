"""`ctcc data`: sharing measurements."""

import os
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ctcc.errors import CtccError
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_both_kinds, write_records

app = typer.Typer(help="Share measurements as JSON Lines.", no_args_is_help=True)


@app.command("export")
def export_records(file: Annotated[Path, typer.Argument(help="Compressed if it ends in .gz.")]) -> None:
    """Write every stored measurement to FILE. It holds no source, path, user or host name."""
    store = Store()
    if os.path.realpath(file) in (os.path.realpath(store.path) + suffix for suffix in ("", "-journal")):
        raise CtccError(f"{file} is the store itself. Export to another file, such as measurements.jsonl.gz.")
    typer.echo(f"Records exported to {file}: {write_records(file, chain(store.records(), store.runs()))}")


@app.command("import")
def import_records(
    files: Annotated[list[Path], typer.Argument(help="Exported files, or folders of them.", readable=False)],
) -> None:
    """Add exported measurements to the store. Those already there are skipped."""
    problems = Problems()
    added = Store().add_validated(read_both_kinds(files, problems))
    typer.echo(f"New records imported: {added}" + (". Run ctcc-train to learn from them." if added else ""))
    problems.raise_if_any("These were skipped, and every other record was taken. Mend them and import again.")

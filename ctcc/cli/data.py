"""`ctcc data`: sharing measurements."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from ctcc.cli.output import prepare_to_write
from ctcc.errors import CtccError
from ctcc.learning.subsets.tables.from_store import tabulate
from ctcc.saving import save_text
from ctcc.store.database import Store
from ctcc.store.exchange import Problems, read_records, shipped_records, write_records
from ctcc.store.record import Record, RunRecord

app = typer.Typer(help="Share measurements as JSON Lines, or write them as a table.", no_args_is_help=True)


@app.command("export")
def export_records(file: Annotated[Path, typer.Argument(help="Compressed if it ends in .gz.")]) -> None:
    """Write every stored measurement to FILE. It holds no source, path, user or host name."""
    store = Store()
    prepare_to_write([file])
    count = write_records(file, chain(store.records(), store.runs(), store.nests()))
    typer.echo(f"Records exported to {file}: {count}")


@app.command("import")
def import_records(
    files: Annotated[list[Path], typer.Argument(help="Exported files, or folders of them.", readable=False)],
) -> None:
    """Add exported measurements to the store. Those already there are skipped."""
    problems = Problems()
    added = Store().add_validated(read_records(files, problems))
    typer.echo(f"New records imported: {added}" + (". Run ctcc-train to learn from them." if added else ""))
    problems.raise_if_any("These were skipped, and every other record was taken. Mend them and import again.")


_TAKEN_BY = {
    "build": "ctcc --explore, or try --shipped",
    "openmp": "ctcc omp tune",
    "mpi": "ctcc mpi tune",
    "gemm": "ctcc gemm install",
}
Kind = Literal["build", "openmp", "mpi", "gemm"]


@app.command("table")
def write_table(
    file: Annotated[Path, typer.Argument(help="CSV, or TSV if it ends in .tsv.")],
    kind: Annotated[Kind | None, typer.Option(help="Only measurements of this kind.")] = None,
    shipped: Annotated[bool, typer.Option("--shipped", help="Add the builds shipped with ctcc.")] = False,
) -> None:
    """Write the stored measurements as a table, for `ctcc metrics` or a spreadsheet."""
    store = Store()
    prepare_to_write([file])

    def measurements() -> Iterator[Record | RunRecord]:
        if kind in (None, "build"):
            yield from chain(shipped_records() if shipped else (), store.records())
        yield from (run for run in store.runs() if kind in (None, run.tuner))

    table = tabulate(measurements, "\t" if file.suffix.lower() == ".tsv" else ",")
    if not table.rows:
        raise CtccError(f"the store has no such measurements. Take some with {_TAKEN_BY[kind or 'build']}.")
    save_text(file, table.text)
    typer.echo(f"Written to {file}: {table.rows:,} rows of {table.columns} columns")
    if table.rows < table.measurements:
        typer.echo(f"They are a random sample (seed 0) of {table.measurements:,}, to fit ctcc metrics.")

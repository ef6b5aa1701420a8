"""`ctcc gemm`: guided installation of matrix multiplication."""

import os
import shlex
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated

import typer

from ctcc.cli.options import AsJson, Cluster, Report, counted, valued
from ctcc.cli.output import INTERRUPTED_STATUS, note, prepare_to_write, print_json
from ctcc.driver.target import target_hardware, this_machine
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.machine.detect import detect_hardware, hardware_named
from ctcc.report.gemm import describe_result, describe_row, render_bench
from ctcc.saving import save_text
from ctcc.searching.destinations import require_writable_folder
from ctcc.tuners.gemm.bench import Bench
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.emit import emit as emit_files
from ctcc.tuners.gemm.install import Installation, open_site
from ctcc.tuners.gemm.levels import Request
from ctcc.tuners.gemm.shapes import BYTES, LARGEST_FIXED, Dtype, Shape, in_both_layouts, read_shapes
from ctcc.tuners.gemm.summa import Ranks
from ctcc.tuners.gemm.table import Table, load_table, table_path
from ctcc.tuning.processes import Processes

app = typer.Typer(
    help="Tune matrix multiplication for this machine, and use it as a library.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


DEFAULT_SIZES = "64, 128, 256, 512, 1024, 1536, 1024x1024x64, 1024x16x1024, 16x1024x1024"
DEFAULT_BUDGET = 24

Sizes = Annotated[str, valued("LIST", "Sizes, each N or MxNxK, with commas between.")]
Dtypes = Annotated[Dtype | None, typer.Option("--dtype", help="Only this precision.")]
FixedShapes = Annotated[
    list[str] | None,
    typer.Option("--shape", metavar="MxNxK", help="A small shape to give a kernel of its own. Repeatable."),
]


@app.command()
def install(
    sizes: Sizes = DEFAULT_SIZES,
    shapes: FixedShapes = None,
    dtype: Dtypes = None,
    budget: Annotated[int, counted("The most trials for each level and size.")] = DEFAULT_BUDGET,
    mpirun: Annotated[
        str | None, valued("CMD", "Also tune SUMMA under this launcher: 'mpirun -n 4'.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Measure anew what is installed already.")] = False,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Search the best settings for a core, a node and a cluster. It takes a few minutes, and resumes."""
    request = Request(_sizes(sizes), in_both_layouts(_fixed(shapes)), _dtypes(dtype), budget)
    ranks = None if mpirun is None else Ranks.started_by(_words(mpirun))
    if ranks and not request.sizes[0].is_square:
        raise CtccError("SUMMA is tuned on square matrices. Add one to --sizes.")
    interrupted = False
    with open_site(cluster, note) as site:
        installation = Installation(site, lambda row, is_new: note(describe_row(row, is_new)), note)
        try:
            if again:
                installation.start_anew()
            installation.node(request)
            if ranks:
                installation.cluster(request, ranks)
        except KeyboardInterrupt:
            interrupted = True
        table, trials = installation.table, sum(row.trials for row in installation.measured)
        path = table_path(table.hardware)
        if as_json:
            found = {"table": str(path), "trials": trials, "interrupted": interrupted, "rows": table.rows}
            print_json(_machine(table) | found | site.summary())
        elif interrupted:
            print(f"Interrupted. What was measured is kept: repeat it{' without --again' * again} to go on.")
        else:
            effort = f"with {trials} trial{'s' * (trials != 1)}" if installation.measured else "already"
            print(f"Installed {effort}: {path}")
            print("`ctcc gemm emit DIR` writes the library, and `ctcc gemm bench` times it.")
    raise typer.Exit(INTERRUPTED_STATUS if interrupted else 0)


@app.command()
def emit(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    shapes: FixedShapes = None,
    as_json: AsJson = False,
) -> None:
    """Write the library, its headers, and pkg-config and CMake files under DIR. It follows CTCC_TARGET."""
    require_writable_folder(folder)
    target = target_hardware(os.environ.get("CTCC_TARGET") or "native", Watched())
    table = load_table(target or hardware_named(this_machine().architecture))
    if not target or not table.hardware.caches:  # a CPU's name tells nothing of its cores
        table.machine["cores"] = this_machine().cores
    _add_shapes(table, _fixed(shapes))
    with Processes() as processes:
        files = emit_files(table, _builder(processes), folder)
    if as_json:
        print_json(_machine(table) | {"files": list(map(str, files))})
        return
    prefix = shlex.quote(os.path.abspath(folder))
    print(
        f"Wrote the library to {folder}. Include <ctcc_gemm.h>, and build with either of:\n"
        f"  cc main.c $(PKG_CONFIG_PATH={prefix}/lib/pkgconfig pkg-config --cflags --libs ctcc_gemm)\n"
        f"  cmake -DCMAKE_PREFIX_PATH={prefix}, with find_package(ctcc_gemm) and the target ctcc::gemm"
    )


@app.command()
def bench(
    sizes: Sizes = "256,512,1024,2048",
    shapes: FixedShapes = None,
    dtype: Dtypes = None,
    threads: Annotated[list[int] | None, counted("Repeatable. By default, 1 and every core.")] = None,
    rounds: Annotated[int, typer.Option(min=6, max=10_000, help="Interleaved runs of each library.")] = 9,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Time the library against the fastest OpenBLAS on this machine. --report plots it."""
    table, fixed = load_table(detect_hardware(with_gpus=False)), _fixed(shapes)
    timed, cores = read_shapes(sizes) if fixed else _sizes(sizes), table.hardware.cores
    if max(threads or [1]) > cores:
        raise CtccError(f"There are {cores} cores to run on here. Give --threads no more than that.")
    prepare_to_write([report])
    _add_shapes(table, fixed)
    results = []
    with Processes() as processes:
        comparisons = Bench(table, _builder(processes), processes)
        for precision, count in product(_dtypes(dtype), sorted(set(threads or (1, cores)))):
            # A fixed shape's kernel uses one thread whatever the limit.
            for shape in dict.fromkeys([*(fixed if count == min(threads or [1]) else ()), *timed]):
                results.append(comparisons.compare(shape, precision, count, rounds))
                typer.echo(describe_result(results[-1]), err=as_json)
    means = {name: geometric_mean(result[name] for result in results) for name in ("speedup", "control")}
    summary = _machine(table) | means | {"rounds": rounds, "results": results}
    if as_json:
        print_json(summary)
    else:
        print(f"Geometric mean: {means['speedup']:.2f}× OpenBLAS; against itself, {means['control']:.2f}×")
    if report:
        save_text(report, render_bench(summary))


def _sizes(text: str) -> list[Shape]:
    if not (sizes := read_shapes(text)):
        raise CtccError("--sizes is empty. Give a list such as 256,1024.")
    return sizes


def _fixed(shapes: list[str] | None) -> list[Shape]:
    return read_shapes(",".join(shapes or ()), LARGEST_FIXED)


def _dtypes(only: Dtype | None) -> list[Dtype]:
    return [only] if only else list(BYTES)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise CtccError(f"Cannot read --mpirun {command!r}: {error}. Check its quotes.") from error


def _add_shapes(table: Table, fixed: list[Shape]) -> None:
    if not _machine(table)["installed"]:
        note("Nothing is installed for this CPU, so the model's settings are used. See `ctcc gemm install`.")
    table.add_fixed(in_both_layouts(fixed))


def _builder(processes: Processes) -> Builder:
    builder = Builder(processes)
    if not builder.has_threads:
        note(f"{builder.compiler.name} has no OpenMP here, so the library uses one thread.")
    return builder


def _machine(table: Table) -> dict[str, object]:
    return {
        "cpu": table.hardware.microarchitecture,
        "instruction_set": table.isa.name,
        "installed": any(row.basis for row in table.rows),
    }

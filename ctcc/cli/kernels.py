"""`ctcc kernels`: the bundled benchmark programs."""

from enum import Enum
from statistics import geometric_mean
from typing import Annotated

import typer

from ctcc.cli.options import INTERRUPTED_STATUS, AsJson, print_json
from ctcc.report.terminal import Progress, describe_gain, describe_search
from ctcc.tuners.kernels import all_kernels, find_kernel

app = typer.Typer(help="The bundled benchmark programs.", no_args_is_help=True, rich_markup_mode=None)


class Precision(str, Enum):
    float = "float"
    double = "double"


PrecisionOption = Annotated[Precision, typer.Option(help="The type of the kernel's real numbers.")]


@app.command("list")
def list_kernels(as_json: AsJson = False) -> None:
    """Name and describe each kernel."""
    kernels = all_kernels()
    if as_json:
        print_json({"kernels": [vars(kernel) | {"path": str(kernel.path)} for kernel in kernels]})
        return
    for kernel in kernels:
        print(f"{kernel.name:<22}{kernel.group:<11}{kernel.description}")


@app.command()
def run(
    name: str,
    size: Annotated[int | None, typer.Argument(min=1, help="The problem size.")] = None,
    precision: PrecisionOption = Precision.double,
    explore: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Search N builds for the fastest, in place of one run."),
    ] = None,
) -> None:
    """Build a kernel with ctcc and run it. It checks its own result."""
    from ctcc.tuners.kernel_runs import explore_kernel, run_kernel

    kernel = find_kernel(name)
    if explore is None:
        raise typer.Exit(run_kernel(kernel, precision.value, size))
    summary = explore_kernel(kernel, precision.value, size, explore, Progress(explore))
    print(describe_search(summary))
    raise typer.Exit(INTERRUPTED_STATUS if summary["interrupted"] else 0)


@app.command()
def bench(
    names: Annotated[list[str] | None, typer.Argument(help="By default, the ten Mont-Blanc kernels.")] = None,
    precision: PrecisionOption = Precision.double,
    rounds: Annotated[int, typer.Option(min=6, help="Interleaved runs of each build.")] = 11,
    as_json: AsJson = False,
) -> None:
    """Time each kernel as a plain ctcc compile builds it, against -O2."""
    from ctcc.tuners.kernel_runs import bench_kernel

    kernels = [find_kernel(name) for name in names or ()] or [
        k for k in all_kernels() if k.group == "montblanc"
    ]
    results = []
    for kernel in kernels:
        results.append(row := bench_kernel(kernel, precision.value, rounds))
        gain = describe_gain(row["speedup"], row["interval"])
        line = f"{kernel.name:<22}{gain}  -O2 against itself {row['control']:.2f}×  {row['source']}"
        typer.echo(line, err=as_json)
    overall = geometric_mean(row["speedup"] for row in results)
    if as_json:
        print_json({"speedup": overall, "results": results})
    else:
        print(f"{'geometric mean':<22}{overall:.2f}×")

"""`ctcc kernels`: the bundled benchmark programs."""

from enum import Enum
from typing import Annotated, Literal

import typer

from ctcc.cli.options import AsJson, Report, counted, timed, valued
from ctcc.cli.output import INTERRUPTED_STATUS, note, prepare_to_write, print_json
from ctcc.errors import CtccError
from ctcc.report.progress import Progress
from ctcc.report.terminal import describe_search
from ctcc.saving import save_text
from ctcc.tuners.kernels import all_kernels, find_kernel, loop_kernels, mpi_programs

app = typer.Typer(help="The bundled benchmark programs.", no_args_is_help=True, rich_markup_mode=None)


# typer takes a list of choices only from an Enum.
class Precision(str, Enum):
    double = "double"
    float = "float"


class Variant(str, Enum):
    serial = "serial"
    openmp = "openmp"
    tasks = "tasks"
    cuda = "cuda"


@app.command("list")
def list_kernels(as_json: AsJson = False) -> None:
    """Name and describe each kernel."""
    kernels, for_mpi = all_kernels() + loop_kernels(), mpi_programs()
    if as_json:
        print_json(
            {
                "kernels": [
                    vars(each) | {"path": str(each.path), "variants": each.variants} for each in kernels
                ],
                "mpi_programs": [{"name": name, "description": text} for name, text in for_mpi.items()],
            }
        )
        return
    for kernel in kernels:
        print(f"{kernel.name:<22}{kernel.group:<11}{kernel.description}")
    print("\nThe montblanc kernels have the variants serial, openmp, tasks and cuda.")
    print("`ctcc mpi` learns from these programs, which `ctcc kernels` does not run:")
    for name, description in for_mpi.items():
        print(f"{name:<22}{'mpi':<11}{description}")


@app.command()
def run(
    name: str,
    size: Annotated[int | None, typer.Argument(min=1, help="The problem size.")] = None,
    precision: Annotated[
        Precision, typer.Option(help="The type of the kernel's real numbers.")
    ] = Precision.double,
    variant: Annotated[Variant, typer.Option(help="How it runs in parallel.")] = Variant.serial,
    placement: Annotated[
        Literal["first-touch", "serial"] | None,
        typer.Option(help="Who fills the arrays: each thread (the default), or one."),
    ] = None,
    explore: Annotated[int | None, counted("Search N builds for the fastest, in place of one run.")] = None,
) -> None:
    """Build a kernel with ctcc and run it. It checks its own result."""
    from ctcc.tuners.kernel_runs import Case, explore_kernel, require_cuda, run_kernel

    case = Case(find_kernel(name), precision.value, variant.value, size)
    case.kernel.require(case.variant)
    if placement and (explore or not case.kernel.places_memory(case.variant)):
        placing = ", ".join(kernel.name for kernel in all_kernels() if kernel.places_memory("openmp"))
        raise CtccError(f"--placement is for one run of an openmp or tasks variant of {placing}. Drop it.")
    if variant is Variant.cuda:
        require_cuda()
    if explore is None:
        raise typer.Exit(run_kernel(case, placement))
    summary = explore_kernel(case, explore, Progress(explore))
    print(describe_search(summary))
    raise typer.Exit(INTERRUPTED_STATUS if summary["interrupted"] else 0)


@app.command()
def bench(
    names: Annotated[list[str] | None, typer.Argument(help="By default, the ten Mont-Blanc kernels.")] = None,
    variant: Annotated[
        list[Variant] | None, typer.Option(help="Repeatable. By default, all that can run here.")
    ] = None,
    precision: Annotated[list[Precision] | None, typer.Option(help="Repeatable. By default, both.")] = None,
    threads: Annotated[
        list[int] | None, valued("N", "Repeatable. By default 1, 2, 4, ... and all CPUs.")
    ] = None,
    explore: Annotated[int, counted("Builds in each program's search; 0 for no search.", least=0)] = 10,
    rounds: Annotated[int, typer.Option(min=6, help="Interleaved runs of each build.")] = 11,
    scale: Annotated[float, valued("FACTOR", "Multiply each kernel's work.")] = 1,
    roofline: Annotated[bool, typer.Option(help="Measure the peak and the bandwidth.")] = True,
    seconds: Annotated[float | None, timed("--time", "Pause after about this long: 90s, 5m.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not resume an unfinished study.")] = False,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Time each variant, precision and thread count: -O2 against predicted against explored.

    The same command resumes a study that was interrupted or paused.
    """
    from ctcc.report.study import HEADING, describe_row, describe_study, render_study
    from ctcc.tuners.study.course import Study
    from ctcc.tuners.study.request import choose_cases, method_for

    prepare_to_write([report])
    method = method_for(threads or [], rounds, explore, scale)
    kernels = [find_kernel(name) for name in names or ()] or [
        kernel for kernel in all_kernels() if kernel.group == "montblanc"
    ]
    cases, notes = choose_cases(
        kernels,
        [each.value for each in variant or ()],
        [each.value for each in precision or Precision],
        scale,
    )
    study = Study(cases, method, fresh)
    left = len(study.remaining())
    note(
        "\n".join([*notes, f"Programs to measure: {left}" + f" of {len(cases)}" * (left < len(cases)) + "."])
    )
    for line in (HEADING, *map(describe_row, study.measured.rows)):
        typer.echo(line, err=as_json)
    study.go_on(seconds, roofline, lambda row: typer.echo(describe_row(row), err=as_json))
    summary = study.summary(notes)
    if as_json:
        print_json(summary)
    typer.echo(describe_study(summary), err=as_json)
    if report:
        save_text(report, render_study(summary))
    raise typer.Exit(INTERRUPTED_STATUS if summary["interrupted"] else 0)

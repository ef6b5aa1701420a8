"""`ctcc features` and `ctcc hardware`: what ctcc sees."""

import os
from typing import Annotated

import typer

from ctcc.cli.options import AsJson
from ctcc.cli.output import print_json
from ctcc.driver.classify import parse
from ctcc.driver.command import resolve
from ctcc.driver.unit import DoesNotPreprocess, Unit
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.machine.detect import detect_hardware
from ctcc.program.catalogue import load_catalogue
from ctcc.toolchains.compiler import identify


def features(
    context: typer.Context,
    arguments: Annotated[
        list[str], typer.Argument(metavar="FILE [ARGS]...", help="A source, and any -I or -D.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show the static features of a source and of each of its loops."""
    if len(arguments) == 1 and not os.path.isfile(arguments[0]):
        raise CtccError(f"There is no file {arguments[0]}. Give a C, C++ or CUDA source.")
    command = resolve(context.obj, arguments)
    invocation = parse(command)
    if len(invocation.sources) != 1:
        raise CtccError("Give one C, C++ or CUDA source, as in: ctcc features solver.c -Iinclude")
    compiler = identify([command.compiler])
    if compiler is None:
        raise CtccError(f"{command.compiler} is not gcc, clang or nvcc. Name one that is in CTCC_CC.")
    source = invocation.sources[0]
    try:
        analysis = Unit(compiler, invocation, source, Watched()).analyse()
    except DoesNotPreprocess as error:
        raise CtccError(
            f"{source.path} does not preprocess. Add the -I and -D that it needs.\n{error}".strip()
        ) from error
    if analysis is None:
        raise CtccError(
            f"{source.path} is too large or too deeply nested to analyse. It gets the best fixed flags."
        )
    catalogue = load_catalogue()
    if as_json:
        fields = ("file", "line", "function", "depth", "parent", "innermost", "features")
        loops = [{name: getattr(loop, name) for name in fields} for loop in analysis.loops]
        print_json({"version": catalogue.version, "features": analysis.features, "loops": loops})
        return
    for name, value in analysis.features.items():
        if value:
            definition = catalogue.unit[name].removeprefix("Weighted mean over innermost loops. ")
            print(f"{name:<32}{value:>9.4g}  {definition}")
    print("Features that are 0 are left out. Those named hot_ are weighted means over the innermost loops.")
    for loop in analysis.loops:
        print(f"\nLoop at {loop.file}:{loop.line}, in {loop.function}")
        print("  " + ", ".join(f"{name} {value:.3g}" for name, value in loop.features.items() if value))


def hardware(as_json: AsJson = False) -> None:
    """Show this machine's properties. Its JSON, saved to a file, can be another machine's CTCC_TARGET."""
    machine = detect_hardware()
    if as_json:
        print_json(machine.to_json())
        return
    rows = [
        ("CPU", f"{machine.microarchitecture} ({machine.architecture})"),
        ("Vectors", f"{machine.vector_bits} bits: {' '.join(machine.vector_extensions)}"),
        ("Usable cores", str(machine.cores)),
        *(
            (
                f"L{cache.level} {cache.kind}",
                f"{cache.size_bytes >> 10} KiB, {cache.ways} ways, {cache.line_bytes}-byte lines",
            )
            for cache in machine.caches
        ),
        *((f"NUMA node {node.index}", f"{len(node.cpus)} CPUs") for node in machine.numa_nodes),
        *(
            ("GPU", f"{gpu.name}, {gpu.memory_bytes >> 20} MiB, compute capability {gpu.compute_capability}")
            for gpu in machine.gpus
        ),
    ]
    for label, text in rows if machine.gpus else [*rows, ("GPU", "none")]:
        print(f"{label:<16}{text}")

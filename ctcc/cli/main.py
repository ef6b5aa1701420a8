"""ctcc's own verbs."""

import os
import sys
from importlib import import_module
from importlib.resources import files
from typing import Annotated, NoReturn

import typer

from ctcc import __version__
from ctcc.driver.process import Interrupted
from ctcc.errors import CtccError
from ctcc.locations import close_state

USAGE = """\
ctcc is a drop-in wrapper for gcc, clang and nvcc that makes your code faster and keeps its output.

Compile
  CC=ctcc CXX=ctcc++ make           build with rewritten loop nests
  ctcc ARGS, ctcc++ ARGS            compile with $CTCC_CC or cc, $CTCC_CXX or c++
  ctcc COMPILER ARGS                compile with that compiler
  ctcc --explain [--json] ARGS      compile nothing; say what would run, and why
  ctcc cmake-toolchain              print the path of the CMake toolchain file
  ctcc shims                        print a folder for PATH, for builds that hard-code gcc

Search
  ctcc --explore N [OPTIONS] ARGS   try N builds, keep the fastest that gives the same output
  ctcc tune --build CMD --run CMD   the same for a whole project; writes ctcc.lock
  ctcc background on|off|now|apply  the same while the machine is idle
  ctcc kernels list|run|bench       the bundled benchmark programs

Parallel programs
  ctcc omp tune|run|trace -- CMD    an OpenMP program's threads, binding and schedule
  ctcc mpi tune|run|sample -- CMD   an MPI library's parameters, searched or predicted
  ctcc gemm install|bench|emit      a matrix multiplication tuned for this machine, as a C library
  --cluster ADDRESS|FILE.toml       runs the trials of --explore, tune and gemm install on Dask workers

Look
  ctcc status                       compilers, model, recent compiles, cache and store
  ctcc report [--html FILE]         the latest searches
  ctcc features [--json] FILE       what ctcc reads from a source
  ctcc hardware [--json]            what it reads from this machine
  ctcc version

Learn
  ctcc data export|import FILE      share measurements
  ctcc-train [FILE or DIR ...]      rebuild the model from shipped, local and shared measurements
  ctcc-train --evaluate|--rollback  compare it with other ways to choose; return to the one before
  ctcc data table FILE              write the stored runs as a table
  ctcc metrics TABLE                choose the few columns of a table that say the most

Environment
  CTCC_TARGET    portable (default), native, a CPU's name, or a file from `ctcc hardware --json`
  CTCC_DISABLE   1 passes every command through unchanged
  CTCC_FROZEN    1 ignores local measurements, so that builds repeat
  CTCC_MATH      fast allows flags that change floating-point results
  CTCC_LOOPS     all reads every file's loops, also where they are few: slower builds, and seldom a gain
  CTCC_LOCK      the path of ctcc.lock, for a build folder outside the project
  CTCC_HOME      where ctcc keeps its state

`ctcc help explore`, and so on, gives a command's options. --help, --version and -v go to the compiler."""

# Where each verb lives. Only the one that is called is imported: some need scikit-learn, which takes seconds.
_COMMANDS = {
    "explain": ("explain", "explain"),
    "explore": ("explore", "explore"),
    "tune": ("tune", "tune"),
    "status": ("status", "status"),
    "report": ("report", "report"),
    "features": ("inspect", "features"),
    "hardware": ("inspect", "hardware"),
    "metrics": ("metrics", "metrics"),
}
_GROUPS = ("background", "data", "kernels", "omp", "mpi", "gemm")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _load(verb: str) -> None:
    if verb in _GROUPS:
        app.add_typer(import_module(f"ctcc.cli.{verb}").app, name=verb)
    elif verb in _COMMANDS:
        module, function = _COMMANDS[verb]
        command = getattr(import_module(f"ctcc.cli.{module}"), function)
        # `features` takes a compiler's options.
        app.command(verb, context_settings={"ignore_unknown_options": verb == "features"})(command)


@app.command("help")
def show_help(topic: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Say what ctcc, or one of its commands, can do."""
    if topic:
        _load(topic[0])
        app([*topic, "--help"], prog_name="ctcc")
    print(USAGE)


@app.command()
def version() -> None:
    """Print ctcc's version."""
    print(f"ctcc {__version__}")


@app.command()
def cmake_toolchain() -> None:
    """Print the path of the CMake toolchain file, for -DCMAKE_TOOLCHAIN_FILE."""
    print(files("ctcc") / "cmake" / "toolchain.cmake")


@app.command()
def shims() -> None:
    """Print a folder that, first on PATH, sends calls of gcc, clang, cc and gfortran through ctcc."""
    from ctcc.tuners.project.shims import shims_folder

    print(shims_folder())


def run_verb(called_as: str, words: list[str], misplaced: str | None) -> NoReturn:
    if misplaced:
        sys.exit(f"ctcc: {misplaced} is an option of ctcc's. Put it before the compiler and its arguments.")
    # File names need not be text, and a terminal need not know every character.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if words[0] == "help":
        words = [words[0], *(word.lstrip("-") for word in words[1:])]
    close_state()
    try:
        _load(words[0])
        app(words, prog_name="ctcc", obj=called_as)
    except Interrupted as interruption:
        interruption.die()
    except CtccError as error:
        sys.exit(f"ctcc: {error}")
    except OSError as error:
        place = f" ({os.fsdecode(error.filename)})" if error.filename else ""
        sys.exit(
            f"ctcc: {error.strerror or error}{place}. Check that the folder exists, is writable and has room."
        )
    sys.exit(0)

"""Kernels paired with the compilers that a benchmark builds them with."""

import argparse
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from ctcc.errors import CtccError
from ctcc.tuners.kernels import Kernel


@dataclass(frozen=True)
class Case:
    kernel: Kernel
    c_compiler: str

    @property
    def compiler(self) -> str:
        """For the kernel's language."""
        if self.kernel.language == "c":
            return self.c_compiler
        return self.c_compiler.replace("gcc", "g++").replace("clang", "clang++")

    def __str__(self) -> str:
        return f"{self.kernel.name} with {self.compiler}"


def add_compilers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compilers",
        type=lambda text: text.split(","),
        default="gcc,clang-19",
        help="names of the C compilers that build kernels (default: %(default)s)",
    )


def cases_for(kernels: Sequence[Kernel], c_compilers: Sequence[str]) -> list[Case]:
    cases = [Case(kernel, compiler) for compiler in c_compilers for kernel in dict.fromkeys(kernels)]
    if missing := sorted(name for name in {case.compiler for case in cases} if not shutil.which(name)):
        raise CtccError(f"not on PATH: {', '.join(missing)}")
    return cases

"""Finds the real compiler for a call of ctcc."""

import os

from ctcc import cache
from ctcc.errors import CtccError
from ctcc.toolchains.dialects import compiles_cuda
from ctcc.toolchains.invocation import HEADER_SUFFIXES, LANGUAGES, OTHER_SOURCE_SUFFIXES
from ctcc.toolchains.response_files import split_words

OWN_NAMES = ("ctcc", "ctcc++")
# Set for a program that may call ctcc again. It lists the programs already on the way.
NESTING_VARIABLE = "CTCC_INSIDE"
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc", "buildcache")
INPUT_SUFFIXES = (*LANGUAGES, *HEADER_SUFFIXES, *OTHER_SOURCE_SUFFIXES, ".o", ".a", ".so", ".lo", ".obj")
_DRIVER_NAMES = {"gcc", "g++", "cc", "c++", "clang", "clang++", "gfortran"}


class CompilerNotFound(CtccError):
    pass


class Command:
    """`prefix + arguments` is the user's command, and `program` the file that `prefix[0]` names.

    `compiler` is the path of the compiler itself, behind any launcher. `named` says the user chose it.
    """

    __slots__ = ("arguments", "compiler", "named", "prefix", "program", "stands_in", "unsteered")

    def __init__(
        self, prefix: list[str], program: str, compiler: str, arguments: list[str], named: bool
    ) -> None:
        self.prefix, self.program, self.compiler = prefix, program, compiler
        self.arguments, self.named = arguments, named
        self.stands_in = False  # a lock has put its compiler in place of the default one
        self.unsteered: dict[str, str] | None = None  # the environment before a lock changed a wrapper's

    def stand_down(self) -> None:
        """Go back to the compiler that would serve without a lock."""
        self.stands_in = False
        if self.unsteered is not None:
            os.environ.clear()
            os.environ.update(self.unsteered)

    @property
    def compiles_cuda(self) -> bool:
        return compiles_cuda(self.compiler)

    def mark_nesting(self) -> None:
        """Keep ctcc from being entered twice. A compiler proper is left its environment as it was."""
        if not _is_compiler_proper(self.program) or self.program != self.compiler:
            os.environ[NESTING_VARIABLE] = os.pathsep.join([*_programs_on_the_way(), self.program])


def resolve(called_as: str, arguments: list[str]) -> Command:
    if called_as not in OWN_NAMES:
        return _locate([called_as, *arguments], named=True)
    if arguments and names_a_program(arguments[0]):
        if os.path.basename(arguments[0]) in OWN_NAMES:
            return resolve(os.path.basename(arguments[0]), arguments[1:])
        return _locate(arguments, named=True)
    variable, default = ("CTCC_CXX", "c++") if called_as == "ctcc++" else ("CTCC_CC", "cc")
    setting = os.environ.get(variable, "")
    chosen = [setting] if cache.consult(setting) and os.path.isfile(setting) else split_words(setting)
    while chosen and os.path.basename(chosen[0]) in OWN_NAMES:
        del chosen[0]
    if chosen and _programs_on_the_way() and not find_program(chosen[0]):
        chosen = []
    if _has_cuda_source(arguments) and not any("nvcc" in word for word in chosen):
        return _locate(["nvcc", *arguments], named=False)
    return _locate([*(chosen or [default]), *arguments], named=bool(chosen))


def find_program(name: str) -> str | None:
    """As the shell would, but past ctcc itself. Links are kept: `clang++` is not `clang`."""
    return next((path for path in _candidates(name) if not _leads_back(path)), None)


def _locate(words: list[str], named: bool) -> Command:
    launchers = 0
    while os.path.basename(words[launchers]) in _LAUNCHERS and any(
        map(names_a_program, words[launchers + 1 :][:1])
    ):
        launchers += 1
    prefix, paths = words[: launchers + 1], []
    for index, name in enumerate(prefix):
        path = find_program(name) or (
            find_program(os.path.basename(name)) if any(_candidates(name)) else None
        )
        if path is None:
            raise CompilerNotFound(
                f"cannot find the compiler '{name}'. Install it, put it on PATH, or name another in "
                "CTCC_CC or CTCC_CXX. `ctcc help` lists ctcc's own commands."
            )
        # gcc finds its own parts, and itself, by searching PATH for its name.
        if path != next(iter(_candidates(name)), None):
            prefix[index] = path
        paths.append(path)
    return Command(prefix, paths[0], paths[-1], words[launchers + 1 :], named)


def _candidates(name: str) -> list[str]:
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    paths = [name] if "/" in name else [f"{folder or '.'}/{name}" for folder in folders]
    return [
        path for path in paths if cache.consult(path) and os.access(path, os.X_OK) and os.path.isfile(path)
    ]


def _leads_back(path: str) -> bool:
    return path in _programs_on_the_way() or os.path.basename(os.path.realpath(path)) in OWN_NAMES


def _programs_on_the_way() -> list[str]:
    return [path for path in os.environ.get(NESTING_VARIABLE, "").split(os.pathsep) if path]


def names_a_program(word: str) -> bool:
    """Whether a first argument is the launcher form's compiler, as opposed to an option or an input."""
    if not word or word.startswith(("-", "@")) or word.endswith(INPUT_SUFFIXES) or ".so." in word:
        return False
    # With no suffix and no such file, it is a compiler that is missing, or a misspelt verb.
    return bool(_candidates(word)) or not (cache.consult(word) or "." in os.path.basename(word))


def _has_cuda_source(arguments: list[str]) -> bool:
    if not any(word.endswith(".cu") or word == "cu" or word.startswith("@") for word in arguments):
        return False
    from ctcc.toolchains.nvcc_parser import parse_nvcc

    return any(source.language == "cuda" for source in parse_nvcc(arguments).sources)


def _is_compiler_proper(path: str) -> bool:
    if _DRIVER_NAMES.isdisjoint(os.path.basename(os.path.realpath(path)).split("-")):
        return False
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(4) == b"\x7fELF"
    except OSError:
        return False

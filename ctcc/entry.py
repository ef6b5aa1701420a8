"""Sends a call to the compile path or to one of ctcc's own verbs."""

from __future__ import annotations

import os

from ctcc.driver.command import OWN_NAMES
from ctcc.driver.compile import compile_and_exit
from ctcc.driver.process import restore_caller
from ctcc.toolchains.gnu_options import TAKES_OPERAND

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

VERBS = (
    "help",
    "version",
    "status",
    "report",
    "features",
    "hardware",
    "data",
    "kernels",
    "cmake-toolchain",
    "tune",
    "shims",
    "background",
    "omp",
    "mpi",
    "gemm",
    "metrics",
)
_OF_EXPLAIN = ("--explain", "--json")
_SWITCHES = (*_OF_EXPLAIN, "--higher-is-better")
_WITH_OPERAND = (
    *("--explore", "--time", "--run", "--output", "--check", "--ignore", "--metric"),
    *("--ignore-file", "--abs-tolerance", "--exit-status", "--clock", "--memory-growth"),
    *("--tolerance", "--objective", "--timeout", "--report", "--emit-patch", "--cluster", "--send"),
)


def main(called_as: str, arguments: list[str]) -> NoReturn:
    restore_caller()
    name = os.path.basename(called_as)
    # Under a compiler's name, every word is the compiler's.
    if name in OWN_NAMES and (words := as_verb(arguments)):
        # These verbs end in a command of the user's, whose options may be spelt like ours.
        is_launch = words[0] in ("omp", "mpi")
        if is_launch and words[1:2] == ["run"]:
            from ctcc.cli.launching import launch_if_plain

            launch_if_plain(words[0], words[2:])
        from ctcc.cli.main import run_verb

        for_compiler = words[words.index("--") :] if "--" in words and not is_launch else []
        run_verb(name, words, misplaced_option(for_compiler))
    compile_and_exit(name, arguments)


def as_verb(arguments: list[str]) -> list[str] | None:
    """The call as a verb and its arguments; None if it is a compile."""
    if not arguments or arguments[0] in VERBS:
        return arguments or ["help"]
    if arguments[0] in ("explore", "explain"):
        return [*arguments] if "--help" in arguments else as_verb([f"--{arguments[0]}", *arguments[1:]])
    options, rest = _split_leading_options(arguments)
    if all(name in _OF_EXPLAIN for name, _ in options):
        options, rest = _with_later_explain(options, rest)
    if ("--explain", None) in options:
        verb = "explain"
    elif all(_is_a_compilers(*option) for option in options):
        return None
    else:
        verb = "explore"
    # With --time for a budget, --explore needs no number.
    kept = [option for option in options if option not in (("--explain", None), ("--explore", None))]
    return [verb, *(name if value is None else f"{name}={value}" for name, value in kept), "--", *rest]


def misplaced_option(words: list[str]) -> str | None:
    """One of ctcc's own options among those for the compiler."""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word in (*_SWITCHES, *_WITH_OPERAND) and not _is_a_compilers(word, following):
            return word
    return None


def _split_leading_options(arguments: list[str]) -> tuple[list[tuple[str, str | None]], list[str]]:
    options: list[tuple[str, str | None]] = []
    position = 0
    while position < len(arguments):
        name, equals, value = arguments[position].partition("=")
        if name not in _SWITCHES and name not in _WITH_OPERAND:
            break
        position += 1
        following = "".join(arguments[position : position + 1])
        if equals:
            options.append((name, value))
        elif name in _SWITCHES or (name == "--explore" and (not following or following.startswith("--"))):
            options.append((name, None))
        else:
            options.append((name, following))
            position += 1
    return options, arguments[position:]


def _with_later_explain(
    options: list[tuple[str, str | None]], words: list[str]
) -> tuple[list[tuple[str, str | None]], list[str]]:
    """`make CC="ctcc gcc" CFLAGS=--explain` can put it nowhere but among the compiler's options."""
    ours = {
        index: word
        for index, word in enumerate(words)
        if word in _OF_EXPLAIN and not (index and words[index - 1] in TAKES_OPERAND)
    }
    found = [*options, *((word, None) for word in ours.values())]
    if ("--explain", None) not in found:
        return options, words
    return found, [word for index, word in enumerate(words) if index not in ours]


def _is_a_compilers(name: str, value: str | None) -> bool:
    """gcc has an --output, and nvcc an --run and a --time that names a file."""
    if name == "--time":
        return not (value or "")[:1].isdigit()
    return name == "--output" or (name == "--run" and "{}" not in (value or ""))

"""What gfortran's driver gives its compiler proper."""

import os

from ctcc import cache
from ctcc.toolchains.compiler import Compiler, run_probe, steering
from ctcc.toolchains.gnu_options import ROLES
from ctcc.toolchains.gnu_parser import note_option
from ctcc.toolchains.invocation import Invocation, Role, Source
from ctcc.toolchains.reasons import Reason

_PRE_INCLUDE, _INTRINSICS = "-fpre-include=", "-fintrinsic-modules-path"


def admit(program: str, invocation: Invocation) -> None:
    """Lift the obstacle from a command whose sources are all Fortran, and note its hidden options."""
    lifted = [Reason.OTHER_LANGUAGE] * len(invocation.sources)
    # CMake's Ninja generator preprocesses in a step of its own.
    lifted += [Reason.OTHER_GRAMMAR] * invocation.words(Role.CODE).count("-fpreprocessed")
    if sorted(invocation.obstacles) != sorted(lifted) or not (words := _front_end(program, invocation)):
        return
    invocation.obstacles = []
    given = invocation.words(Role.CODE)
    for word in words:
        if word.startswith("-O"):
            note_option(invocation, word)
        elif word.startswith("-f") and word not in given and not word.startswith((_PRE_INCLUDE, _INTRINSICS)):
            invocation.hidden.append((ROLES.get(word) or Role.OTHER, [word]))
            note_option(invocation, word)


def scalar_maths_flags(compiler: Compiler, invocation: Invocation) -> list[str]:
    """These keep out glibc's vector `exp`, `sin` and so on, which gfortran uses even without fast maths."""
    words = _front_end(compiler.command[0], invocation)
    if not any(word.startswith(_PRE_INCLUDE) for word in words):
        return []
    folders = [words[index + 1] for index, word in enumerate(words) if word == _INTRINSICS]
    return ["-nostdinc", *(f"{_INTRINSICS}={folder}" for folder in folders)]


def is_preprocessed(invocation: Invocation, source: Source) -> bool:
    said = [word for word in invocation.words(Role.OTHER) if word in ("-cpp", "-nocpp")]
    if "-fpreprocessed" in invocation.words(Role.CODE):
        return False
    if said or source.forced_language:
        return said[-1] == "-cpp" if said else "cpp" in (source.forced_language or "")
    suffix = os.path.splitext(source.path)[1]
    return suffix == ".fpp" or suffix.startswith(".F")


def _front_end(program: str, invocation: Invocation) -> list[str]:
    """Empty if the program is not gfortran, or will not say."""
    options = [
        word
        for role, words in invocation.options
        if role in (Role.LEVEL, Role.MACHINE, Role.CODE) or words == ["-nostdinc"]
        for word in words
    ]
    key = ("fortran front end", program, options, steering())
    known: list[str] | None = cache.recall(key)
    if known is None:
        import shlex

        from ctcc.toolchains.wrapper_files import files_behind

        watched = cache.stamps(files_behind(program))
        done = run_probe([program, *options, "-###", "-c", "-x", "f95", os.devnull], {})
        if done is None or done.returncode:
            return []
        lines = [line for line in os.fsdecode(done.stderr).splitlines() if "/f951" in line]
        cache.remember(key, known := shlex.split(lines[-1])[1:] if lines else [], watched)
    return known

"""Makes options that the command line does not show count as if it did. Keep it lean: rebuilds ask too."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.toolchains.compiler import environment_digest, identify, steering
from ctcc.toolchains.gnu_parser import note_option
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ctcc.toolchains.invocation import Invocation

    class FrontEnd(TypedDict):
        """What the compiler proper is given. Options are in the driver's spelling, a word each."""

        digest: str
        level: str | None
        options: list[str]
        # Those that the command does not account for: a role, the words, and the option that they mean.
        hidden: list[tuple[str, list[str], str]]


# These differ from source to source, and select nothing but text and messages.
_OF_THE_SOURCE = ("-I", "-iquote", "-isystem", "-idirafter", "-include", "--include", "-imacros", "--imacros")
_OF_MACROS = ("-D", "-U", "-Wp,-D", "-Wp,-U")


def reveal(program: str, invocation: Invocation) -> None:
    for language in sorted({source.language for source in invocation.sources}):
        answer = front_end(program, invocation, language)
        if answer is None:
            # A command that the compiler refuses outright is left to fail, with its own message.
            compiler = identify([program, *invocation.words(Role.MACHINE)])
            if compiler and compiler.macros_under(shared_words(invocation), language):
                invocation.obstacles.append(Reason.UNKNOWN_COMPILER)
            return
        invocation.front_end += answer["digest"]
        known = list(invocation.hidden)
        for role, words, meaning in answer["hidden"]:
            if (role, words) not in known:
                invocation.hidden.append((role, words))
                note_option(invocation, meaning)
        if answer["level"] or invocation.level:
            note_option(invocation, answer["level"] or "-O0")


def front_end(program: str, invocation: Invocation, language: str) -> FrontEnd | None:
    """Asked once for each set of options. None if the compiler will not say."""
    options = _shared_options(invocation, with_macros=False)
    host = os.uname().nodename  # `native` may be hidden too
    key = ("front end", program, options, language, os.getcwd(), steering(), host)
    known: tuple[FrontEnd, str | None] | None = cache.recall(key)
    if known is not None and (known[1] is None or known[1] == environment_digest()):
        cache.evidence.has_any_variable |= known[1] is not None
        return known[0]
    from ctcc.toolchains.front_end import read_front_end

    machine = [word for role, words in invocation.options if role == Role.MACHINE for word in words]
    compiler = identify([program, *machine])
    found = compiler and read_front_end(compiler, options, language)
    if not found:
        cache.evidence.is_complete = False
        return None
    answer, is_wrapped, stamps = found
    # A wrapper may read any variable.
    cache.evidence.has_any_variable |= is_wrapped
    cache.remember(key, (answer, environment_digest() if is_wrapped else None), stamps)
    return answer


def shared_words(invocation: Invocation) -> list[str]:
    """The options that decide which macros are defined before any header is read."""
    return [word for option in _shared_options(invocation, with_macros=True) for word in option]


def _shared_options(invocation: Invocation, with_macros: bool) -> list[list[str]]:
    return [
        words
        for role, words in invocation.options
        if role in (Role.LEVEL, Role.MACHINE, Role.CODE, Role.OTHER) and _is_shared(words[0], with_macros)
    ]


def _is_shared(option: str, with_macros: bool) -> bool:
    if option.startswith(_OF_MACROS):
        # One -Wp, can carry further options.
        return with_macros or (option.startswith("-Wp,") and option.count(",") > 1)
    is_warning = option.startswith("-W") and not option.startswith("-Wp,")
    return not (is_warning or option.startswith((*_OF_THE_SOURCE, "-frandom-seed=")))

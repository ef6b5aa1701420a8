"""What a command really asks of the compiler, wherever its options come from."""

from __future__ import annotations

from ctcc.toolchains.compiler import Compiler
from ctcc.toolchains.gnu_options import CAUTIONS, ROLES
from ctcc.toolchains.gnu_parser import level_of
from ctcc.toolchains.hidden_options import front_end, shared_words
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.ordinary_options import is_listed, is_ordinary
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.toolchains.hidden_options import FrontEnd
    from ctcc.toolchains.invocation import Invocation

_LOOSE_MACROS = (
    *("__FAST_MATH__", "__FINITE_MATH_ONLY__", "__ASSOCIATIVE_MATH__"),
    *("__RECIPROCAL_MATH__", "__NO_SIGNED_ZEROS__"),
)
# Each standard with its version macro. A draft's value lies between two, and counts as the later.
_STANDARDS = {
    "c": (("89", 199409), ("99", 199901), ("11", 201112), ("17", 201710), ("23", 202311)),
    "c++": (
        *(("++98", 199711), ("++11", 201103), ("++14", 201402), ("++17", 201703)),
        *(("++20", 202002), ("++23", 202302), ("++26", 202400)),
    ),
}
_FIRST_GCC_THAT_CONTRACTS_BY_EXPRESSION = 14


class InForce:
    """`contraction` is the mode. Whether anything is fused also depends on `fuses` and, in gcc, the level."""

    def __init__(
        self, compiler: Compiler, language: str, answer: FrontEnd, macros: dict[str, str], unknown: str | None
    ) -> None:
        options = answer["options"]
        is_iso = _is_iso(options, language)
        self.macros = macros
        self.level: str | None = level_of(answer["level"]) if answer["level"] else None
        self.loose_math: bool = any(macros.get(name, "0") != "0" for name in _LOOSE_MACROS) or any(
            CAUTIONS.get(option) == Reason.LOOSE_MATH for option in [*options, answer["level"] or ""]
        )
        self.fuses: bool = Compiler(compiler.command, compiler.family, compiler.version, macros).can_fuse
        self.contraction: str = _contraction(compiler, options, is_iso and language == "c", self.level)
        self.math_errno: bool = (
            "__NO_MATH_ERRNO__" not in macros if compiler.family == "gcc" else "-fmath-errno" in options
        )
        self.standard: str = _standard(macros, language, is_iso)
        self.unknown_option: str | None = unknown


def in_force(compiler: Compiler, invocation: Invocation, language: str) -> InForce | None:
    """None if the compiler will not say. Forced includes are left out of the macros; -D and -U are not."""
    if compiler.family == "nvcc" or language not in _STANDARDS:
        return None
    answer = front_end(compiler.command[0], invocation, language)
    macros = answer and compiler.macros_under(shared_words(invocation), language, answer["digest"])
    if not (answer and macros):
        return None
    judged = _code_options(compiler, invocation, answer)
    unknown = next((option for option in judged if not is_ordinary(option, compiler)), None)
    return InForce(compiler, language, answer, macros, unknown)


def _code_options(compiler: Compiler, invocation: Invocation, answer: FrontEnd) -> list[str]:
    """gcc's front end has the driver's own words, less those that others cancel. clang's has its own."""
    if compiler.family == "gcc":
        return list(filter(_affects_code, answer["options"]))
    words, names_a_header = [], False
    for _, option in invocation.options:
        if option[0] == "-Xclang" and (names_a_header or option[1] in ("-include", "-include-pch")):
            names_a_header = not names_a_header
        elif option[0] == "-Xclang":
            # The front end has options that change code under any name.
            words += [] if ROLES.get(option[1]) == Role.OTHER else option[1:]
        elif _affects_code(word := "=".join(option) if option[0] in ("-mllvm", "--param") else option[0]):
            words.append(word)
    return words + [meaning for _, _, meaning in answer["hidden"] if _affects_code(meaning)]


def _affects_code(option: str) -> bool:
    is_code = ROLES.get(option) in (Role.MACHINE, Role.CODE) and option.startswith(("-f", "-m", "--param"))
    return is_code or is_listed(option)


def _is_iso(options: list[str], language: str) -> bool:
    """gcc only warns of a standard for the other language."""
    chosen = [
        option
        for option in options
        if option == "-ansi" or (option.startswith("-std=") and ("++" in option) == (language == "c++"))
    ]
    return bool(chosen) and not chosen[-1].startswith("-std=gnu")


def _contraction(compiler: Compiler, options: list[str], is_iso_c: bool, level: str | None) -> str:
    modes = [option.partition("=")[2] for option in options if option.startswith("-ffp-contract=")]
    mode = modes[-1].partition("-")[0] if modes else None
    if compiler.family == "clang":
        return mode or "off"
    if mode == "on" and int(compiler.version.partition(".")[0]) < _FIRST_GCC_THAT_CONTRACTS_BY_EXPRESSION:
        return "off"
    is_unsafe = level == "fast" or not {"-ffast-math", "-funsafe-math-optimizations"}.isdisjoint(options)
    return mode or ("off" if is_iso_c and not is_unsafe else "fast")


def _standard(macros: dict[str, str], language: str, is_iso: bool) -> str:
    version = macros.get("__STDC_VERSION__" if language == "c" else "__cplusplus", "0").rstrip("L")
    standards = _STANDARDS[language]
    name = next((name for name, last in standards if int(version) <= last), standards[-1][0])
    return ("c" if is_iso else "gnu") + name

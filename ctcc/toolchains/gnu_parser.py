"""Parses a gcc or clang command line."""

from ctcc.toolchains import gnu_options as tables
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Invocation, Role
from ctcc.toolchains.reasons import Reason
from ctcc.toolchains.response_files import UnreadableOptions, expand

_LANGUAGES = {
    "c": "c",
    "c++": "c++",
    **dict.fromkeys(("f77", "f77-cpp-input", "f95", "f95-cpp-input"), "fortran"),
}
_DEPENDENCY_OPTIONS_WITH_OPERAND = ("-MD", "-MMD", "-MF", "-MT", "-MQ")
_RESTRAINTS = (tables.OBSTACLES, tables.CAUTIONS, tables.USER_KNOBS)
# What a later option takes back.
_CANCELS = {"-fno-lto": Reason.LINK_TIME, "-g0": Trait.DEBUG_INFO}


def parse_gnu(arguments: list[str]) -> Invocation:
    parser = _Parser(Invocation(arguments))
    try:
        parser.read(expand(arguments))
    except UnreadableOptions:
        parser.invocation.obstacles.append(Reason.UNREADABLE_ARGUMENTS)
    return parser.invocation


def level_of(option: str) -> str:
    return (option[2:] or "1").lstrip("0") or "0"


def note_option(invocation: Invocation, option: str) -> None:
    """Record what one option says about the user's wishes."""
    if option.startswith("-O") and not option.startswith("-Obj"):
        invocation.level = level_of(option)
    if obstacle := tables.OBSTACLES.get(option):
        invocation.obstacles.append(obstacle)
    if caution := tables.CAUTIONS.get(option):
        invocation.cautions.append(caution)
    if trait := tables.TRAITS.get(option):
        invocation.traits.add(trait)
    if cancelled := _CANCELS.get(option):
        invocation.cautions = [caution for caution in invocation.cautions if caution != cancelled]
        invocation.traits.discard(cancelled)
    positive = option[:2] + option[5:] if option.startswith(("-fno-", "-mno-")) else option
    if knobs := tables.USER_KNOBS.get(positive):
        invocation.user_knobs.update(knobs.split())


class _Parser:
    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self._language: str | None = None
        self._only_files_follow = False
        self._insertion_pending = False

    def read(self, words: list[tuple[str, int]]) -> None:
        position = 0
        while position < len(words):
            word, origin = words[position]
            # Added words can go only between two of the user's own arguments, never inside a file.
            if position and origin != words[position - 1][1]:
                self._settle_insertion(origin)
            length = 2 if word in tables.TAKES_OPERAND and not self._only_files_follow else 1
            option = [word for word, _ in words[position : position + length]]
            if len(option) < length:
                raise UnreadableOptions(word)
            if self._only_files_follow or word == "-" or not word.startswith("-"):
                self.invocation.add_input(word, self._language, _LANGUAGES)
            else:
                self._read_option(option)
            position += length
        self._settle_insertion(len(self.invocation.arguments))

    def _settle_insertion(self, index: int) -> None:
        if self._insertion_pending:
            if self._only_files_follow:
                raise UnreadableOptions("--")
            self.invocation.insert_at = index
            self._insertion_pending = False

    def _read_option(self, option: list[str]) -> None:
        invocation = self.invocation
        name, operand = _canonical(option)
        if name.startswith("-Wp,") and ",-M" in name:
            invocation.options += _split_dependency_options(name)
            return
        role = tables.ROLES.get(name) or Role.OTHER
        if name == "-Xpreprocessor" and self._continues_dependency_option(operand):
            role = Role.SIDE_OUTPUT
        invocation.options.append((role, option))
        self._note(name, operand)
        if role == Role.OUTPUT:
            invocation.output = operand or name[2:]
        elif role == Role.LANGUAGE:
            language = operand or name[2:]
            self._language = None if language == "none" else language
        elif role == Role.LEVEL:
            self._insertion_pending = True
        elif name in ("-c", "-S"):
            invocation.links = False
        elif name == "--":
            self._only_files_follow = True
        elif name.startswith("-include"):
            invocation.forced_includes.append(operand or name.removeprefix("-include"))

    def _note(self, name: str, operand: str) -> None:
        invocation = self.invocation
        knobs_before = len(invocation.user_knobs)
        if name in ("--param", "-mllvm"):
            note_option(invocation, f"{name}={operand}")
        elif name == "-Xclang":
            note_option(invocation, operand)
        else:
            note_option(invocation, name)
        # In an options file, after its -O: a later -O of ours would undo clang's -fno-vectorize.
        if self._insertion_pending and "vectorize" in name and len(invocation.user_knobs) > knobs_before:
            invocation.user_knobs.add("level")

    def _continues_dependency_option(self, operand: str) -> bool:
        previous = self.invocation.options[-1][1] if self.invocation.options else []
        awaits_file = previous[:1] == ["-Xpreprocessor"] and previous[1] in _DEPENDENCY_OPTIONS_WITH_OPERAND
        return awaits_file or operand.startswith("-M")


def _split_dependency_options(word: str) -> list[tuple[str, list[str]]]:
    """One `-Wp,` can both name a dependency file and define a macro."""
    parts = iter(word.split(",")[1:])
    options = []
    for part in parts:
        operand = f",{next(parts, '')}" if part in _DEPENDENCY_OPTIONS_WITH_OPERAND else ""
        options.append((Role.SIDE_OUTPUT if part.startswith("-M") else Role.OTHER, [f"-Wp,{part}{operand}"]))
    return options


def _canonical(option: list[str]) -> tuple[str, str]:
    """The short spelling of an option, and its separate operand."""
    name, _, value = option[0].partition("=")
    if name in tables.ALIASES:
        return tables.ALIASES[name] + value, "".join(option[1:])
    if name == "--machine" or name.startswith("--machine-"):
        return "-m" + "=".join(option)[len("--machine-") :], ""
    # gcc reads a long option that it does not know as an -f option.
    if name.startswith("--") and any(table.get(f"-f{option[0][2:]}") for table in _RESTRAINTS):
        return f"-f{option[0][2:]}", ""
    return option[0], "".join(option[1:])

"""A compiler's command line, understood."""

import os

from ctcc.toolchains.reasons import Reason

LANGUAGES = {
    ".c": "c",
    ".cu": "cuda",
    **dict.fromkeys((".cc", ".cp", ".cxx", ".cpp", ".CPP", ".c++", ".C"), "c++"),
    **dict.fromkeys((".f", ".for", ".ftn", ".fpp", ".f90", ".f95", ".f03", ".f08"), "fortran"),
    **dict.fromkeys((".F", ".FOR", ".FTN", ".FPP", ".F90", ".F95", ".F03", ".F08"), "fortran"),
}
HEADER_SUFFIXES = (
    *(".h", ".hh", ".H", ".hp", ".hxx", ".hpp", ".HPP", ".h++", ".tcc"),
    *(".cppm", ".ccm", ".cxxm", ".c++m", ".ixx", ".pcm"),
)
OTHER_SOURCE_SUFFIXES = (
    *(".i", ".ii", ".s", ".S", ".sx", ".m", ".mi", ".mm", ".M", ".mii", ".ll", ".bc", ".cl", ".hip"),
    *(".go", ".d", ".ads", ".adb", ".ptx"),
)


class Role:
    """What an option is for, which decides the derived commands that keep it."""

    SOURCE = "source"
    LINK = "link"
    OUTPUT = "output"
    SIDE_OUTPUT = "side-output"
    STAGE = "stage"
    LANGUAGE = "language"
    LEVEL = "level"
    MACHINE = "machine"
    CODE = "code"
    OTHER = "other"


class Source:
    __slots__ = ("forced_language", "language", "path")

    def __init__(self, path: str, language: str, forced_language: str | None = None) -> None:
        self.path = path
        self.language = language
        self.forced_language = forced_language  # as -x spelled it


class Invocation:
    """The user's `arguments`, and what a parser found in them."""

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        # Each option with its operands and its role, options files expanded.
        self.options: list[tuple[str, list[str]]] = []
        # Those that a wrapper, a file or a variable adds. They count as the user's own.
        self.hidden: list[tuple[str, list[str]]] = []
        # Changes with anything that those add, macros and include folders too.
        self.front_end = ""
        self.sources: list[Source] = []
        self.reads_precompiled = False  # set once that is known to be no obstacle
        self.forced_includes: list[str] = []
        self.output: str | None = None
        self.links = True
        self.level: str | None = None
        self.user_knobs: set[str] = set()
        self.traits: set[str] = set()
        # Reasons to add nothing, and reasons to add only what a measurement has checked.
        self.obstacles: list[str] = []
        self.cautions: list[str] = []
        # Just after the last -O: there ours overrides it, and the user's other flags weigh as before.
        self.insert_at = 0

    @property
    def is_fortran(self) -> bool:
        return {source.language for source in self.sources} == {"fortran"}

    def with_added(self, added: list[str]) -> list[str]:
        return [*self.arguments[: self.insert_at], *added, *self.arguments[self.insert_at :]]

    def words(self, *roles: str) -> list[str]:
        """With the hidden ones, of which only those for the machine may go on a command line."""
        return [word for role, words in (*self.options, *self.hidden) if role in roles for word in words]

    def side_options(self) -> list[str]:
        """Those that write a file or a report on the side, without their operands."""
        return [words[0] for role, words in self.options if role == Role.SIDE_OUTPUT]

    def preprocessing(self, source: Source, added: list[str], stage: str = "-E") -> list[str]:
        """The command that prints one source preprocessed, and writes no file. A later stage needs an -o."""
        roles = (Role.LEVEL, Role.MACHINE, Role.CODE, Role.OTHER)
        options = [word for role, words in self.options if role in roles for word in words]
        language = ["-x", source.forced_language] if source.forced_language else []
        path = os.path.join(".", source.path) if source.path.startswith("-") else source.path
        return [*options, *added, "-w", stage, *language, path]

    def rewritten(self, added: list[str], output: str | None) -> list[str]:
        """The command with another output, and none on the side."""
        words = ["-o", output] if output else []
        position = len(words)
        for role, option in self.options:
            if role not in (Role.OUTPUT, Role.SIDE_OUTPUT):
                words += option
            if role == Role.LEVEL:
                position = len(words)
        return [*words[:position], *added, *words[position:]]

    def aside(self, words: list[str], folder: str) -> list[str]:
        """A command derived from this one, with any Fortran modules written into `folder`."""
        if not any(source.language == "fortran" for source in self.sources):
            return words
        return [f"-J{folder}", *("-I" + word[2:] if word.startswith("-J") else word for word in words)]

    def outputs(self) -> list[str]:
        if self.output or self.links:
            return [self.output or "a.out"]
        suffix = ".s" if "-S" in self.words(Role.STAGE) else ".o"
        return [os.path.splitext(os.path.basename(source.path))[0] + suffix for source in self.sources]

    def add_input(self, path: str, forced_language: str | None, languages: dict[str, str]) -> None:
        """`languages` maps what -x may name to the languages that ctcc tunes."""
        suffix = path[path.rfind(".") :]
        language = languages.get(forced_language, "") if forced_language else LANGUAGES.get(suffix, "")
        if path == "-":
            self.obstacles.append(Reason.STREAM)
        elif language in languages.values():
            self.sources.append(Source(path, language, forced_language))
            self.options.append((Role.SOURCE, [path]))
            # Only a lock lifts this.
            self.obstacles += [Reason.OTHER_LANGUAGE] * (language == "fortran")
            return
        elif "header" in forced_language if forced_language else suffix in HEADER_SUFFIXES:
            self.obstacles.append(Reason.PRECOMPILED)
        elif language or forced_language or suffix in OTHER_SOURCE_SUFFIXES:
            self.obstacles.append(Reason.OTHER_LANGUAGE)
        self.options.append((Role.LINK, [path]))

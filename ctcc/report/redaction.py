"""Leaves the values of macros and variables, which can be secrets, out of pages that people pass on."""

import copy
import os
import re
import shlex
from collections.abc import Iterator, Sequence

from ctcc.searching.summary import Summary

LEFT_OUT = "..."
# Shorter values, such as 1, occur everywhere. They are left out only where they follow their names.
_SHORTEST_SOUGHT = 4

_MACRO = r"(?:-D\s*|--define-macro[=\s]\s*)[^=\s(]+(?:\([^)]*\))?="
_VARIABLE = r"[A-Za-z_]\w*(?:\([^)]*\))?[+:?!]*="
# In a word, all after this is a value. It may stand in a list, as in -Wp,-DX=1 and --export=ALL,X=1.
_DEFINITION = re.compile(rf"""(?<![^\s,=;&|(`'"{{])(?:{_MACRO}|{_VARIABLE}|-g?env\s+\w+\s)""")
_TAKES_A_MACRO = ("-D", "--define-macro")
_TAKES_NAME_AND_VALUE = ("-env", "-genv")  # MPICH's
_TAKES_A_SETTING = ("--param", "-gencode", "--generate-code")
_SHELL_WITH_SCRIPT = re.compile(r"(ba|da|z|k|c|tc)?sh -[a-z]*c")
_CLOSERS = {"'": "'", '"': '"', "`": "`", "(": ")", "{": "}"}
_SEPARATORS = " \t\n;&|<>()`"
_VALUE_IN_A_MESSAGE = r"""(?:\\.|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\S)+"""


def redacted(summary: Summary) -> Summary:
    """The settings that ctcc chose stay, since they are the result."""
    page, redactor = copy.deepcopy(summary), Redactor()
    page["baseline"] = redactor.words(summary["baseline"])
    page["workloads"] = [redactor.command(text) for text in summary["workloads"]]
    if "tuner" in summary:
        own = set(summary["command"]) - set(summary["baseline"])
        words = zip(summary["command"], Redactor().words(summary["command"]), strict=True)
        page["reproduce"] = [shlex.join(word if word in own else shown for word, shown in words)]
    else:
        # A project's first line puts ctcc in the build's way.
        kept = summary["reproduce"][: "project" in summary]
        commands = [redactor.command(text) for text in summary["reproduce"][len(kept) :]]
        page["reproduce"] = [*map(redactor.macros, kept), *commands]
    page["notes"] = [redactor.message(note) for note in summary["notes"]]
    for candidate in page["candidates"]:
        candidate["detail"] = redactor.message(candidate["detail"])
    for loop in page["hot_loops"]:
        loop["remarks"] = [redactor.message(remark) for remark in loop["remarks"]]
    # Generated code has its macros expanded.
    lines = summary["patch"].splitlines(keepends=True)
    page["patch"] = "".join(
        redactor.values(line) if re.match(r"\+(?!\+\+ )", line) else line for line in lines
    )
    return page


class Redactor:
    """Give it the commands first. It remembers what they define, which messages may repeat."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._values: set[str] = set()

    def words(self, words: Sequence[str]) -> list[str]:
        padded = ["", "", *words]
        return [self._word(word, padded[index : index + 2]) for index, word in enumerate(words)]

    def command(self, text: str) -> str:
        """Shell text. Words that define nothing stay as they were typed."""
        spans = list(_word_spans(text))
        words = [_unquoted(text[start:end]) for start, end in spans]
        for (start, end), word, shown in reversed(list(zip(spans, words, self.words(words), strict=True))):
            if shown != word:
                text = text[:start] + shlex.quote(shown) + text[end:]
        return text

    def message(self, text: str) -> str:
        """A build's output also echoes commands that we were not given. ctcc's own advice stays."""
        names = "|".join([r"(?!CTCC_|OMP_)[A-Z_][A-Z\d_]+", *map(re.escape, self._names)])
        return _without_values(rf"{_MACRO}|(?:{names})=(?!ctcc\b)", self.values(text))

    def macros(self, text: str) -> str:
        return _without_values(_MACRO, text)

    def values(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            text = re.sub(rf"(?<!\d){value}(?!\d)" if value.isdigit() else re.escape(value), LEFT_OUT, text)
        return text

    def _word(self, word: str, before: list[str]) -> str:
        if _SHELL_WITH_SCRIPT.fullmatch(f"{os.path.basename(before[0])} {before[1]}"):
            return self.command(word)
        if before[0] in _TAKES_NAME_AND_VALUE and "=" not in before[1]:
            return self._cut(word, 0)
        if before[1] in _TAKES_A_MACRO and "=" in word:
            return self._cut(word, word.index("=") + 1)
        if before[1] in _TAKES_A_SETTING or word.startswith(_TAKES_A_SETTING):
            return word
        found = _DEFINITION.search(word)
        return self._cut(word, found.end()) if found else word

    def _cut(self, word: str, start: int) -> str:
        value = word[start:]
        self._names.update(re.findall(r"(\w+)=$", word[:start]))
        if len(plain := value.strip("\"'\\")) >= _SHORTEST_SOUGHT:
            self._values.add(plain)
        # As in CFLAGS="-O2 -DKEY=1234", whose parts a message can repeat one by one.
        self._values.update(re.findall(rf"""=["'\\]*([^\s,"'\\=]{{{_SHORTEST_SOUGHT},}})""", value))
        return word[:start] + LEFT_OUT if value else word


def _without_values(definition: str, text: str) -> str:
    text = re.sub(rf"""(['"])({definition})(?:\\.|[^\\\n])*?\1""", rf"\1\2{LEFT_OUT}\1", text)
    return re.sub(rf"""(?<![\w-])({definition})(?!\.\.\.['"]){_VALUE_IN_A_MESSAGE}""", rf"\1{LEFT_OUT}", text)


def _word_spans(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while position < len(text):
        end = _word_end(text, position)
        if end > position:
            yield position, end
        position = max(end, position + 1)


def _word_end(text: str, position: int) -> int:
    """A substitution after an = is part of its word, however many words it has itself."""
    closers: list[str] = []
    has_value = False
    while position < len(text):
        letter, closer = text[position], closers[-1] if closers else ""
        follows_dollar = text[position - 1 : position] == "$"
        substitutes = (
            letter == "`" or (letter == "(" and closer != '"') or (letter in "({" and follows_dollar)
        )
        if letter == closer:
            closers.pop()
        elif closer == "'":
            pass
        elif letter == "\\":
            position += 1
        elif (letter in "'\"" and closer != '"') or (has_value and substitutes):
            closers.append(_CLOSERS[letter])
        elif letter in _SEPARATORS and not closers:
            break
        has_value = has_value or letter == "="
        position += 1
    return min(position, len(text))


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word

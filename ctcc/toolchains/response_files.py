"""Reading the options files that gcc and clang take as `@file`, and nvcc as `--options-file`."""

import os

# gcc's own limit, which is also what ends a cycle.
MOST_FILES = 2000
MOST_BYTES = 8 * 2**20
_WHITE_SPACE = " \t\n\r\f\v"


class UnreadableOptions(Exception):
    pass


class OptionsReader:
    """Reads the files of one command, within limits on all of them together."""

    def __init__(self) -> None:
        self._files_left = MOST_FILES
        self._bytes_left = MOST_BYTES

    def read(self, path: str) -> list[str]:
        # Reading a pipe would take its content from the compiler.
        if not self._files_left or not os.path.isfile(path):
            raise UnreadableOptions(path)
        try:
            with open(path, "rb") as file:
                content = file.read(self._bytes_left + 1)
        except OSError as error:
            raise UnreadableOptions(path) from error
        self._files_left -= 1
        self._bytes_left -= len(content)
        # The compilers disagree about byte order marks and UTF-16.
        if self._bytes_left < 0 or b"\0" in content or content.startswith(b"\xef\xbb\xbf"):
            raise UnreadableOptions(path)
        return split_words(os.fsdecode(content))


def expand(arguments: list[str]) -> list[tuple[str, int]]:
    """Every word that the compiler will see, with the index of the argument it came from."""
    reader = OptionsReader()
    words = []
    for index, argument in enumerate(arguments):
        pending = [argument]
        while pending:
            word = pending.pop()
            if word.startswith("@"):
                pending += reversed(reader.read(word[1:]))
            else:
                words.append((word, index))
    return words


def split_words(text: str) -> list[str]:
    """Split as gcc does: unlike in a shell, a backslash escapes inside either kind of quotes."""
    if not any(special in text for special in "\\'\""):
        # As bytes, because text knows more kinds of white space than gcc does.
        return [os.fsdecode(word) for word in os.fsencode(text).split()]
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    characters = iter(text)
    for character in characters:
        if character in _WHITE_SPACE and not quote:
            if word is not None:
                words.append("".join(word))
            word = None
            continue
        word = [] if word is None else word
        if character == "\\":
            word.append(next(characters, ""))
        elif character == quote:
            quote = ""
        elif character in "'\"" and not quote:
            quote = character
        else:
            word.append(character)
    return words if word is None else [*words, "".join(word)]

"""The user's part of a preprocessed translation unit, and where each piece of it came from."""

from __future__ import annotations

import os
import re

# hashlib's own blake2b, without the milliseconds that hashlib spends loading OpenSSL.
from _blake2 import blake2b

from ctcc.program.lexical import loop_keywords, mask, pieces
from ctcc.program.limits import MAX_CODE_BYTES, MAX_SEGMENTS, check_limit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    LoopKey = tuple[str, int, int]  # file, line, ordinal

# Raise it, here and in features/catalogue.toml, when a feature's meaning or the digest changes.
FEATURE_VERSION = 1

_MARKER = re.compile(rb'\n# (\d{1,10}) "(.*)"(.*)')
_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t"}
_DIGITS = b"0123456789"
_WHITESPACE = b" \t\r\n\f\v"


class Segment:
    """The lines between two line markers."""

    __slots__ = ("inclusion", "line", "name", "start", "system", "text_start")

    def __init__(self, start: int, text_start: int, marker: re.Match[bytes] | None, inclusion: int) -> None:
        self.start = start  # in Preprocessed.code
        self.text_start = text_start  # in the full preprocessed text
        self.line = int(marker[1]) if marker else 1
        self.name = marker[2] if marker else b""  # still escaped
        self.system = b" 3" if marker and b"3" in marker[3] else b""
        self.inclusion = inclusion  # tells apart two inclusions of one header


class Preprocessed:
    """`code` is the `text` outside system headers; `masked` is the same without literals and directives."""

    __slots__ = ("code", "digest", "files", "masked", "pragmas", "segments", "text", "user_files")

    def __init__(self, text: bytes, code: bytes, segments: list[Segment], files: dict[bytes, bool]) -> None:
        self.text, self.code = text, code
        self.segments = segments
        self.files = [file_name(name) for name in files]
        self.user_files = [file_name(name) for name, system in files.items() if not system]
        self.pragmas: list[tuple[int, int]] = []
        self.masked, self.digest = self._mask_and_digest()

    def _mask_and_digest(self) -> tuple[bytes, str]:
        digest = blake2b(digest_size=16)
        paths = {b'"%s"' % segment.name for segment in self.segments}
        cuts = []

        def note(start: int, end: int) -> None:
            literal = self.code[start:end]
            if literal in paths:
                # __FILE__ is left out, with the __LINE__ that assert and its kin put after it.
                after = self.code[end : end + 200]
                cuts.append((start, end + len(after) - len(after.lstrip(_WHITESPACE + b",").lstrip(_DIGITS))))
                return
            digest.update(literal.rstrip())
            if literal.startswith(b"#pragma"):
                self.pragmas.append((start, end))
                cuts.append((start, end))

        masked = mask(self.code, note) if len(self.code) <= MAX_CODE_BYTES else self.code
        position = 0
        for start, end in [*cuts, (len(masked), 0)]:
            for piece in pieces(masked[position:start]):
                digest.update(piece.translate(None, _WHITESPACE))
            digest.update(b"#")
            position = end
        return masked, digest.hexdigest()

    def check_size(self) -> None:
        """Raise TooLarge if the text was so big that only its digest and files were worked out."""
        check_limit(len(self.code), MAX_CODE_BYTES, "bytes outside system headers")
        check_limit(len(self.segments), MAX_SEGMENTS, "line markers outside system headers")

    def place(self, offset: int) -> tuple[Segment, int]:
        """The segment and line of an offset in `code`."""
        segment = next(each for each in reversed(self.segments) if each.start <= offset)
        return segment, segment.line + self.code.count(b"\n", segment.start, offset)

    def loop_keywords(self) -> Iterator[tuple[int, Segment, LoopKey]]:
        """Each `for`, `while` and `do`: its offset in `code`, its segment, and its file, line and ordinal."""
        index, position, line, ordinal = -1, 0, 0, 0
        previous = None
        for offset in loop_keywords(self.masked):
            while index + 1 < len(self.segments) and self.segments[index + 1].start <= offset:
                index += 1
                position, line = self.segments[index].start, self.segments[index].line
            segment = self.segments[index]
            line += self.code.count(b"\n", position, offset)
            position = offset
            place = (segment.inclusion, segment.name, line)
            ordinal = ordinal + 1 if place == previous else 0
            previous = place
            yield offset, segment, (file_name(segment.name), line, ordinal)


def read_preprocessed(text: bytes) -> Preprocessed:
    """Read the output of `cc -E`.

    A file is a system header if flag 3 is on the marker that enters it. On any other marker the flag
    says nothing of the file: gcc also puts it around NULL or assert within the user's own lines.
    """
    marker = _MARKER.match(b"\n" + text[: text.find(b"\n")])
    start = marker.end() if marker else 0
    files = {marker[2]: False} if marker else {}
    toolkit = _cuda_folder(text)
    including = [False]  # for each open file, whether it is a system header
    view = memoryview(text)
    code = bytearray()
    segments: list[Segment] = []
    inclusion = 0
    for following in _MARKER.finditer(text):
        if not including[-1] and following.start() >= start:
            if len(segments) <= MAX_SEGMENTS:
                segments.append(Segment(len(code), start, marker, inclusion))
            code += view[start : following.start() + 1]
        marker, start, flags = following, following.end() + 1, following[3]
        if flags.startswith(b" 1"):
            inclusion += 1
            including.append(b"3" in flags or marker[2].startswith(toolkit))
            files.setdefault(marker[2], including[-1])
        elif flags.startswith(b" 2") and len(including) > 1:
            inclusion += 1
            including.pop()
    if not including[-1]:
        segments.append(Segment(len(code), start, marker, inclusion))
        code += view[start:]
    real_files = {name: system for name, system in files.items() if name[:1] + name[-1:] != b"<>"}
    return Preprocessed(text, bytes(code), segments, real_files)


def file_name(escaped: bytes) -> str:
    """The path in a line marker. clang writes bytes outside ASCII in octal."""
    if b"\\" in escaped:
        escaped = re.sub(rb"\\([0-3][0-7][0-7]|.)", _unescape, escaped)
    return os.fsdecode(escaped)


def _unescape(escape: re.Match[bytes]) -> bytes:
    text = escape[1]
    return bytes([int(text, 8)]) if len(text) == 3 else _NAMED_ESCAPES.get(text, text)


def _cuda_folder(text: bytes) -> tuple[bytes, ...]:
    """nvcc includes cuda_runtime.h first, through -I, so its headers lack the system flag."""
    end = text.find(b'/cuda_runtime.h" 1\n', 0, 4096)
    return (text[text.rfind(b'"', 0, end) + 1 : end + 1],) if end >= 0 else ()

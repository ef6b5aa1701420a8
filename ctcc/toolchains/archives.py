"""The members of a static library, as GNU ar and llvm-ar write it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

ARCHIVE, THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_HEADER_BYTES, _SIZE_FIELD = 60, slice(48, 58)
_INDEX, _LARGE_INDEX, _WORD = b"/", b"/SYM64/", 4


def members(archive: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each one's name, start and end. A thin archive holds only its tables, which come first."""
    position = len(ARCHIVE)
    while (size := archive[position : position + _HEADER_BYTES][_SIZE_FIELD].strip()).isdigit():
        start = position + _HEADER_BYTES
        yield archive[position : position + 16].strip(), start, start + int(size)
        position = start + int(size) + int(size) % 2


def with_members(archive: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """A changed member must define the symbols that the index has for it. Other files stay as they are."""
    found = list(members(archive)) if archive.startswith(ARCHIVE) else []
    if not found or found[0][0] == _LARGE_INDEX:
        return archive
    built, moved = bytearray(ARCHIVE), {}
    for _, start, end in found:
        moved[start - _HEADER_BYTES] = len(built)
        header, content = bytearray(archive[start - _HEADER_BYTES : start]), change(archive[start:end])
        header[_SIZE_FIELD] = b"%-10d" % len(content)
        built += header + content + b"\n" * (len(content) % 2)
    name, start, _ = found[0]
    count = int.from_bytes(archive[start : start + _WORD], "big") if name == _INDEX else 0
    for place in range(start + _WORD, start + _WORD * (count + 1), _WORD):
        old = int.from_bytes(archive[place : place + _WORD], "big")
        built[place : place + _WORD] = moved[old].to_bytes(_WORD, "big")
    return bytes(built)

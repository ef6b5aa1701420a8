"""Objects whose intermediate code no linker sees, until ctcc shows it to one.

A sealed object has its LTO sections under other names, and ends in a digest of itself. Archivers keep
that ending. objcopy, strip and `ld -r` drop it, so an edited object stays an ordinary one.
"""

from __future__ import annotations

import os
from _blake2 import blake2b

from ctcc.atomic import write_atomically
from ctcc.toolchains.archives import ARCHIVE, THIN_ARCHIVE, members

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# As gcc's and clang's linker plugins know them, and hidden. The lengths agree, so nothing moves.
_SECTION_NAMES = ((b".gnu.lto_", b".ctcc.ir_"), (b".llvm.lto", b".ctcc.lto"))
_MARK = b"ctcc-lto"
_DIGEST_BYTES = 16
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_SECTION_HEADER_BYTES = 64
_INDEX_IS_IN_SECTION_0 = 0xFFFF


def seal(path: str) -> None:
    if os.path.isfile(path) and (content := _read(path)).startswith(_ELF64_LITTLE_ENDIAN):
        hidden = _renamed(content, _SECTION_NAMES)
        write_atomically(os.path.realpath(path), hidden + _ending(hidden))


def unsealed_copy(path: str, folder: str) -> str | None:
    """A copy, under `folder`, of an object or an archive. None if it has nothing that is still sealed."""
    path = os.path.realpath(path)
    if not os.path.isfile(path):
        return None
    content = _read(path)
    if content.startswith(THIN_ARCHIVE):
        return _mirror_thin_archive(path, content, folder)
    if content.startswith(ARCHIVE):
        opened = bytearray(content)
        for _, start, end in members(content):
            opened[start:end] = _unsealed(content[start:end])
    else:
        opened = bytearray(_unsealed(content))
    return None if opened == content else _write(folder + path, bytes(opened))


def _mirror_thin_archive(path: str, content: bytes, folder: str) -> str | None:
    """Its members are files, named from its own folder."""
    names = next((content[start:end] for name, start, end in members(content) if name == b"//"), b"")
    paths = [os.fsdecode(name) for name in names.split(b"/\n") if name.strip()]
    found = False
    for member in (name for name in paths if not os.path.isabs(name)):
        real = os.path.join(os.path.dirname(path), member)
        if not os.path.isfile(real) or os.path.normpath(real) != os.path.realpath(real):
            return None
        opened = _unsealed(sealed := _read(real))
        found = found or opened != sealed
        _write(folder + os.path.normpath(real), opened)
    return _write(folder + path, content) if found else None


def _unsealed(content: bytes) -> bytes:
    body = content[: -len(_MARK) - _DIGEST_BYTES]
    if not content.endswith(_MARK) or content[len(body) :] != _ending(body):
        return content
    return _renamed(content, (pair[::-1] for pair in _SECTION_NAMES))


def _ending(body: bytes) -> bytes:
    return blake2b(body, digest_size=_DIGEST_BYTES).digest() + _MARK


def _renamed(elf: bytes, pairs: Iterable[tuple[bytes, ...]]) -> bytes:
    """With changes only in the table of section names."""

    def field(offset: int, size: int) -> int:
        return int.from_bytes(elf[offset : offset + size], "little")

    sections, index = field(0x28, 8), field(0x3E, 2)
    index = field(sections + 0x28, 4) if index == _INDEX_IS_IN_SECTION_0 else index
    header = sections + index * _SECTION_HEADER_BYTES
    start = field(header + 0x18, 8)
    names = elf[start : start + field(header + 0x20, 8)]
    for old, new in pairs:
        names = names.replace(old, new)
    return elf[:start] + names + elf[start + len(names) :]


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _write(path: str, content: bytes) -> str:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(path, content)
    return path

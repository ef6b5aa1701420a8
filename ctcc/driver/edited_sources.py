"""Has the compiler read edited sources under the names of the real ones.

clang takes an overlay. gcc reads a mirror of the folders, which prefix maps leave out of every name.
"""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.program.insertions import with_insertions
from ctcc.toolchains.dialects import DIALECTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Edit, Edits
    from ctcc.toolchains.invocation import Invocation

_PREFIX_MAPS = ("-ffile-prefix-map=", "-fdebug-prefix-map=", "-fmacro-prefix-map=")
_INCLUDE_OPTIONS = ("-iquote", "-I")


class SourceChanged(Exception):
    """A file is no longer the one that the edits were made for."""


class EditedSources:
    """Writes them into `folder`."""

    def __init__(self, edits: Edits, family: str, folder: str) -> None:
        self._texts = {path: _edited(path, edit) for path, edit in edits["files"].items()}
        self._prefix = self._overlay = ""
        if not self._texts:
            return
        if DIALECTS[family].reads_overlays:
            self._overlay = self._write_overlay(folder)
        else:
            self._prefix = self._write_mirror(folder, edits["included"])

    def command(self, invocation: Invocation, words: list[str]) -> list[str]:
        """`words` are a command derived from the invocation."""
        if not self._prefix:
            return [*words, *(["-ivfsoverlay", self._overlay] if self._overlay else [])]
        sources = {source.path for source in invocation.sources}
        headers = self._texts.keys() - sources
        mirrored: list[str] = []
        for previous, word in zip(["", *words], words, strict=False):
            option = next((each for each in _INCLUDE_OPTIONS if word.startswith(each)), "")
            folder = word if previous in _INCLUDE_OPTIONS else word[len(option) :] if option else None
            if folder and any(path.startswith(folder) for path in headers):
                # The mirror has every file that was found in this folder.
                word = option + self._prefix + folder
            mirrored.append(self._prefix + word if word in sources and previous != "-o" else word)
        # gcc applies one map to a name: the last that fits.
        maps = [word.replace("=", f"={self._prefix}", 1) for word in words if word.startswith(_PREFIX_MAPS)]
        return [*mirrored, f"-ffile-prefix-map={self._prefix}=", *maps]

    def restore_checksums(self, output: str) -> None:
        """clang's debug information has each file's MD5, which a debugger compares with the real file's."""
        if not (self._overlay and os.path.isfile(output)):
            return
        from hashlib import md5

        with open(output, "r+b") as file:
            content = restored = file.read()
            for texts in self._texts.values():
                real, edited = (md5(text, usedforsecurity=False).digest() for text in texts)
                restored = restored.replace(edited, real).replace(edited.hex().encode(), real.hex().encode())
            if restored != content:
                file.seek(0)
                file.write(restored)

    def _write_overlay(self, folder: str) -> str:
        from _json import encode_basestring as quoted  # `json` imports `re`.

        roots = []
        for number, (path, (_, text)) in enumerate(self._texts.items()):
            _write(copy := f"{folder}/edited{number}", text, path)
            # clang takes the current folder's name from PWD.
            names = {os.path.abspath(path), os.path.normpath(os.path.join(os.environ.get("PWD", "/"), path))}
            names = {name for name in names if os.path.exists(name) and os.path.samefile(name, path)}
            roots += [
                f'{{"type": "file", "name": {quoted(name)}, "external-contents": {quoted(copy)}}}'
                for name in sorted(names)
            ]
        with open(overlay := f"{folder}/overlay.json", "w", errors="surrogateescape") as file:
            file.write(f'{{"version": 0, "use-external-names": false, "roots": [{", ".join(roots)}]}}')
        return overlay

    def _write_mirror(self, folder: str, included: list[str]) -> str:
        paths = [*self._texts, *(path for path in included if os.path.isfile(path))]
        prefix = folder + "/mirror" + "/up" * max(path.split("/").count("..") for path in paths) + "/"
        for path in paths:
            os.makedirs(os.path.dirname(prefix + path), exist_ok=True)
            if os.path.lexists(prefix + path):
                if path not in self._texts and not _stands_for(prefix + path, path, self._texts):
                    raise SourceChanged  # Two files would have one name in the mirror.
            elif path in self._texts:
                _write(prefix + path, self._texts[path][1], path)
            else:
                os.symlink(os.path.realpath(path), prefix + path)
        return prefix


def _stands_for(mirrored: str, path: str, edited: dict[str, tuple[bytes, bytes]]) -> bool:
    return any(os.path.samefile(path, each) for each in (mirrored, *edited))


def _edited(path: str, edit: Edit) -> tuple[bytes, bytes]:
    """The real text and the edited one."""
    with open(path, "rb") as file:
        real = file.read()
    if cache.digest(real) != edit["digest"]:
        raise SourceChanged
    return real, with_insertions(real, edit["insertions"])


def _write(path: str, text: bytes, original: str) -> None:
    with open(path, "wb") as file:
        file.write(text)
    # For __TIMESTAMP__, and for gcc's `#pragma once`.
    status = os.stat(original)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

"""Writing the library, its headers and its pkg-config and CMake files under a prefix."""

import hashlib
import os
from pathlib import Path

import msgspec

from ctcc import __version__
from ctcc.errors import CtccError
from ctcc.saving import save
from ctcc.searching.versioned import read_versioned
from ctcc.tuners.gemm.builder import FOLDER, LIBRARY, Builder, render
from ctcc.tuners.gemm.table import Table

VERSION = 1
_MANIFEST = "share/ctcc_gemm/emitted.json"
_COPIED = {
    "include/ctcc_gemm.h": "ctcc_gemm.h",
    "include/ctcc_summa.h": "ctcc_summa.h",
    "lib/cmake/ctcc_gemm/ctcc_gemm-config.cmake": "ctcc_gemm-config.cmake",
}


class _Manifest(msgspec.Struct):
    version: int
    sha256: list[str] = []  # of the files that ctcc wrote here, and so may replace


def emit(table: Table, builder: Builder, prefix: Path) -> list[Path]:
    """Writes nothing if any file in the way is not ctcc's own, or has been edited."""
    own = _own_digests(prefix / _MANIFEST)
    pkg_config = render("ctcc_gemm.pc.jinja", cpu=table.hardware.microarchitecture, version=__version__)
    files = {prefix / name: (FOLDER / source).read_bytes() for name, source in _COPIED.items()} | {
        prefix / "lib" / LIBRARY: builder.library(table).read_bytes(),
        prefix / "lib/pkgconfig/ctcc_gemm.pc": pkg_config.encode(),
    }
    new = {_digest(content) for content in files.values()}
    for path in files:
        _require_own(path, own | new)
    for path in (*files, prefix / _MANIFEST):
        path.parent.mkdir(parents=True, exist_ok=True)
    # Old and new are both listed meanwhile, so that an interruption leaves no file that looks foreign.
    save(prefix / _MANIFEST, msgspec.json.encode(_Manifest(VERSION, sorted(own | new))))
    for path, content in files.items():
        save(path, content, is_code=path.name == LIBRARY)
    save(prefix / _MANIFEST, msgspec.json.encode(_Manifest(VERSION, sorted(new))))
    return list(files)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _foreign(path: Path) -> CtccError:
    return CtccError(
        f"{path} is not as ctcc wrote it, so nothing was written. Move it, or name another folder."
    )


def _require_own(path: Path, digests: set[str]) -> None:
    if os.path.lexists(path) and not (path.is_file() and _digest(path.read_bytes()) in digests):
        raise _foreign(path)


def _own_digests(path: Path) -> set[str]:
    if not os.path.lexists(path):
        return set()
    if not (path.is_file() and (manifest := read_versioned(path, _Manifest, VERSION))):
        raise _foreign(path)
    return set(manifest.sha256)

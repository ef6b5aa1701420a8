"""Fortran sources, which only a lock changes, and only by flags that leave their results alone."""

import os
import re

from ctcc import cache
from ctcc.driver.hazards import Hazard
from ctcc.driver.process import capture
from ctcc.driver.unit import DoesNotPreprocess, Unit
from ctcc.driver.watched import Watched
from ctcc.toolchains.compiler import Compiler, without_dependency_variables
from ctcc.toolchains.gfortran import is_preprocessed, scalar_maths_flags
from ctcc.toolchains.invocation import Invocation, Role, Source

_MARKER = re.compile(rb'^# \d+ "(.*)".*\n', re.MULTILINE)
_INCLUDE = re.compile(rb"""^[ \t]*(?:!\$ )?[ \t]*include[ \t]*['"]([^'"\n]+)""", re.MULTILINE | re.IGNORECASE)
_MODULE = re.compile(rb"(?:^|;)[ \t]*((?:sub)?module\b(?![ \t]+procedure\b)[^!;\n]*)", re.MULTILINE)
# Those of which glibc has vector versions, and a power that is not a whole number.
_LIBRARY_MATHS = re.compile(rb"(?:sin|cos|tan2?|exp|log|log10|erfc?|hypot)[hd]?\(|\*\*(?!\d+[^\d.ed])")


class FortranUnit(Unit):
    """`digest` covers the source and the files that it includes, but not the modules that it uses."""

    def __init__(self, compiler: Compiler, invocation: Invocation, source: Source, watched: Watched) -> None:
        self.source, self.hazards, self.basis = source, [Hazard.FLOATS], ""
        self.included = [source.path]
        text = self._own_text(compiler, invocation)
        folders = [os.path.dirname(source.path) or ".", *_folders(invocation, "-I", "-J")]
        texts = [text]
        for each in texts:  # grows as files are found
            for name in map(os.fsdecode, _INCLUDE.findall(each)):
                paths = (os.path.join(folder, name) for folder in folders)
                path = next(filter(os.path.isfile, paths), None)
                # A wrapper may or may not show the folder of mpif.h, which differs by machine too.
                if path and path not in self.included and not name.startswith("mpif"):
                    self.included.append(path)
                    texts.append(_read(path))
        watched.add(self.included)
        self.text = b"\n".join(line.rstrip() for each in texts for line in each.splitlines() if line.strip())
        self.digest = cache.digest(self.text)

    def analyse(self) -> None:
        return None

    def _own_text(self, compiler: Compiler, invocation: Invocation) -> bytes:
        if not is_preprocessed(invocation, self.source):
            return _MARKER.sub(b"", _read(self.source.path))
        argv = [compiler.command[0], *invocation.preprocessing(self.source, [])]
        result = capture(argv[0], argv, without_dependency_variables() | {"SOURCE_DATE_EPOCH": "0"})
        if result.failed:
            raise DoesNotPreprocess(os.fsdecode(result.stderr))
        self.included += sorted(filter(os.path.isfile, map(os.fsdecode, set(_MARKER.findall(result.stdout)))))
        # __FILE__ differs from clone to clone.
        return _MARKER.sub(b"", result.stdout).replace(b'"%s"' % os.fsencode(self.source.path), b'""')


def module_files(invocation: Invocation, units: list[FortranUnit]) -> list[str] | None:
    """Those that the command writes. None if that is not plain to see."""
    statements = [found.split() for unit in units for found in _MODULE.findall(unit.text.lower())]
    if not all(len(words) == 2 and words[0] == b"module" and b"&" not in words[1] for words in statements):
        return None
    folder = next(iter(_folders(invocation, "-J")), ".")
    return [f"{folder}/{os.fsdecode(words[1])}.mod" for words in statements]


def calls_vector_maths(compiler: Compiler, invocation: Invocation, units: list[FortranUnit]) -> bool:
    """Whether the user's own command does. Those round differently, so then every flag can change results."""
    may_call = any(_LIBRARY_MATHS.search(re.sub(rb"[\s&]", b"", unit.text.lower())) for unit in units)
    if not (may_call and invocation.level and scalar_maths_flags(compiler, invocation)):
        return False
    options = invocation.level, invocation.words(Role.MACHINE, Role.CODE)
    key = ("vector maths", compiler.command, compiler.version, options, [unit.digest for unit in units])
    known: bool | None = cache.recall(key)
    if known is None:
        from tempfile import TemporaryDirectory

        known = False
        with TemporaryDirectory(prefix="ctcc-") as scratch:
            for source in invocation.sources:
                words = invocation.preprocessing(source, ["-fno-lto", "-o", "-"], stage="-S")
                argv = [compiler.command[0], *invocation.aside(words, scratch)]
                result = capture(argv[0], argv, without_dependency_variables())
                if result.failed:
                    raise DoesNotPreprocess(os.fsdecode(result.stderr))
                known = known or b"_ZGV" in result.stdout
        cache.remember(key, known)
    return known


def _folders(invocation: Invocation, *options: str) -> list[str]:
    return ["".join(words)[2:] for _, words in invocation.options if words[0].startswith(options)]


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()

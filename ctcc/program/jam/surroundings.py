"""What the text around a loop says about the names in it."""

import re

from ctcc.program.jam.tree import require
from ctcc.program.lexical import words
from ctcc.program.outline import Function, Outline
from ctcc.program.pragmas import loop_pragmas, loops_bound
from ctcc.program.source import Source

_PURE = re.compile(
    r"(std::)?(sqrt|cbrt|fabs|fmin|fmax|fma|floor|ceil|trunc|round|copysign|hypot|pow|exp|exp2|expm1"
    r"|log|log2|log10|log1p|a?(sin|cos|tan)h?|atan2|erf)[fl]?|std::(min|max|abs)"
)
_STANDARD_TYPE = re.compile(r"(std::)?(s?size|ptrdiff|u?int(\d+|ptr))_t")
_DECLARATION = re.compile(rb"\s*(?!(?:return|goto|else|do|case|if|for|while|switch)\b)\w+[\s*]+\w")


class Surroundings:
    def __init__(self, source: Source, language: str) -> None:
        self.source, self.masked, self.language = source, source.masked, language
        self.functions = Outline(source.masked).functions
        self.words = set(words(source.masked))
        self.has_vector = language == "c++" and any(name.endswith("/vector") for name in source.files)
        aliases = re.findall(
            rb"\btypedef\b[^;{]*?(\w+)\s*;|\b(?:using|typename|class)\s+(\w+)\s*[=,>]", self.masked
        )
        self._types = {b"".join(alias).decode() for alias in aliases}
        self._in_unions = {name for body in _union_bodies(self.masked) for name in words(body)}

    def is_type(self, name: str) -> bool:
        return name in self._types or bool(_STANDARD_TYPE.fullmatch(name))

    def is_union_member(self, name: str) -> bool:
        return name.encode() in self._in_unions

    def is_as_written(self, offset: int) -> bool:
        """Masking leaves a digit in place of a character constant."""
        return self.masked[offset] == self.source.code[offset]

    def is_pure_function(self, name: str) -> bool:
        """Whether it is a maths function of the library, which the user has given no other meaning."""
        if not _PURE.fullmatch(name) or name.startswith("std::"):
            return bool(_PURE.fullmatch(name))
        is_defined = any(function.name == name.encode() for function in self.functions)
        return not is_defined and not re.search(rb"\b%s\b(?!\s*\()" % name.encode(), self.masked)

    def function_around(self, start: int, end: int) -> Function:
        """Refuses a loop that a pragma claims, or whose function or unit has rules of its own."""
        around = [function for function in self.functions if function.start < start < function.end]
        require(around and self.language in ("c", "c++") and not re.search(rb"conste", around[0].head))
        require(not any(re.match(rb"_Atomic|atomic_|_*may_alias", word) for word in self.words))
        require(not any(start < offset < end for offset, _ in self.source.pragmas))
        for offset, pragma in loop_pragmas(self.source).items():
            require(offset != start and not (around[0].start < offset < start and loops_bound(pragma) > 1))
        return around[0]

    def plain_locals(self, function: Function, offset: int) -> set[str]:
        """The variables in scope that no pointer can reach. In C++ any call may bind a reference."""
        body = self.masked[function.start : function.end]
        if self.language != "c" or re.search(rb"\b(extern|asm|__asm\w*)\b", body):
            return set()
        visible, closed = function.parameters + b";" + body[: offset - function.start], 1
        while closed:
            visible, closed = re.subn(
                rb"\([^()]*\)|\{[^{}]*\}", lambda part: b";" * (b"{" in part[0]), visible
            )
        declared = {
            name
            for statement in re.split(rb"[;{]", visible)
            if _DECLARATION.match(statement) and b"(" not in statement
            for declarator in statement.split(b",")
            for name in words(re.split(rb"[=\[]", declarator)[0])[-1:]
        }
        reachable = re.findall(rb"&[\s(]*(\w+)", body.replace(b"&&", b"  "))
        return {name.decode("latin-1") for name in declared.difference(reachable)}


def _union_bodies(masked: bytes) -> list[bytes]:
    bodies = []
    for union in re.finditer(rb"\bunion\b[^;{]*", masked):
        depth = 0
        for mark in re.compile(rb"[{};]").finditer(masked, union.end()):
            depth += (mark[0] == b"{") - (mark[0] == b"}")
            if depth <= 0:
                bodies.append(masked[union.end() : mark.start()])
                break
    return bodies

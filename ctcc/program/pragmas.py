"""The pragmas that the user has already put on loops."""

from __future__ import annotations

from ctcc.program.lexical import words
from ctcc.program.limits import MAX_LOOP_DEPTH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.program.source import Preprocessed

_ABOUT_LOOPS = (
    *(b"omp", b"acc", b"GCC unroll", b"GCC ivdep", b"GCC novector", b"clang loop"),
    *(b"unroll", b"nounroll", b"ivdep", b"simd", b"vector", b"novector"),
)


def loop_pragmas(source: Preprocessed) -> dict[int, list[bytes]]:
    """The words of the loop pragmas, by the offset of the statement that follows them."""
    found: dict[int, list[bytes]] = {}
    statement = -1
    for start, end in source.pragmas:
        pragma = words(source.code[start:end])[1:]
        if not b" ".join(pragma).startswith(_ABOUT_LOOPS):
            continue
        statement = max(statement, end)
        while source.masked[statement : statement + 1].isspace():
            statement += 1
        found.setdefault(statement, []).extend(pragma)
    return found


def loops_bound(pragma: list[bytes]) -> int:
    """How many levels of a nest a pragma claims: one, or more with `collapse(n)` and its kin."""
    levels = 1 if pragma else 0
    for clause, argument in zip(pragma, [*pragma[1:], b""], strict=False):
        if clause in (b"collapse", b"ordered") and argument.isdigit():
            levels = max(levels, int(argument[:9]))
        elif clause in (b"collapse", b"tile", b"interchange"):
            levels = MAX_LOOP_DEPTH
    return levels

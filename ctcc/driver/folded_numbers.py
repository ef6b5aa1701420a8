"""Asks clang whether added flags change which floating-point numbers it works out by itself."""

from __future__ import annotations

import re

from ctcc.driver.process import capture
from ctcc.toolchains.compiler import without_dependency_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.job import Job
    from ctcc.toolchains.invocation import Source

# The IR has a number in decimal if that is exact, and else its bits.
_NUMBER = re.compile(rb"\b(?:(\d\.\d{6}e[-+]\d+)|0x[HRKLM]?([0-9A-F]{4,}))\b")
_WITHOUT_SIGN = (1 << 63) - 1


def folds_the_same(job: Job, added: list[str]) -> bool:
    """False too where only the code generator could tell, or the code is too large to compile again."""
    if job.compiler.family != "clang" or job.fuses_freely() or job.features() is None:
        return False
    return not added or all(_agree(job, unit.source, added) for unit in job.units)


def _agree(job: Job, source: Source, added: list[str]) -> bool:
    """A number that only one build works out must be the one that a run gives, which is unfused."""
    own, tuned = _numbers(job, source, []), _numbers(job, source, added)
    if own is None or tuned is None:
        return False
    return all(
        numbers <= (_numbers(job, source, [*flags, "-ffp-contract=off"]) or set())
        for numbers, flags in ((tuned - own, added), (own - tuned, []))
        if numbers
    )


def _numbers(job: Job, source: Source, added: list[str]) -> set[float | int] | None:
    """Without signs and zero, which vectorising brings in. None if it does not compile."""
    words = job.invocation.preprocessing(source, added, stage="-S")
    argv = [job.compiler.command[0], *words, "-g0", "-emit-llvm", "-o", "-"]
    result = capture(argv[0], argv, without_dependency_variables())
    if result.failed:
        return None
    found = set(_NUMBER.findall(result.stdout))
    return {float(exact) if exact else int(bits, 16) & _WITHOUT_SIGN for exact, bits in found} - {0}

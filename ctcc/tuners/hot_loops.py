"""Reads the loops that run most from coverage counts, and the compiler's remarks on them."""

import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass

from ctcc.driver.job import Job
from ctcc.program.loops import Loop
from ctcc.searching.summary import LoopSummary
from ctcc.toolchains.compiler import Compiler
from ctcc.tuners.vector_remarks import remarks_in

MOST_LOOPS = 3
LEAST_SHARE = 0.08
_COUNT_LINE = re.compile(r"^ *(-|\d+)\*?: *(\d+):(.*)", re.MULTILINE)

Line = tuple[str, int]


@dataclass(frozen=True)
class HotLoop:
    loop: Loop
    share: float  # of all innermost loops' iterations, weighted by the size of their bodies
    remarks: tuple[str, ...] = ()

    @property
    def cannot_be_vectorised(self) -> bool:
        """A hint overrules clang's view of the cost, but none of its other reasons."""
        return any("not vectorized:" in remark for remark in self.remarks)

    def summary(self, directives: list[str]) -> LoopSummary:
        return {
            "file": self.loop.file,
            "line": self.loop.line,
            "function": self.loop.function,
            "share": self.share,
            "remarks": list(self.remarks),
            "directives": directives,
        }


def hottest_loops(job: Job, counts: Counter[Line]) -> list[HotLoop]:
    loops = {loop.key: loop for unit in range(len(job.units)) for loop in job.loops(unit) if loop.innermost}
    heat = {
        key: counts[os.path.realpath(loop.file), loop.line] * _body_size(loop) for key, loop in loops.items()
    }
    total = sum(heat.values())
    hottest = sorted(heat, key=lambda key: -heat[key])[:MOST_LOOPS]
    return [HotLoop(loops[key], heat[key] / total) for key in hottest if heat[key] > LEAST_SHARE * total]


def read_counts(listing: str) -> Counter[Line]:
    """From gcov's annotated sources. A template's total comes before the counts of its instances."""
    counts: Counter[Line] = Counter()
    file = ""
    for count, line, text in _COUNT_LINE.findall(listing):
        if line == "0" and text.startswith("Source:"):
            file = os.path.realpath(text.removeprefix("Source:"))
        elif count != "-":
            counts[file, int(line)] = max(counts[file, int(line)], int(count))
    return counts


def read_remarks(messages: str) -> dict[Line, list[str]]:
    remarks: dict[Line, list[str]] = {}
    for file, line, text in dict.fromkeys(remarks_in(messages)):
        remarks.setdefault((file, line), []).append(text)
    return remarks


def _body_size(loop: Loop) -> float:
    return 1 + loop.features["operations"]


def gcov_command(compiler: Compiler) -> list[str]:
    """Counts can be read only by the tool of the same release."""
    if compiler.family == "clang":
        return [compiler.companion("llvm-cov"), "gcov"]
    # gcc does not know where its gcov is, but has PREFIX/libexec/gcc/TARGET/VERSION/cc1.
    parts = os.path.dirname(compiler.companion("cc1"))
    folder, target = os.path.normpath(f"{parts}/../../../../bin"), os.path.basename(os.path.dirname(parts))
    numbered = compiler.name.replace("gcc", "gcov")
    own = [
        f"{folder}/{name}" for name in (f"{target}-{numbered}", numbered, f"{target}-gcov", "gcov") if parts
    ]
    return [next(filter(None, map(shutil.which, [*own, numbered])), "gcov")]

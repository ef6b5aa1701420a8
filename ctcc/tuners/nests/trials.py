"""The candidates that this CPU can run, made into code one batch at a time."""

from collections.abc import Iterable
from contextlib import suppress

from ctcc.driver.target import this_machine
from ctcc.loops.emit.function import Rewritten
from ctcc.loops.ir import Refusal
from ctcc.loops.optimise import with_only
from ctcc.loops.problem import Problem
from ctcc.loops.space import Candidate

# As generated code tests them.
_FOR_WIDE_VECTORS = {"avx512f", "avx512dq", "avx512vl", "avx512_vbmi2"}


def candidates_here(problem: Problem) -> list[Candidate]:
    is_wide = _FOR_WIDE_VECTORS.issubset(this_machine().vector_extensions)
    every = (each for shape in problem.space.legal_shapes() for each in problem.space.variants(shape))
    return [each for each in dict.fromkeys(every) if is_wide or not each.is_wide]


class Trials:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.tried: dict[str, Candidate] = {}
        self.seen: set[Candidate] = set()

    def take(self, candidates: Iterable[Candidate], count: int) -> dict[str, tuple[Rewritten, bool]]:
        """The first so many that are new and legal, as a Builder takes them."""
        versions = {}
        for each in (each for each in candidates if each not in self.seen):
            self.seen.add(each)
            with suppress(Refusal):
                name = self._problem.space.schedule(each).name
                versions[name] = with_only(self._problem, each), each.needs_vectoriser
                self.tried[name] = each
            if len(versions) == count:
                break
        return versions

"""Real searches over knobs that change nothing. Every gain that one claims is false."""

import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.search.workspace import Saved, built_baseline, load, save
from ctcc.tuners.kernels import find_kernel
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Result
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Settings, Space
from ctcc.tuning.strategies.staged import StagedStrategy
from ctcc.tuning.subject import TrialBuild, Workshop

KERNEL, SIZE = "nbody", "400"
TRIALS = 10
ONE_IN = 20
_SPACE = Space(Knob(name, ("1", "2", "3")) for name in "abcdef")


class NullSearches(Saved):
    claims: list[float | None]  # the speed-up that each search claimed, if any
    seconds: float


class _Copies:
    """Each build is a new copy of one program, with a fingerprint of its own so that it is timed."""

    def __init__(self, program: Path, scratch: str) -> None:
        self._program, self._scratch = program, scratch

    def build(self, settings: Settings, workshop: Workshop) -> TrialBuild:
        copy = shutil.copy(self._program, tempfile.mkdtemp(dir=self._scratch))
        return TrialBuild(copy, self._program.stat().st_size, (Launch((copy, SIZE)),))


def report_null_searches(count: int, work: Path) -> None:
    program = built_baseline(find_kernel(KERNEL), work)
    done = load(work / "null.json", NullSearches) or NullSearches([], 0.0)
    while len(done.claims) < count:
        started = time.perf_counter()
        result = _search(program, seed=len(done.claims))
        if result.interrupted:
            raise KeyboardInterrupt
        done.claims.append(result.speedup if result.confirmed else None)
        done.seconds += time.perf_counter() - started
        save(work / "null.json", done)
    claims = [f", {claim:.3f}×" for claim in done.claims if claim]
    verdict = "met" if len(claims) * ONE_IN <= len(done.claims) else "missed"
    print("## Knobs that change nothing\n")
    print(
        f"{len(claims)} of {len(done.claims)} searches claimed a gain{''.join(claims)}.",
        f"Target: at most 1 in {ONE_IN}; {verdict if len(done.claims) >= ONE_IN else 'too few to tell'}.",
        f"Each had {TRIALS} trials of `{KERNEL} {SIZE}`; together they took {done.seconds:.0f} s.\n",
    )


def _search(program: Path, seed: int) -> Result:
    with (
        tempfile.TemporaryDirectory(prefix="ctcc-null-") as scratch,
        LocalRunner(_Copies(program, scratch), workers=2) as runner,
    ):
        return search(runner, _SPACE, StagedStrategy(_SPACE, trials=TRIALS, seed=seed), SearchPlan(TRIALS))

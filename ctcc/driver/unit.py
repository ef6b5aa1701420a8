"""A translation unit as the compiler sees it, read no further than a decision needs."""

from __future__ import annotations

import os
import time

from ctcc import cache
from ctcc.driver.hazards import Hazard
from ctcc.driver.process import capture
from ctcc.toolchains.compiler import steering, without_dependency_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.watched import Watched
    from ctcc.program.analysis import Analysis
    from ctcc.program.source import Source as Preprocessed
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.invocation import Invocation, Source

# File times lag the clock by up to a tick.
_CLOCK_TICK_NS = 10_000_000


class DoesNotPreprocess(Exception):
    """Its argument is what the compiler said."""


class Unit:
    """`digest` names the code; `hazards` are what makes flags unsafe on it."""

    def __init__(self, compiler: Compiler, invocation: Invocation, source: Source, watched: Watched) -> None:
        self.source = source
        # Headers expand differently without optimisation, and ctcc always optimises.
        extra = ["-O2"] if invocation.level is None else []
        extra += ["-fpch-preprocess"] if compiler.family == "gcc" else []
        self._argv = [compiler.command[0], *invocation.preprocessing(source, extra)]
        self._preprocessed: Preprocessed | None = None
        self._analysis: Analysis | None = None
        key = ("unit", self._argv, os.getcwd(), steering(), invocation.front_end)
        known = cache.recall(key)
        if known is None:
            started = time.time_ns() - _CLOCK_TICK_NS
            text = self._preprocess()
            from ctcc.driver.hazard_scan import find_hazards
            from ctcc.program.source import read_preprocessed

            self._preprocessed = read_preprocessed(text)
            # A precompiled header that appears later changes the decision too.
            precompiled = [f"{path}.gch" for path in self._preprocessed.user_files]
            stamps = cache.stamps([self._argv[0], source.path, *self._preprocessed.files, *precompiled])
            hazards = find_hazards(text, self._preprocessed, source.language)
            # One built without -O is passed over by this preprocessor run, but not by the user's command.
            hazards += [Hazard.PRECOMPILED] if any(stamps[path] for path in precompiled) else []
            known = self._preprocessed.digest, hazards, stamps
            # A file that changed since the preprocessor started may not be the one that it read.
            if any(stamp and stamp[2] >= started for stamp in stamps.values()):
                watched.is_sound = False
            else:
                cache.remember(key, known, stamps)
        self.digest: str = known[0]
        self.hazards: list[str] = known[1]
        watched.stamps |= known[2]

    def features(self) -> dict[str, float] | None:
        """None if the unit is past the limits of analysis."""
        from ctcc.program.source import FEATURE_VERSION

        key = ("features", self.digest, self.source.language, FEATURE_VERSION)
        known = cache.recall(key)
        if known is None:
            analysis = self.analyse()
            known = [analysis.features if analysis else None]
            cache.remember(key, known)
        return known[0]  # type: ignore[no-any-return]

    def functions_that_may_fold(self) -> list[str]:
        """Only for a unit that has features, whose size and depth are within the limits."""
        key = ("folding", self.digest)
        known: list[str] | None = cache.recall(key)
        if known is None:
            from ctcc.program.folding import functions_that_may_fold

            known = sorted(map(os.fsdecode, functions_that_may_fold(self.preprocessed().masked)))
            cache.remember(key, known)
        return known

    def preprocessed(self) -> Preprocessed:
        from ctcc.program.source import read_preprocessed

        self._preprocessed = self._preprocessed or read_preprocessed(self._preprocess())
        return self._preprocessed

    def analyse(self) -> Analysis | None:
        from ctcc.program.analysis import TooLarge, analyse

        try:
            self._analysis = self._analysis or analyse(self.preprocessed(), self.source.language)
        except TooLarge:
            return None
        return self._analysis

    def _preprocess(self) -> bytes:
        # A fixed date keeps __DATE__ and __TIME__ from making new code of every compile.
        environment = without_dependency_variables() | {"SOURCE_DATE_EPOCH": "0"}
        result = capture(self._argv[0], self._argv, environment, meanwhile=_import_the_readers)
        if result.failed:
            raise DoesNotPreprocess(os.fsdecode(result.stderr))
        return result.stdout


def _import_the_readers() -> None:
    """This takes about as long as the preprocessor, so the modules above leave it until that is running."""
    for module in ("ctcc.driver.hazard_scan", "ctcc.program.analysis", "ctcc.learning.model"):
        __import__(module)

"""A translation unit as the compiler sees it, read no further than a decision needs."""

from __future__ import annotations

import os
import time

from ctcc import cache
from ctcc.driver.hazards import Hazard
from ctcc.driver.loop_scan import PIPED_HEADER, scan
from ctcc.driver.process import capture
from ctcc.driver.watched import outcome, still_holds
from ctcc.toolchains.compiler import steering, without_dependency_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctcc.driver.watched import Search, Watched
    from ctcc.program.analysis import Analysis
    from ctcc.program.source import Preprocessed
    from ctcc.toolchains.compiler import Compiler
    from ctcc.toolchains.invocation import Invocation, Source

# File times lag the clock by up to a tick.
_CLOCK_TICK_NS = 10_000_000


class DoesNotPreprocess(Exception):
    """Its argument is what the compiler said."""


class ReadsAStream(DoesNotPreprocess):
    pass


class Unit:
    """`digest` names the code; `hazards` are what makes flags unsafe on it."""

    def __init__(
        self,
        compiler: Compiler,
        invocation: Invocation,
        source: Source,
        watched: Watched,
        reads_precompiled: bool = True,
    ) -> None:
        self.source = source
        # Headers expand differently without optimisation, and ctcc always optimises.
        extra = ["-O2"] if invocation.level is None else []
        extra += compiler.dialect.precompiled_header_flags if reads_precompiled else ()
        extra += compiler.dialect.search_list_flags
        self._argv = [compiler.command[0], *invocation.preprocessing(source, extra)]
        self._preprocessed: Preprocessed | None = None
        self._analysis: Analysis | None = None
        key = ("unit and headers", self._argv, os.getcwd(), steering(), invocation.front_end)
        self._key = key
        known, is_settled = cache.recall(key), True
        if known is None or not still_holds(known[3]):
            if scan(source.path, invocation) == PIPED_HEADER:
                raise ReadsAStream(f"{source.path} includes a pipe or a device, which can be read only once.")
            known, is_settled = self._read()
            if is_settled:
                cache.remember(key, known, known[2])
            else:
                watched.is_sound = False
        self.digest: str = known[0]
        self.hazards: list[str] = known[1]
        # Changes with any file that it reads. Empty if one may have changed while it was read.
        self.basis = cache.digest(key, known[2], outcome(known[3])) if is_settled else ""
        self.included: list[str] = known[4]
        watched.stamps |= known[2]
        watched.searches.append(known[3])

    def _read(self) -> tuple[tuple[str, list[str], dict[str, cache.Stamp], Search, list[str]], bool]:
        """The unit's facts with what they rest on, and whether they may be kept."""
        started = time.time_ns() - _CLOCK_TICK_NS
        text, messages = self._preprocess(self._argv)
        from ctcc.driver.hazard_scan import embeds_a_file, find_hazards
        from ctcc.driver.header_survey import survey
        from ctcc.program.source import read_preprocessed

        self._preprocessed = read = read_preprocessed(text)
        search, dangling, is_settled = survey(read, self._argv, messages, started)
        # A precompiled header that appears later changes the decision too.
        precompiled = [f"{path}.gch" for path in read.user_files]
        stamps = cache.stamps([self._argv[0], self.source.path, *read.files, *precompiled, *dangling])
        hazards = find_hazards(text, read, self.source.language)
        # One built without -O is passed over by this preprocessor run, but not by the user's command.
        hazards += [Hazard.PRECOMPILED] if any(stamps[path] for path in precompiled) else []
        # A file that changed since the preprocessor started may not be the one that it read.
        is_settled = is_settled and not any(stamp and stamp[2] >= started for stamp in stamps.values())
        # No line marker names a file that is embedded.
        is_settled = is_settled and not any(map(embeds_a_file, read.user_files))
        return (read.digest, hazards, stamps, search, read.user_files), is_settled

    def precompiled_header(self) -> str | None:
        """The file that gcc reads in place of the first header. clang's preprocessor prints that header."""
        _, found, rest = self.preprocessed().text.partition(b'#pragma GCC pch_preprocess "')
        return os.fsdecode(rest.partition(b'"')[0]) if found else None

    def content_digest(self) -> str:
        """Like `basis`, but the same for files that only have new times."""
        texts = [self.preprocessed().text]
        for path in filter(os.path.isfile, (self.source.path, *self.included)):
            with open(path, "rb") as file:
                texts.append(file.read())
        return cache.digest(self._key, cache.stamps([self._argv[0]]), *map(cache.digest, texts))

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

    def preprocessed(self) -> Preprocessed:
        from ctcc.program.source import read_preprocessed

        self._preprocessed = self._preprocessed or read_preprocessed(self.preprocess([]))
        return self._preprocessed

    def analyse(self) -> Analysis | None:
        from ctcc.loops.features import analyse
        from ctcc.program.limits import TooLarge

        try:
            self._analysis = self._analysis or analyse(self.preprocessed(), self.source.language)
        except TooLarge:
            return None
        return self._analysis

    def preprocess(self, added: list[str], adapt: Callable[[list[str]], list[str]] = list) -> bytes:
        """Afresh. `adapt` changes the compiler's arguments."""
        return self._preprocess([self._argv[0], *adapt([*added, *self._argv[1:]])])[0]

    def _preprocess(self, argv: list[str]) -> tuple[bytes, str]:
        """The text, and the messages, whose list of folders is in English."""
        # A fixed date keeps __DATE__ and __TIME__ from making new code of every compile.
        environment = without_dependency_variables() | {"SOURCE_DATE_EPOCH": "0", "LANGUAGE": "C"}
        result = capture(argv[0], argv, environment, meanwhile=_import_the_readers)
        if result.failed:
            from ctcc.driver.header_survey import without_search_list

            raise DoesNotPreprocess(without_search_list(os.fsdecode(result.stderr)))
        return result.stdout, os.fsdecode(result.stderr)


def _import_the_readers() -> None:
    """This takes about as long as the preprocessor, so the modules above leave it until that is running."""
    for module in ("ctcc.driver.hazard_scan", "ctcc.driver.header_survey", "ctcc.driver.nests"):
        __import__(module)

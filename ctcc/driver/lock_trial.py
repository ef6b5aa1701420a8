"""A compile within a trial of `ctcc tune`: planned as the lock will plan it, logged, and never done twice."""

from __future__ import annotations

import marshal
import os

from ctcc import cache
from ctcc.atomic import write_atomically
from ctcc.driver.lock import content_digest
from ctcc.driver.lock_plan import LockPlanner
from ctcc.driver.plan import PURPOSE_VARIABLE, TRIAL_VARIABLE, pass_through
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role
from ctcc.toolchains.project_flags import FAT_OBJECTS, lto_flags, profile_flags
from ctcc.toolchains.reasons import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ctcc.driver.plan import Plan
    from ctcc.toolchains.invocation import Invocation

# Within the trial's folder.
LOG, FACTS, OBJECTS, COUNTS = "log", "facts", "objects", "counts"
_ONLY_DEPENDENCIES = ("-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ")


class Purpose:
    MEASURE = "measure"
    # The linked code is the same without the objects' ordinary code, in half the time.
    MEASURE_SLIM = "measure-slim"
    PROFILE = "profile"
    COVERAGE = "coverage"


class TrialPlanner(LockPlanner):
    _facts: dict[str, Any] | None = None

    def plan(self) -> Plan:
        """Never None: nothing but the candidate's settings may shape a trial."""
        plan, purpose = super().plan(), os.environ[PURPOSE_VARIABLE]
        tunable = bool(plan and self._facts and not self.reason)
        if self.sources:
            self._log_compile(tunable)
        if self._is_link():
            self._log(
                {"compiler": self.command.compiler, "output": os.path.abspath(self.invocation.outputs()[0])}
            )
        if plan is None:
            return pass_through(self.reason or Reason.NOTHING_TO_ADD)
        if purpose == Purpose.COVERAGE and tunable:
            plan.added, plan.settings = ["-Og", "--coverage"], {}
        if purpose == Purpose.MEASURE_SLIM:
            plan.added = [word for word in plan.added if word != FAT_OBJECTS]
        # Nobody reads a trial's warnings, and telling whose they are can take a second compile.
        if tunable and not any(word.startswith("-Werror") for word in self.invocation.words(Role.OTHER)):
            plan.added.append("-w")
        if tunable and self._facts and self._facts["modules"] is not None:
            plan.identity = cache.digest(self.job.compiler.version, self.command.compiler, self._facts)
            plan.modules = self._facts["modules"]
        return plan

    def facts(self) -> dict[str, Any]:
        """Each trial has a new copy of the tree, so files are known by their content and not their times."""
        compiler = self.command.compiler, self.job.compiler.name
        path = _in_trial(FACTS, cache.digest(compiler, os.getcwd(), self.invocation.options))
        facts = _load(path)
        if not facts or facts["inputs"] != self._digests(facts["inputs"]):
            facts = super().facts()
            # Only the baseline's answer is used, and it can take several compiles.
            facts["has_nests"] = not self.build.settings and bool(self.job.edits({"nests": "on"}))
            read = {self.relative(file) for file, stamp in self.job.watched.stamps.items() if stamp}
            facts["inputs"] = self._digests(sorted(file for file in read if not file.startswith("../")))
            write_atomically(path, marshal.dumps(facts))
        self._facts = facts
        return facts  # type: ignore[no-any-return]

    def is_checked(self, code: str) -> bool:
        return True

    def obstacle_to_memory(self) -> str | None:
        """Every trial has the same answer, and with LTO the question is as slow as the link."""
        path = _in_trial(
            FACTS, cache.digest("memory", self.job.compiler.name, os.getcwd(), self.invocation.options)
        )
        if (known := _load(path)) is None:
            from ctcc.toolchains.memory import obstacle_to_memory

            is_slim = os.environ[PURPOSE_VARIABLE] == Purpose.MEASURE_SLIM
            needed = lto_flags(self.job.speller) if is_slim else None
            known = [obstacle_to_memory(self.job.compiler, self.invocation, needed)]
            write_atomically(path, marshal.dumps(known))
        return known[0]  # type: ignore[no-any-return]

    def profile_words(self, code: str) -> list[str]:
        if os.environ[PURPOSE_VARIABLE] != Purpose.PROFILE:
            return super().profile_words(code)
        return profile_flags(self.job.speller, _in_trial(COUNTS), code, generate=True)

    def link_words(self) -> list[str]:
        runtime = {Purpose.PROFILE: f"-fprofile-generate={_in_trial(COUNTS)}", Purpose.COVERAGE: "--coverage"}
        if not (word := runtime.get(os.environ[PURPOSE_VARIABLE])):
            return []
        # libtool links C++ libraries with -nostdlib.
        is_bare = Reason.FREESTANDING in self.invocation.obstacles
        return list(self.job.compiler.dialect.counters_without_stdlib if is_bare else ()) or [word]

    def _digests(self, files: Any) -> dict[str, str | None]:
        return {file: content_digest(f"{self.root}/{file}") for file in files}

    def _log_compile(self, tunable: bool) -> None:
        entry = {
            "folder": os.getcwd(),
            "compiler": self.command.compiler,
            "named": self.command.named,
            "arguments": [word for _, words in self.invocation.options for word in words],
            "sources": self.sources,
            "facts": self._facts if tunable else None,
        }
        self._log(entry)

    def _log(self, entry: dict[str, Any]) -> None:
        write_atomically(_in_trial(LOG, os.urandom(8).hex()), marshal.dumps(entry))


def run_remembering(invocation: Invocation, plan: Plan, run: Callable[[], bool]) -> bool:
    """Gives back what an earlier trial made of the same command, if one did."""
    outputs = _outputs(invocation) if plan.identity and "--coverage" not in plan.added else None
    if outputs is None:
        return run()
    outputs += plan.modules
    key = cache.digest(plan.identity, os.getcwd(), invocation.options, plan.added, plan.edits)
    if contents := _load(_in_trial(OBJECTS, key)):
        for path, content in zip(outputs, contents, strict=True):
            write_atomically(path, content)
        return True
    if not run():
        return False
    if all(map(os.path.isfile, outputs)):
        write_atomically(_in_trial(OBJECTS, key), marshal.dumps([_read(path) for path in outputs]))
    return True


def _outputs(invocation: Invocation) -> list[str] | None:
    """All that the command writes, if that is known: one object, and perhaps its dependencies."""
    side = [words for role, words in invocation.options if role == Role.SIDE_OUTPUT]
    if "-c" not in invocation.words(Role.STAGE) or len(invocation.sources) > 1:
        return None
    if Trait.SIDE_FILES in invocation.traits or not all(words[0] in _ONLY_DEPENDENCIES for words in side):
        return None
    output = invocation.output or os.path.splitext(os.path.basename(invocation.sources[0].path))[0] + ".o"
    named = [words[1] for words in side if words[0] == "-MF"][-1:]
    return [output, *(named or [os.path.splitext(output)[0] + ".d"] if side else [])]


def _in_trial(*names: str) -> str:
    return os.path.join(os.environ[TRIAL_VARIABLE], *names)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _load(path: str) -> Any:
    return marshal.loads(_read(path)) if os.path.exists(path) else None

"""What the user has asked of ctcc, in `ctcc.toml` and in CTCC_ variables. The variables win."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver import ccache
from ctcc.driver.notices import FAST_MATH_NOTICE
from ctcc.driver.target import target_hardware
from ctcc.driver.watched import Watched
from ctcc.errors import CtccError
from ctcc.switches import is_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ctcc.driver.plan import Plan
    from ctcc.machine.hardware import Hardware
    from ctcc.toolchains.invocation import Invocation

PROJECT_FILE = "ctcc.toml"
_WRITABLE_BY_ALL = 0o002


class Preferences:
    """Those for the sources in `folder`: from the nearest file above it, or above the working folder.

    `file` is the user's own. `foreign_files` are other users', found on the way, and can only restrict.
    """

    def __init__(self, folder: str, watched: Watched | None = None) -> None:
        self._watched = watched or Watched()
        self._foreign: dict[str, dict[str, Any]] = {}
        self.file = self._find_file(folder) or self._find_file(os.getcwd())
        self.foreign_files = list(self._foreign)
        self._values = _project_values(self.file) if self.file else {}
        self._files = self._foreign | ({self.file: self._values} if self.file else {})
        self.has_exclusions = any(values.get("exclude") for values in self._files.values())
        self._under_ccache = ccache.is_the_caller()
        frozen = any(values.get("frozen") for values in self._files.values())
        frozen = is_set("CTCC_FROZEN") if os.environ.get("CTCC_FROZEN") else frozen
        self.frozen: bool = frozen or bool(os.environ.get("SOURCE_DATE_EPOCH")) or self._under_ccache
        insists = any(values.get("math", "").lower() == "exact" for values in self._foreign.values())
        math = os.environ.get("CTCC_MATH") or ("exact" if insists else self._values.get("math", ""))
        if math.lower() not in ("", "exact", "fast"):
            raise CtccError(f"CTCC_MATH is {math!r}. Set it to 'exact' or 'fast'.")
        self._wants_fast_math = math.lower() == "fast"
        self.fast_math: bool = self._wants_fast_math and not self._under_ccache
        # Chosen, as opposed to left at the default: only then does it overrule a lock.
        self.exact_math: bool = math.lower() == "exact"
        loops = os.environ.get("CTCC_LOOPS") or self._values.get("loops", "")
        if loops.lower() not in ("", "likely", "all"):
            raise CtccError(f"CTCC_LOOPS is {loops!r}. Set it to 'likely' or 'all'.")
        self.reads_all_loops: bool = loops.lower() == "all" and not self._under_ccache

    @property
    def math_origin(self) -> str | None:
        """The place in the project file that turns on fast maths, if one does."""
        return self._place("math") if self.fast_math and not os.environ.get("CTCC_MATH") else None

    def target(self, cross: bool = False) -> tuple[Hardware | None, str]:
        """The hardware to build for (None for any), and why."""
        chosen, origin = self._chosen_target()
        if not chosen:
            return None, "portable, the default"
        if self._under_ccache:
            return None, "portable, because ccache runs ctcc"
        if cross and chosen.lower() == "native":
            return None, "portable, because this is a cross build"
        try:
            return target_hardware(chosen, self._watched), f"{chosen}, from {origin}"
        except CtccError as error:
            raise CtccError(f"{origin}: {error}") from error

    def notes(self) -> list[str]:
        """What a user may not expect of the settings."""
        notes = [
            f"{path} belongs to another user, so only its restrictions apply" for path in self.foreign_files
        ]
        if origin := self.math_origin:
            notes.append(f"{origin} {FAST_MATH_NOTICE}")
        has_target = self._chosen_target()[0].lower() not in ("", "portable")
        if self._under_ccache and (has_target or self._wants_fast_math):
            notes.append(ccache.NOTICE)
        return notes

    def excludes(self, source: str) -> bool:
        return any(_matches(source, file, values.get("exclude", [])) for file, values in self._files.items())

    def _chosen_target(self) -> tuple[str, str]:
        if chosen := os.environ.get("CTCC_TARGET"):
            return chosen, "CTCC_TARGET"
        for path, values in self._foreign.items():
            # It says that the program runs elsewhere, and only `portable` can loosen nothing.
            if values.get("target", "native").lower() != "native":
                return "portable", f"{path}, line {values['lines']['target']}"
        if not (self.file and (chosen := self._values.get("target"))):
            return "", ""
        beside = os.path.join(os.path.dirname(self.file), chosen)
        return beside if "/" in chosen or os.path.isfile(beside) else chosen, self._place("target")

    def _place(self, key: str) -> str:
        return f"{self.file}, line {self._values['lines'][key]}"

    def _find_file(self, folder: str) -> str | None:
        folder = os.path.realpath(folder)
        while True:
            path = os.path.join(folder, PROJECT_FILE)
            self._watched.add([path])
            if os.path.isfile(path):
                if os.stat(path).st_uid == os.geteuid():
                    return path
                self._read_foreign(path)
            if folder == "/":
                return None
            folder = os.path.dirname(folder)

    def _read_foreign(self, path: str) -> None:
        try:
            self._foreign[path] = _project_values(path)
        except CtccError:
            # Anyone can leave a file in /tmp, and must not put a message in every compile by it.
            if not os.stat(os.path.dirname(path)).st_mode & _WRITABLE_BY_ALL:
                raise


def note_preferences(plan: Plan, invocation: Invocation) -> None:
    """For a command with a source. Fast maths is worth a note only where it is applied."""
    notes = Preferences(os.path.dirname(invocation.sources[0].path) or ".").notes()
    plan.notes += [note for note in notes if "math" in plan.settings or not note.endswith(FAST_MATH_NOTICE)]


def _matches(source: str, file: str, patterns: list[str]) -> bool:
    """Patterns are relative to the file. One with no folder in it matches at any depth."""
    if not patterns:
        return False
    from fnmatch import fnmatchcase

    root = os.path.dirname(file)
    path = os.path.relpath(os.path.realpath(os.path.dirname(source) or "."), root)
    path = os.path.normpath(f"{path}/{os.path.basename(source)}")
    for written in patterns:
        pattern = os.path.normpath(written.replace("\\", "/")).removeprefix(f"{root}/").lstrip("/")
        anchored = pattern if "/" in written.replace("\\", "/").rstrip("/") else f"**/{pattern}"
        starts = [anchored, anchored.replace("**/", "")]
        if pattern == "." or any(fnmatchcase(path, start + end) for start in starts for end in ("", "/*")):
            return True
    return False


def _project_values(path: str) -> dict[str, Any]:
    values: dict[str, Any] | None = cache.recall(("project file", path))
    if values is None:
        from ctcc.driver.project_file import read_project_file

        stamps = cache.stamps([path])
        values = read_project_file(path)
        cache.remember(("project file", path), values, stamps)
    return values

"""What the user has asked of ctcc, in `ctcc.toml` and in CTCC_ variables. The variables win."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.target import target_hardware
from ctcc.errors import CtccError
from ctcc.switches import is_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ctcc.driver.watched import Watched
    from ctcc.machine.hardware import Hardware

PROJECT_FILE = "ctcc.toml"


class Preferences:
    """Those for the sources in `folder`: from the nearest file above it, or above the working folder."""

    def __init__(self, folder: str, watched: Watched) -> None:
        self._watched = watched
        self.file = _find_project_file(folder, watched) or _find_project_file(os.getcwd(), watched)
        self._values = _project_values(self.file) if self.file else {}
        self.has_exclusions = bool(self._values.get("exclude"))
        self.reproducible = bool(os.environ.get("SOURCE_DATE_EPOCH"))
        frozen = is_set("CTCC_FROZEN") if os.environ.get("CTCC_FROZEN") else self._values.get("frozen", False)
        self.frozen: bool = frozen or self.reproducible
        math = os.environ.get("CTCC_MATH") or self._values.get("math", "")
        if math.lower() not in ("", "exact", "fast"):
            raise CtccError(f"CTCC_MATH is {math!r}. Set it to 'exact' or 'fast'.")
        self.fast_math = math.lower() == "fast"
        # Chosen, as opposed to left at the default: only then does it overrule a lock.
        self.exact_math: bool = math.lower() == "exact"

    def target(self, cross: bool) -> tuple[Hardware | None, str]:
        """The hardware to build for (None for any), and why."""
        chosen = os.environ.get("CTCC_TARGET", "")
        origin = "CTCC_TARGET"
        if not chosen and self.file and "target" in self._values:
            chosen = self._values["target"]
            origin = f"{self.file}, line {self._values['lines']['target']}"
            beside = os.path.join(os.path.dirname(self.file), chosen)
            chosen = beside if "/" in chosen or os.path.isfile(beside) else chosen
        if not chosen:
            return None, "portable, the default"
        if cross and chosen.lower() == "native":
            return None, "portable, because this is a cross build"
        try:
            return target_hardware(chosen, self._watched), f"{chosen}, from {origin}"
        except CtccError as error:
            raise CtccError(f"{origin}: {error}") from error

    def excludes(self, source: str) -> bool:
        """Patterns are relative to the file. One with no folder in it matches at any depth."""
        if not self.file or not self._values.get("exclude"):
            return False
        from fnmatch import fnmatchcase

        root = os.path.dirname(self.file)
        path = os.path.relpath(os.path.realpath(os.path.dirname(source) or "."), root)
        path = os.path.normpath(f"{path}/{os.path.basename(source)}")
        for written in self._values["exclude"]:
            pattern = os.path.normpath(written.replace("\\", "/")).removeprefix(f"{root}/").lstrip("/")
            anchored = pattern if "/" in written.replace("\\", "/").rstrip("/") else f"**/{pattern}"
            starts = [anchored, anchored.replace("**/", "")]
            if pattern == "." or any(
                fnmatchcase(path, start + end) for start in starts for end in ("", "/*")
            ):
                return True
        return False


def _find_project_file(folder: str, watched: Watched) -> str | None:
    folder = os.path.realpath(folder)
    while True:
        path = os.path.join(folder, PROJECT_FILE)
        watched.add([path])
        # Anyone can leave a file in /tmp.
        if os.path.isfile(path) and os.stat(path).st_uid == os.geteuid():
            return path
        if folder == "/":
            return None
        folder = os.path.dirname(folder)


def _project_values(path: str) -> dict[str, Any]:
    values: dict[str, Any] | None = cache.recall(("project file", path))
    if values is None:
        from ctcc.driver.project_file import read_project_file

        stamps = cache.stamps([path])
        values = read_project_file(path)
        cache.remember(("project file", path), values, stamps)
    return values

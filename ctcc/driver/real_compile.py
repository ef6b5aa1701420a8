"""Remembers what compiling the real source gave besides its object, so that a rebuild can skip that."""

from __future__ import annotations

import os

from ctcc import cache
from ctcc.driver.process import Captured
from ctcc.toolchains.compiler import DEPENDENCY_VARIABLES, environment_digest
from ctcc.toolchains.gnu_options import Trait
from ctcc.toolchains.invocation import Role

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.plan import Plan
    from ctcc.toolchains.invocation import Invocation

# No plan notices an empty folder come or go.
_UNWATCHED_WARNING = "-Wmissing-include-dirs"


class RealCompile:
    """Made before that compile runs. The only side file that a plan with edits allows lists dependencies."""

    def __init__(self, invocation: Invocation, plan: Plan) -> None:
        self._key = ("real compile", plan.basis, invocation.options, plan.added, plan.compares_numbers)
        self._listings = cache.stamps(_dependency_files(invocation))
        # A link, or several sources, would list dependencies under other names.
        is_one_object = not invocation.links and len(invocation.sources) == 1
        self._can_be_kept = (
            bool(plan.basis)
            and (is_one_object or not invocation.words(Role.SIDE_OUTPUT))
            and Trait.VERBOSE not in invocation.traits
            and _UNWATCHED_WARNING not in invocation.words(Role.OTHER)
            and not any(name in os.environ for name in DEPENDENCY_VARIABLES)
        )

    def repeat(self) -> Captured | None:
        """Write the dependency file again, and give the messages. None if the compile must run."""
        if not self._can_be_kept or (known := cache.recall(self._key)) is None:
            return None
        stdout, stderr, audience, listings = known
        if (stdout or stderr) and audience != _audience():
            return None
        try:
            for path, content in listings.items():
                with open(path, "wb") as file:
                    file.write(content)
        except OSError:
            return None
        return Captured(False, stdout, stderr)

    def remember(self, result: Captured) -> None:
        listings = {}
        for path, before in self._listings.items():
            # Then the compiler has written its list elsewhere.
            if cache.stamp(path) == before or not os.path.isfile(path):
                return
            with open(path, "rb") as file:
                listings[path] = file.read()
        if self._can_be_kept:
            cache.remember(self._key, (result.stdout, result.stderr, _audience(), listings))


def _dependency_files(invocation: Invocation) -> list[str]:
    """Every one that the command names, or else the default."""
    side = [words for role, words in invocation.options if role == Role.SIDE_OUTPUT]
    named = [words[-1].removeprefix("-MF") for words in side if words[0].startswith("-MF")]
    named += [
        words[0].split(",")[-1]
        for words in side
        if words[0].startswith(("-Wp,-MD,", "-Wp,-MMD,", "-Wp,-MF,"))
    ]
    return named or [os.path.splitext(output)[0] + ".d" for output in invocation.outputs() if side]


def _audience() -> tuple[str, int | None]:
    """Messages follow the locale, the variables for colours and links, and the terminal's width."""
    return environment_digest(), os.get_terminal_size(2).columns if os.isatty(2) else None

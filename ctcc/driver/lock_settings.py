"""What is left of a lock's settings under today's knobs and the user's preferences."""

from __future__ import annotations

from ctcc.driver.lock import instructions_of
from ctcc.toolchains.knobs import without
from ctcc.toolchains.retired import retired_in, successor, without_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctcc.driver.lock import Lock
    from ctcc.driver.preferences import Preferences
    from ctcc.machine.hardware import Hardware
    from ctcc.toolchains.knobs import Settings


def settings_in_force(
    lock: Lock, family: str, hardware: Hardware | None, preferences: Preferences
) -> tuple[Settings, list[str]]:
    """And a sentence on each thing left out. With any, the lock's speed-up is of another build.

    The full target changes macros, so every object must have it or none. Nothing here is per file.
    """
    stored, left_out = lock.builds[family].settings, []
    settings = successor(stored)
    if retired := retired_in(stored):
        left_out.append(f"left out {' '.join(retired)}, which ctcc no longer has; tune again")
    if "target" in settings:
        target = instructions_of(hardware)
        if hardware is None or target != lock.instructions:
            left_out.append(
                f"left out the full target: it is for {lock.instructions}, and the target is {target}"
            )
            settings = without_target(settings)
        elif preferences.has_exclusions:
            left_out.append("left out the full target: ctcc.toml excludes sources")
            settings = without_target(settings)
    if "math" in settings and preferences.exact_math:
        left_out.append(f"left out math={settings['math']}: you asked for exact maths")
        settings = without(settings, {"math"})
    return settings, left_out

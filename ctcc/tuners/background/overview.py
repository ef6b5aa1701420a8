"""What `ctcc status` says of background sampling in a project."""

from pathlib import Path
from typing import Any

from ctcc.driver.background import IN_USE
from ctcc.driver.lock import Lock, settings_in_force
from ctcc.driver.preferences import Preferences
from ctcc.tuners.background import host, winners
from ctcc.tuners.background.idle import Idleness
from ctcc.tuners.background.rebuild import may_lose_to_plain, why_unused
from ctcc.tuners.background.state import Approval, folder_of, read_approval, read_findings

# Over the winner that was last applied. The two were not timed against each other.
_WORTH_A_REBUILD = 1.02


def overview(root: Path) -> dict[str, Any]:
    folder = folder_of(root)
    approval, findings = read_approval(folder), read_findings(folder)
    found, applied = (winners.read(folder, which) for which in (winners.FOUND, winners.APPLIED))
    unused = why_unused(root)
    return {
        "root": str(root),
        "state": _state(approval) if approval else "off",
        "trials": findings.trials,
        "nests": len(findings.nest_winners),
        "faster_nests": findings.faster_nests,
        "discarded": findings.discarded,
        "seconds_today": findings.seconds_today,
        "last_round": findings.outcome or None,
        "not_compared": list(findings.not_compared),
        "winner": found and describe_winner(found, root),
        "over_earlier": found and findings.over_earlier,
        "applied": applied and describe_winner(applied, root),
        "in_use": not unused and winners.read(folder, IN_USE) is not None,
        "unused_because": unused,
        "rebuild_pays": bool(
            approval
            and found
            and not unused
            and _pays(found, applied, root)
            and not may_lose_to_plain(approval, found)
        ),
    }


def _state(approval: Approval) -> str:
    if objection := approval.objection():
        return f"suspended: {objection}"
    if approval.folder.name not in [entry.name for entry in host.queued()]:
        return "on, with nothing queued"
    if place := Idleness(approval, foreground=False).wrong_place():
        return f"paused: {place}"
    if not host.has_worker():
        return "queued; the next build starts a worker"
    return host.doing().get(approval.folder.name, "queued")


def describe_winner(lock: Lock, root: Path) -> dict[str, Any]:
    """With no speed-up if compiles would not build what was timed."""
    build, preferences = lock.builds[lock.family], Preferences(str(root))
    settings, left_out = settings_in_force(lock, lock.family, preferences.target()[0], preferences)
    return {
        "settings": {"compiler": lock.compiler} | settings,
        "speedup": None if left_out else build.speedup,
        "interval": None if left_out else build.interval,
    }


def _pays(found: Lock, applied: Lock | None, root: Path) -> bool:
    if describe_winner(found, root)["speedup"] is None:
        return False
    if applied is None or describe_winner(applied, root)["speedup"] is None:
        return True
    new, old = (lock.builds[lock.family] for lock in (found, applied))
    # An edited source has been compiled without its profile since.
    has_lost_profiles = bool(old.profile and applied.edited_inputs(root))
    return new.speedup > _WORTH_A_REBUILD * old.speedup or (
        has_lost_profiles and not found.edited_inputs(root)
    )

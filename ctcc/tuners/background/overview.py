"""What `ctcc status` says of background sampling in a project."""

from pathlib import Path
from typing import Any

from ctcc.driver.background import IN_USE
from ctcc.driver.lock import Lock, content_digest
from ctcc.tuners.background import host, winners
from ctcc.tuners.background.idle import Idleness
from ctcc.tuners.background.rebuild import why_unused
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
        "discarded": findings.discarded,
        "seconds_today": findings.seconds_today,
        "last_round": findings.outcome or None,
        "winner": found and _describe(found),
        "applied": applied and _describe(applied),
        "in_use": not unused and winners.read(folder, IN_USE) is not None,
        "unused_because": unused,
        "rebuild_pays": bool(approval and found and not unused and _pays(found, applied, root)),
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


def _describe(lock: Lock) -> dict[str, Any]:
    build = lock.builds[lock.family]
    settings = {"compiler": lock.compiler} | build.settings
    return {"settings": settings, "speedup": build.speedup, "interval": build.interval}


def _pays(found: Lock, applied: Lock | None, root: Path) -> bool:
    if applied is None:
        return True
    new, old = (lock.builds[lock.family] for lock in (found, applied))
    # An edited source has been compiled without its profile since.
    has_lost_profiles = bool(old.profile) and not _is_current(applied, root)
    return new.speedup > _WORTH_A_REBUILD * old.speedup or (has_lost_profiles and _is_current(found, root))


def _is_current(lock: Lock, root: Path) -> bool:
    return all(content_digest(f"{root}/{path}") == digest for path, digest in lock.inputs.items())

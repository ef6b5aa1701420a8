"""Drains this host's queue. Run as a module, it is the worker, whose standard input is the lock it holds."""

import time
from collections import Counter
from pathlib import Path

from ctcc import cache
from ctcc.driver.background import project_folder
from ctcc.errors import CtccError
from ctcc.file_lock import release_lock, take_lock
from ctcc.tuners.background import host
from ctcc.tuners.background.idle import Idleness
from ctcc.tuners.background.state import Approval, read_approval, read_findings
from ctcc.tuners.background.supervision import RoundEnding, note_failure, run_round, sweep
from ctcc.tuning.results import Observer

_POLL_SECONDS = 0.5
_MOST_CRASHES = 3
_LONGEST_WAIT_SECONDS = 48 * 3600


class Worker:
    """Its maker holds the worker's lock."""

    def __init__(self, foreground: bool, observer: Observer) -> None:
        self._foreground, self._observer = foreground, observer
        self._crashes: Counter[str] = Counter()
        self._elsewhere: set[Path] = set()

    def work_left(self) -> list[Path]:
        if not self._foreground and host.is_wanted_in_foreground():
            return []
        return [entry for entry in host.queued() if entry not in self._elsewhere]

    def drain(self) -> bool:
        """False if it gave up waiting."""
        sweep()
        last_worked = time.monotonic()
        while entries := self.work_left():
            if any(self._attend_to(entry) for entry in entries):
                last_worked = time.monotonic()
            elif time.monotonic() - last_worked > _LONGEST_WAIT_SECONDS:
                return False
            else:
                time.sleep(_POLL_SECONDS)
        return True

    def _attend_to(self, entry: Path) -> bool:
        """False if it has to wait."""
        try:
            approval = read_approval(Path(project_folder(entry.name)))
            if approval and (obstacle := self._obstacle(entry, approval)):
                host.say_doing(entry.name, f"paused: {obstacle}")
                return False
            if approval and not approval.objection():
                self._sample(entry, approval)
                return True
        except (CtccError, OSError) as error:
            self._observer.note(str(error))
        entry.unlink(missing_ok=True)
        return True

    def _obstacle(self, entry: Path, approval: Approval) -> str | None:
        idleness = Idleness(approval, self._foreground)
        if place := idleness.wrong_place():
            self._elsewhere.add(entry)
            return place
        spent = read_findings(approval.folder).seconds_today >= approval.limits.daily_seconds
        return "today's time is spent" if spent and not self._foreground else idleness.obstacle()

    def _sample(self, entry: Path, approval: Approval) -> None:
        queued_at = cache.stamp(str(entry))
        host.say_doing(entry.name, host.SAMPLING)
        self._observer.note(f"Sampling {approval.project.root}")
        ending = run_round(approval, self._foreground, self._observer)
        self._crashes[entry.name] += ending is RoundEnding.CRASHED
        if self._crashes[entry.name] >= _MOST_CRASHES:
            del self._crashes[entry.name]
            note_failure(approval, f"the sampler crashed or was killed {_MOST_CRASHES} times")
            ending = RoundEnding.DONE
        # A build in the meantime has queued the project anew.
        if ending is RoundEnding.DONE and cache.stamp(str(entry)) == queued_at:
            entry.unlink(missing_ok=True)


class _Log(Observer):
    def note(self, text: str) -> None:
        print(text, flush=True)


def main() -> None:
    worker = Worker(foreground=False, observer=_Log())
    while worker.drain():
        # A compile that queues from now on starts its own worker; one just before counted on this one.
        release_lock(0)
        if not (worker.work_left() and take_lock(0)):
            return


if __name__ == "__main__":
    main()

"""A runner that works only while the machine is idle, and keeps no timing that was disturbed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ctcc.tuners.background import host
from ctcc.tuners.background.idle import Idleness
from ctcc.tuners.background.state import Approval, read_findings, write_findings
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.results import Costs, TimeAccount, TrialOutcome
from ctcc.tuning.runner import Rejected
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import BuildFailure, Rules, Subject, TrialBuild

# The search aims at the day's budget; this much more lets it confirm what it has found.
_OVERRUN = 1.25
_POLL_SECONDS = 0.5
Timed = TypeVar("Timed")


class OutOfTime(Exception):
    """Not a CtccError, which a search may take for a fault of the candidate."""


class RoundAccount:
    """A round's findings, saved as they change, so that a kill cannot reset the day's budget."""

    def __init__(self, approval: Approval, foreground: bool) -> None:
        self.approval, self.foreground = approval, foreground
        self.findings = read_findings(approval.folder)
        self._since = time.monotonic()

    def save(self, waited: float = 0.0) -> None:
        now = time.monotonic()
        if not self.foreground:
            self.findings.spend(now - self._since - waited)
        self._since = now
        write_findings(self.approval.folder, self.findings)

    def is_overspent(self) -> bool:
        spent = self.findings.seconds_today + time.monotonic() - self._since
        return not self.foreground and spent > _OVERRUN * self.approval.limits.daily_seconds


class Quiet:
    """Waits for the machine to be idle, and repeats a timing that was disturbed."""

    def __init__(self, account: RoundAccount, while_waiting: Callable[[], None] = lambda: None) -> None:
        self._account, self._idleness = account, Idleness(account.approval, account.foreground)
        self._while_waiting, self.waited = while_waiting, 0.0

    def run(self, timing: Callable[[], Timed]) -> Timed:
        self.wait(with_load=False)
        while True:
            load = self._idleness.watch()
            try:
                costs = timing()
                if not self._idleness.was_disturbed(load):
                    return costs
            except Rejected as rejected:
                if rejected.outcome is not TrialOutcome.TIMED_OUT or not self._idleness.was_disturbed(load):
                    raise
            self._account.findings.discarded += 1
            self._account.save()
            self.wait(with_load=True)

    def wait(self, with_load: bool) -> None:
        if self._account.is_overspent():
            raise OutOfTime
        name, started, paused = self._account.approval.folder.name, time.monotonic(), False
        while obstacle := self._idleness.obstacle(with_load or paused):
            paused = True
            host.say_doing(name, f"paused: {obstacle}")
            time.sleep(_POLL_SECONDS)
            self._while_waiting()
        if paused:
            waited = time.monotonic() - started
            self.waited += waited
            self._account.save(waited)
            host.say_doing(name, host.SAMPLING)


class QuietRunner(LocalRunner):
    def __init__(self, account: RoundAccount, subject: Subject, rules: Rules | None = None) -> None:
        super().__init__(subject, rules)
        self._account, self._quiet = account, Quiet(account, lambda: self.processes.raise_if_stopped())

    def build(self, batch: Sequence[Settings]) -> list[TrialBuild | BuildFailure]:
        self._account.save()
        self._quiet.wait(with_load=False)
        return super().build(batch)

    def calibrate(self, baseline: TrialBuild) -> list[Costs]:
        def afresh() -> list[Costs]:
            self._baseline = None
            return LocalRunner.calibrate(self, baseline)

        return super().calibrate(baseline) if baseline is self._baseline else self._quiet.run(afresh)

    def run(self, build: TrialBuild) -> Costs:
        return self._quiet.run(lambda: LocalRunner.run(self, build))

    def account(self) -> TimeAccount:
        spent = super().account()
        return replace(spent, own=spent.own - self._quiet.waited)

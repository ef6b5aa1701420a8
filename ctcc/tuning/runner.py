"""The seam between a search and the machine: real runs and replayed ones look alike."""

from collections.abc import Sequence
from typing import Protocol

from ctcc.tuning.results import Costs, Outcome, TimeAccount
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import Build, BuildFailure


class Rejected(Exception):
    """A run showed that this build cannot win."""

    def __init__(self, build: Build, outcome: Outcome, detail: str) -> None:
        super().__init__(detail)
        self.build, self.outcome, self.detail = build, outcome, detail


class Runner(Protocol):
    workers: int
    exact: bool  # costs have no noise, so one run decides

    def build(self, batch: Sequence[Settings]) -> list[Build | BuildFailure]:
        """Build all of these, in parallel, and return when none is still building."""

    def calibrate(self, baseline: Build) -> list[Costs]:
        """Learn what a right run looks like, and give the costs seen. CtccError if it cannot be tuned."""

    def run(self, build: Build) -> Costs:
        """Run every workload once and check it. Raises Rejected, but never for the baseline."""

    def take_notes(self) -> list[str]:
        """What the user should be told, since the last call."""

    def account(self) -> TimeAccount:
        """Where the time has gone so far."""

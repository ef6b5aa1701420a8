"""The seam between a search and the machine: real runs and replayed ones look alike."""

import functools
from collections.abc import Callable, Sequence
from typing import ParamSpec, Protocol, TypeVar, runtime_checkable

from ctcc.tuning.results import Costs, TimeAccount, TrialOutcome
from ctcc.tuning.space import Settings
from ctcc.tuning.subject import BuildFailure, TrialBuild

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Rejected(Exception):
    """A run showed that this build cannot win."""

    def __init__(self, build: TrialBuild, outcome: TrialOutcome, detail: str) -> None:
        super().__init__(detail)
        self.build, self.outcome, self.detail = build, outcome, detail


class Moved(Exception):
    """The machine was lost. The next run is on another, and must not be compared with those before."""


def repeated_if_moved(comparison: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """All the runs of a comparison are from one machine, so it starts again on the next."""

    @functools.wraps(comparison)
    def repeat(*arguments: Arguments.args, **options: Arguments.kwargs) -> Value:
        while True:
            try:
                return comparison(*arguments, **options)
            except Moved:
                continue

    return repeat


class Runner(Protocol):
    workers: int
    exact: bool  # costs have no noise, so one run decides

    def build(self, batch: Sequence[Settings]) -> list[TrialBuild | BuildFailure]:
        """Build all of these, in parallel, and return when none is still building."""

    def calibrate(self, baseline: TrialBuild) -> list[Costs]:
        """Learn what a right run looks like, and give the costs seen. CtccError if it cannot be tuned."""

    def run(self, build: TrialBuild) -> Costs:
        """Run every workload once and check it. Raises Rejected, but never for the baseline."""

    def take_notes(self) -> list[str]:
        """What the user should be told, since the last call."""

    def account(self) -> TimeAccount:
        """Where the time has gone so far."""


@runtime_checkable
class Fleet(Protocol):
    """A Runner that has several machines to choose from. Its `run` can raise Moved."""

    @property
    def hosts(self) -> int:
        """How many there are now."""

    def on_each_host(self, work: Callable[[Runner], None]) -> None:
        """Call `work` for every idle machine, until no call is left that is still working.

        The calls take turns: one gives way to another only while it waits for its runner.
        """

    def fetch(self, builds: Sequence[TrialBuild]) -> None:
        """Have these ready on the machine that runs next, so that none is built between two runs."""

"""The interface of every strategy."""

from typing import NamedTuple, Protocol

from ctcc.tuning.results import Trial
from ctcc.tuning.space import Settings


class Proposal(NamedTuple):
    settings: Settings
    origin: str


class Strategy(Protocol):
    def ask(self) -> Proposal | None:
        """Canonical settings never asked for or told before; None when none are left.

        It may be called several times before `tell`, to fill a batch.
        """

    def tell(self, trial: Trial) -> None:
        """Also told are the baseline and earlier trials, which it never proposed."""

"""A search's progress, on standard error."""

import os
import sys
import time

from ctcc.report.terminal import describe_settings
from ctcc.tuning.results import Observer, Stage, Trial, TrialOutcome

_STAGES = {
    Stage.RACE: "Timing the best few again",
    Stage.PRUNE: "Removing the knobs that do not matter",
    Stage.CONFIRM: "Confirming on fresh runs",
}
_ORIGINS = {"plain": "the reference for that compiler", "incumbent": "what you get without this search"}
_BAR_WIDTH = 20
_ERASE_LINE = "\x1b[K"


class Progress(Observer):
    """One line for each trial, so that a log keeps them too. A terminal has a bar below them.

    The bar is drawn only between runs: a thread that animated it would disturb the timings.
    """

    def __init__(self, trials: int | None) -> None:
        self._total = f"/{trials}" if trials else ""
        self._best = 1.0
        self._started = time.monotonic()
        self._ends: float | None = None
        self._is_terminal = bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def stage(self, stage: Stage) -> None:
        if stage in _STAGES:
            self.note(f"{_STAGES[stage]}...")

    def note(self, text: str) -> None:
        self._write(f"{text}\n")

    def time_left(self, seconds: float) -> None:
        self._ends = time.monotonic() + seconds if seconds else None
        self._write("")

    def trial(self, trial: Trial) -> None:
        if trial.outcome is TrialOutcome.MEASURED and trial.speedup:
            outcome = f"{trial.speedup:.2f}×" + (" *" if trial.speedup > self._best else "")
            self._best = max(self._best, trial.speedup)
        else:
            outcome = trial.outcome.value.replace("-", " ")
        count = f"{trial.number}{self._total}"
        why = f"  ({_ORIGINS[trial.origin]})" if trial.origin in _ORIGINS else ""
        if trial.outcome is TrialOutcome.DUPLICATE:
            why += f"  ({trial.detail})"
        elif trial.detail:
            why += f"\n{'':9}{trial.cause if trial.cause.isprintable() else repr(trial.cause)}"
        self.note(f"{count:>7}  {outcome:<12}  {describe_settings(trial.settings)}{why}")

    def _write(self, text: str) -> None:
        if self._is_terminal:
            text = f"{_ERASE_LINE}{text}{self._bar()}"
        print(text, end="", file=sys.stderr, flush=True)

    def _bar(self) -> str:
        """It leaves the cursor at its start, for whatever is written next."""
        if self._ends is None:
            return ""
        now = time.monotonic()
        spent, left = now - self._started, max(1.0, self._ends - now)
        done = round(_BAR_WIDTH * spent / (spent + left))
        length = f"{left:.0f} s" if left < 90 else f"{left / 60:.0f} min"
        return f"[{'#' * done:-<{_BAR_WIDTH}}] about {length} left\r"

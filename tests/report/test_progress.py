import sys

import pytest

from ctcc.report.progress import Progress
from ctcc.tuning.results import Trial, TrialOutcome


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_bar_and_every_log_the_cause(capsys, monkeypatch, is_terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    progress = Progress(10)
    progress.time_left(600)
    progress.trial(
        Trial({}, TrialOutcome.WRONG_OUTPUT, detail="'1.1' for '1.2'; --tolerance 0.1 would accept that")
    )
    shown = capsys.readouterr().err
    assert "--tolerance 0.1" in shown
    assert shown.endswith("min left\r") == ("\x1b" in shown) == is_terminal
    progress.time_left(0)
    assert "left" not in capsys.readouterr().err

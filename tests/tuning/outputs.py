"""An expected output, learnt from texts that stand for runs of the baseline."""

import re

from ctcc.tuning.expected_output import ExpectedOutput, Output


def learnt(*runs, ignore=(), tolerance=None):
    patterns = [re.compile(pattern, re.MULTILINE) for pattern in ignore]
    expected = ExpectedOutput("stdout", Output(runs[0].encode()), patterns, tolerance)
    for run in runs[1:]:
        expected.learn(Output(run.encode()))
    expected.allow_coarse_timings(run_seconds=0.045)
    return expected


def accepts(expected, text):
    return expected.difference(Output(text.encode())) is None

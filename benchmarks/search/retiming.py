"""Scoring the builds that each method chose, on runs that took no part in any choice."""

import shutil
import tempfile
from pathlib import Path

import msgspec

from benchmarks.search.workspace import WINNER, Saved, load, output_of, save
from ctcc.searching.machine_code import fingerprint_and_size
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Comparison


class Score(msgspec.Struct):
    speedup: float
    interval: tuple[float, float]
    same_output: bool = True


class Retiming(Saved):
    rounds: int
    control: Score  # a second copy of the baseline
    scores: dict[str, Score]  # by the fingerprint of the machine code

    def of(self, program: Path) -> Score:
        return self.scores[_fingerprint(program)]


def time_programs(programs: list[Path], rounds: int) -> list[Comparison]:
    """Against the first. All run from paths of one length, since that length moves the stack."""
    with tempfile.TemporaryDirectory(prefix="ctcc-retiming-") as scratch:
        copies = [shutil.copy(each, f"{scratch}/{WINNER}{index:02d}") for index, each in enumerate(programs)]
        return compare_launches([Launch((copy,)) for copy in copies], rounds)


def retime(baseline: Path, winners: list[Path], rounds: int, saved_at: Path) -> Retiming:
    """Any new winner has all timed again, since only interleaved runs can be compared."""
    distinct = {_fingerprint(winner): winner for winner in winners}
    saved = load(saved_at, Retiming)
    if saved and saved.rounds >= rounds and distinct.keys() <= saved.scores.keys():
        return saved
    expected = output_of(baseline)
    scores = {_fingerprint(baseline): Score(1.0, (1.0, 1.0))}
    for key, winner in distinct.items():
        if key not in scores and output_of(winner) != expected:
            scores[key] = Score(1.0, (1.0, 1.0), same_output=False)
    timed = {key: winner for key, winner in distinct.items() if key not in scores}
    comparisons = time_programs([baseline, baseline, *timed.values()], rounds)
    _, control, *others = (Score(each.speedup, each.interval) for each in comparisons)
    result = Retiming(rounds, control, scores | dict(zip(timed, others, strict=True)))
    save(saved_at, result)
    return result


def _fingerprint(program: Path) -> str:
    return fingerprint_and_size(program)[0]

import pytest

from benchmarks.search.uniform import RandomStrategy
from ctcc.errors import CtccError
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.measure import compare_launches
from ctcc.tuning.plan import SearchPlan
from ctcc.tuning.results import Observer, TrialOutcome
from ctcc.tuning.search import search
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.subject import Rules, TrialBuild
from tests.tuning.programs import Scripts, shell, trials_of

MEASURED, WRONG = TrialOutcome.MEASURED, TrialOutcome.WRONG_OUTPUT


def outcomes(*arguments, **options):
    return [trial.outcome for trial in trials_of(*arguments, **options)]


def search_scripts(folder, scripts, rules):
    space = Space([Knob("script", tuple(map(str, range(1, len(scripts)))))])
    with LocalRunner(Scripts(scripts, folder), rules, workers=2) as runner:
        return search(runner, space, RandomStrategy(space), SearchPlan(trials=9, seconds=4))


def test_every_way_of_going_wrong_is_named(tmp_path):
    scripts = ["echo 1", "echo  1", "echo 2", "echo 1; exit 3", "kill -SEGV $$", "sleep 60", "echo 1"]
    assert outcomes(tmp_path, scripts) == [
        *(MEASURED, WRONG, WRONG),
        *(TrialOutcome.CRASHED, TrialOutcome.TIMED_OUT, TrialOutcome.DUPLICATE),
    ]


def test_every_run_is_checked(tmp_path):
    second_run_differs = "test -e ran && echo 2 || echo 1; touch ran"
    assert outcomes(tmp_path, ["echo 1", second_run_differs], pairs=2) == [WRONG]


def test_output_files_are_fresh_for_each_run_and_the_users_own_survives(tmp_path):
    (tmp_path / "out").write_text("precious")
    scripts = ["echo 1 >> out; : > new", "echo 1 > out; : > new", ": > new", "echo 2 > out; : > new"]
    assert outcomes(tmp_path, scripts, outputs=("out", "new")) == [MEASURED, WRONG, WRONG]
    with pytest.raises(CtccError, match="did not write out"):
        trials_of(tmp_path, ["true"], outputs=("out",))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "precious"}


def test_training_runs_do_not_overlap(tmp_path):
    class Trained:
        def build(self, settings, workshop):
            return workshop.train(shell("mkdir busy && sleep 0.03 && rmdir busy", cwd=str(tmp_path))).status

    with LocalRunner(Trained(), workers=4) as runner:
        assert runner.build([{}] * 4) == [0] * 4


def test_an_unlabelled_coarse_clock_is_found_by_slowing_the_baseline(tmp_path):
    notes = []
    observer = Observer()
    observer.note = notes.append
    ticks_only_if_paused = "t=0; trap t=1 CONT; sleep 0.05; echo 42 $t"
    scripts = [ticks_only_if_paused, "echo 42 77", "echo 43 0"]
    assert outcomes(tmp_path, scripts, observer=observer) == [MEASURED, WRONG]
    assert "Not comparing" in notes[0]


def test_a_check_command_replaces_the_comparison(tmp_path):
    scripts = ["echo fine $$", "echo also fine", "echo broken", "echo fine; false"]
    assert outcomes(tmp_path, scripts, Rules(check="grep -q fine")) == [MEASURED, WRONG, WRONG]


@pytest.mark.parametrize(("higher_is_better", "best", "speedup"), [(False, "1", 4), (True, "2", 2)])
def test_a_metric_picks_the_winner_and_a_wrong_answer_never_wins(tmp_path, higher_is_better, best, speedup):
    scripts = [f"echo answer {a} score {s}" for a, s in [(7, 8), (7, 2), (7, 16), (6, 1), (6, 99), (7, "x")]]
    result = search_scripts(
        tmp_path, scripts, Rules(metric=r"score (\d+)", higher_is_better=higher_is_better)
    )
    assert (result.best, result.rejected) == ({"script": best}, 3)
    assert result.speedup == pytest.approx(speedup)
    assert result.time.running > 0


def test_the_smallest_right_build_wins_on_size(tmp_path):
    result = search_scripts(
        tmp_path, ["echo      1", "echo   1", "echo 2", "echo    1"], Rules(objective="size")
    )
    assert result.best == {"script": "1"}
    assert result.interval == pytest.approx((11 / 8, 11 / 8))


@pytest.mark.parametrize(
    ("script", "rules", "message"),
    [
        ("echo no such input >&2; exit 2", Rules(), "(?s)status 2.*no such input"),
        ("sleep 60", Rules(time_limit=0.1), "still running.*--timeout"),
        ("echo took $$ ms", Rules(), "nothing stable.*--check.*--ignore"),
        ("echo 1", Rules(check="false"), "failed --check"),
        ("echo 1", Rules(metric="time (.*)"), "--metric"),
        ("echo 1", Rules(ignore=("(",)), "not a regular expression"),
    ],
)
def test_a_baseline_that_cannot_be_tuned_gets_a_remedy(tmp_path, script, rules, message):
    with pytest.raises(CtccError, match=message):
        trials_of(tmp_path, [script], rules)


def test_a_baseline_too_fast_to_time_is_refused(monkeypatch):
    monkeypatch.setattr("ctcc.tuning.workload._SHORTEST_SECONDS", 5.0)  # however loaded the machine is
    with LocalRunner(None) as runner, pytest.raises(CtccError, match="too fast to time"):
        runner.calibrate(TrialBuild("", 0, (shell("echo 1"),)))


def test_launches_are_compared_with_the_first():
    rules = Rules(metric=r"cost \d+")
    comparisons = compare_launches([shell("echo ok cost 6"), shell("echo ok cost 2")], 6, rules)
    assert [comparison.interval for comparison in comparisons] == [(1, 1), pytest.approx((3, 3))]
    with pytest.raises(CtccError, match="bad"):
        compare_launches([shell("echo ok cost 6"), shell("echo bad cost 2")], 6, rules)

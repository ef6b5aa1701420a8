"""Files that a workload writes and that no option names."""

import subprocess

import pytest

from ctcc.errors import CtccError
from ctcc.tuning.results import Observer, TrialOutcome
from ctcc.tuning.subject import Rules
from tests.tuning.programs import trials_of

MEASURED, WRONG = TrialOutcome.MEASURED, TrialOutcome.WRONG_OUTPUT


def judged(folder, scripts, rules=None):
    """Each candidate's outcome, and the notes as one text."""
    notes, observer = [], Observer()
    observer.note = notes.append
    trials = trials_of(folder, [f"echo done; {each}" for each in scripts], rules, observer=observer)
    return [trial.outcome for trial in trials], "\n".join(notes)


@pytest.mark.parametrize(
    "script",
    [
        "echo {} > result.txt",
        "mkdir -p out/run; echo {} > out/run/field.csv",
        r"printf '\0{}' > field.bin",
        "echo {} > result.d",
        r"printf '\177ELF{}' > compiled.o",
        "echo {} > new; mv new result.txt",
        "echo {} > result.txt; touch -d 2001-01-01 result.txt",
        "test -e log || echo heading > log; echo sum {} took 0.$$ s >> log",
        "echo {} > run_$(date +%Y%m%d_%H%M%S_%N).yaml",
        "echo {} > out_$(ls | wc -l).txt",
        "echo {} > run-$(cat /proc/sys/kernel/random/uuid).txt",
        "echo energy {} wall time 0.$$ s > result.txt",
        "(echo {}; yes progress 5 | head -n $(ls | wc -l); echo end) > result.txt; : > m$$",
    ],
)
def test_a_wrong_file_is_rejected(tmp_path, script):
    outcomes, notes = judged(tmp_path, [script.format(41), script.format(41) + ";:", script.format(42)])
    assert outcomes == [MEASURED, WRONG]
    assert "Comparing what the workload writes" in notes


def test_a_file_outside_the_folder_is_seen_if_the_command_names_it(tmp_path):
    (folder := tmp_path / "work").mkdir()
    assert judged(folder, ["echo 1 > ../result", "echo 2 > ../result"])[0] == [WRONG]


def test_a_result_that_is_out_of_sight_gets_a_warning(tmp_path):
    assert "--output FILE" in judged(tmp_path, [":"])[1]


def test_a_stale_file_does_not_pass_for_a_written_one_nor_may_there_be_more(tmp_path):
    stale, extra = trials_of(tmp_path, ["echo 1 > result", ":", "echo 1 > result; echo 1 > errors"])
    assert "did not write result" in stale.detail
    assert "wrote errors" in extra.detail


def test_a_file_that_someone_saves_meanwhile_rejects_nothing(tmp_path):
    assert judged(tmp_path, ["echo 1", "echo 1; test -e draft || echo text > draft"])[0] == [MEASURED]


def test_a_file_that_another_process_writes_is_listed_and_one_that_it_reads_is_compared(tmp_path):
    (tmp_path / "result").touch()
    with (tmp_path / "other.log").open("w") as log, (tmp_path / "result").open() as result:
        other = subprocess.Popen(["sleep", "300"], stdin=result, stdout=log)
    try:
        script = "echo {} > result; echo {} >> other.log"
        outcomes, notes = judged(tmp_path, [script.format(*each) for each in ((1, 1), (1, 2), (2, 1))])
    finally:
        other.kill()
        other.wait()
    assert outcomes == [MEASURED, WRONG]
    assert "Not comparing other.log (another process" in notes


def test_what_the_first_run_builds_is_listed_and_may_differ(tmp_path):
    script = r"echo 1; test -e test.o || printf '\177ELF1' > test.o"
    outcomes, notes = judged(tmp_path, [script, r"echo 1; printf '\177ELF2' > test.o"])
    assert outcomes == [MEASURED]
    assert "Not comparing test.o (built by" in notes


def test_a_time_stamp_in_a_binary_file_is_listed(tmp_path):
    script = r"printf '\0%08d%060d' {} {} > field.h5"
    outcomes, notes = judged(tmp_path, [script.format("$$", 1), script.format("$$", 2)])
    assert outcomes == [WRONG]
    assert "bytes of field.h5 (they vary" in notes


@pytest.mark.parametrize(
    "script",
    ["head -c 5000 /dev/urandom > field; printf '\\0' >> field", "ls > field; echo . >> field; : > $$"],
)
def test_a_file_that_cannot_be_compared_stops_the_search_until_it_is_ignored(tmp_path, script):
    with pytest.raises(CtccError, match=r"--check CMD.*--ignore-file field"):
        judged(tmp_path, [f"echo 1; {script}"])
    outcomes, notes = judged(
        tmp_path, [f"echo 1; {script}", f"echo 1;  {script}"], Rules(ignore_files=("fi*",))
    )
    assert outcomes == [MEASURED]
    assert "Not comparing field (--ignore-file)" in notes


def test_a_file_that_was_longer_once_is_not_taken_for_a_log(tmp_path):
    script = "echo {} > result; test $(ls | wc -l) = 2 && echo progress >> result; : > $$"
    assert judged(tmp_path, [script.format(1), script.format(2)])[0] == [WRONG]


def test_a_file_too_long_to_keep_is_still_compared(tmp_path, monkeypatch):
    monkeypatch.setattr("ctcc.tuning.written_files.KEPT_BYTES", 4096)
    script = "(echo took 0.$$ s; seq 5000; echo {}; seq 5000) > result"
    assert judged(tmp_path, [script.format(1), script.format("'1'"), script.format(2)])[0] == [
        MEASURED,
        WRONG,
    ]


def test_a_crashed_builds_file_does_not_stay_behind(tmp_path):
    (tmp_path / "input").write_text("precious")
    trials_of(tmp_path, ["echo 1 > result", "echo 2 > result; kill -SEGV $$"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "input": "precious",
        "result": "1\n",
    }


def test_a_check_command_replaces_the_comparison_of_files_too(tmp_path):
    assert judged(tmp_path, ["echo 1 > result", "echo 2 > result"], Rules(check="true"))[0] == [MEASURED]


def test_an_accepted_exit_status_still_has_to_be_the_baselines(tmp_path):
    scripts = ["echo 1; exit 3", "echo 1;  exit 3", "echo 1", "echo 1; exit 4", "echo 2; exit 3"]
    with pytest.raises(CtccError, match="--exit-status 3"):
        judged(tmp_path, scripts)
    assert judged(tmp_path, scripts, Rules(exit_statuses=(3, 4)))[0] == [MEASURED, WRONG, WRONG, WRONG]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": float("nan")}, "--tolerance"),
        ({"abs_tolerance": -1.0}, "--abs-tolerance"),
        ({"abs_tolerance": float("nan")}, "--abs-tolerance"),
        ({"exit_statuses": (256,)}, "--exit-status 256"),
        ({"ignore_files": ("",)}, "--ignore-file"),
    ],
)
def test_a_senseless_option_is_refused(options, message):
    with pytest.raises(CtccError, match=message):
        Rules(**options)


def test_trials_are_stored_under_the_rules_that_judged_them():
    assert Rules().judging == (None, (), None, False, None)
    looser = [Rules(abs_tolerance=1e-9), Rules(exit_statuses=(1,)), Rules(ignore_files=("log",))]
    assert len({rules.judging for rules in [Rules(), *looser]}) == 4

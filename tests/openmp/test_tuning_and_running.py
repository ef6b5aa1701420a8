"""The programs print a cost that follows from their settings, so no test depends on the clock."""

import os
import signal

import pytest

from ctcc.searching.openmp.host import this_host
from ctcc.searching.openmp.program import Program
from ctcc.searching.openmp.stored import host_features, stored_best
from ctcc.searching.run_records import RunRecords
from ctcc.store.database import Store
from ctcc.tuning.results import Outcome, Trial
from tests.exploring import IS_O3, METRIC, ctcc, ctcc_json, explain, explore, refusal

pytestmark = pytest.mark.usefixtures("two_cpus")

LIKES_CHUNKS = """
    int squares[8], chunk; omp_sched_t kind; omp_get_schedule(&kind, &chunk);
    #pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 8; i++) squares[i] = i * i;
    printf("answer %d\\ncost %d\\n", squares[7], chunk == 16 ? 50 : 100);
    if (argc > 1 && !strcmp(argv[1], "die")) raise(SIGTERM);
    if (argc > 1) return getchar();
"""
SUMS_FASTER_ALONE = """
    double sum = 0;
    #pragma omp parallel for reduction(+:sum)
    for (int i = 1; i < 5000; i++) sum += 1.0 / i;
    printf("sum %.17g\\ncost %d\\n", sum, 50 * omp_get_max_threads());
"""
WINNER = {"omp_schedule": "dynamic", "omp_chunk": "16"}


def tune(folder, *arguments, budget=2, **options):
    return ctcc_json("omp", "tune", "--json", "--budget", budget, *METRIC, *arguments, cwd=folder, **options)


def store_verdict(path, settings, features=None):
    program = Program([str(path)])
    features = features or host_features(this_host())
    records = RunRecords("openmp", program.subject(), program.workload(), "libgomp", features)
    Store().add_runs([records.of_trial(Trial(settings, Outcome.MEASURED, 2.0), "confirmation")])
    return program


def test_run_starts_what_tune_found_until_the_program_changes(build, tmp_path):
    build(LIKES_CHUNKS)
    untuned = ctcc("omp", "run", "--", "./app", cwd=tmp_path)
    assert "cost 100" in untuned.stdout and "has no stored settings" in untuned.stderr
    found = tune(tmp_path, "--report", "page.html", "--", "./app")
    assert (found["best"], found["speedup"], found["rejected"]) == (WINNER, pytest.approx(2), 0)
    assert found["reproduce"] == ["env OMP_SCHEDULE=dynamic,16 ./app"]
    assert "Run it without ctcc" in (tmp_path / "page.html").read_text()

    tuned = ctcc("omp", "run", "--", "./app", "read", cwd=tmp_path, input="A")
    assert (tuned.returncode, tuned.stdout) == (ord("A"), "answer 49\ncost 50\n")
    assert "tuned with other arguments" in tuned.stderr
    assert ctcc("omp", "run", "./app", "die", cwd=tmp_path).returncode == -signal.SIGTERM

    build(LIKES_CHUNKS + 'puts("more");')
    changed = ctcc("omp", "run", "--print", "--", "./app", cwd=tmp_path)
    assert changed.stdout == "./app\n" and "has changed" in changed.stderr


@pytest.mark.needs("clang-19")
def test_a_script_is_tuned_through_to_its_program(build, tmp_path):
    build(LIKES_CHUNKS, "clang-19")
    (tmp_path / "start.sh").write_text("./app\n")
    found = tune(tmp_path, "--", "sh", "start.sh")
    assert (found["library"], found["best"]) == ("libomp", WINNER)
    assert ctcc_json("omp", "run", "--json", "--", "sh", "start.sh", cwd=tmp_path)["settings"] == WINNER
    build(LIKES_CHUNKS + 'puts("more");', "clang-19")
    assert "has changed" in ctcc("omp", "run", "--", "sh", "start.sh", cwd=tmp_path).stderr


def test_a_reduction_is_explained_and_needs_a_tolerance(build, tmp_path):
    build(SUMS_FASTER_ALONE)
    only_threads = os.environ | {"OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"}
    strict = tune(tmp_path, "--", "./app", budget=3, env=only_threads)
    assert strict["rejected"] and not strict["confirmed"]
    assert "Your OMP_PROC_BIND=false stays." in strict["notes"]
    assert "reduction" in strict["notes"][-1] and "--tolerance 1e-1" in strict["notes"][-1]
    assert tune(tmp_path, "--tolerance", "1e-9", "--", "./app", env=only_threads)["best"] == {
        "omp_threads": "1"
    }


def test_commands_that_cannot_be_tuned_are_refused_with_the_cause(build, tmp_path):
    build("return 0;", flags=())
    assert "loads no OpenMP runtime" in refusal(ctcc("omp", "tune", "--", "./app", cwd=tmp_path))
    assert "exited with status 1" in refusal(ctcc("omp", "tune", "--", "false", cwd=tmp_path))
    assert "Write it as ./app" in refusal(ctcc("omp", "run", "--", "app", cwd=tmp_path))
    for words in ("trace --trace app ./app", "tune --report app.c ./app --input=app.c"):
        assert "overwrite an input" in refusal(ctcc("omp", *words.split(), cwd=tmp_path))


def test_stored_words_that_are_no_knobs_reach_nothing(build):
    stored = {"LD_PRELOAD": "x.so", "omp_threads": "999", "omp_wait": "soon", "omp_schedule": "guided"}
    assert stored_best(store_verdict(build(LIKES_CHUNKS), stored), this_host())[0] == {
        "omp_schedule": "guided"
    }


def test_the_users_variable_beats_a_stored_setting(build, monkeypatch):
    program = store_verdict(build(LIKES_CHUNKS), {"omp_threads": "1", **WINNER})
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    settings, [note] = stored_best(program, this_host())
    assert settings == WINNER and "OMP_NUM_THREADS stays" in note


def test_settings_tuned_on_more_cpus_are_not_used(build):
    program = store_verdict(build(LIKES_CHUNKS), WINNER, host_features(this_host()) | {"cpus": 4096})
    settings, [note] = stored_best(program, this_host())
    assert not settings and "other CPUs" in note


def test_explore_tunes_flags_and_settings_together_and_keeps_them_apart(tmp_path):
    body = LIKES_CHUNKS.replace("chunk == 16 ? 50 : 100", "(chunk == 16 ? 25 : 50) * (2 - built_at_o3())")
    headers = "".join(f"#include <{name}.h>\n" for name in ("omp", "signal", "stdio", "string"))
    (tmp_path / "app.c").write_text(f"{headers}{IS_O3}int main(int argc, char **argv) {{{body}}}")
    command = ("gcc", "-O2", "-fopenmp", "app.c", "-o", "app")
    found = explore(tmp_path, *METRIC, *command, trials=3)
    assert found["speedup"] == pytest.approx(4) and WINNER.items() <= found["best"].items()
    assert found["start_with"] == ["env", "OMP_SCHEDULE=dynamic,16"]
    ran = ctcc("omp", "run", "--", "./app", cwd=tmp_path)
    assert ("cost 25" in ran.stdout, ran.stderr) == (True, "")
    plain = explain(tmp_path, *command)
    assert "confirmed 2.00×" in plain["reason"] and "omp_" not in str(plain)

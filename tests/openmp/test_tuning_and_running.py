"""The programs print a cost that follows from their settings, so no test depends on the clock."""

import os
import signal
from types import SimpleNamespace

import pytest

from benchmarks.level_probe import IS_O3
from ctcc.searching import launch_tuning
from ctcc.searching.openmp.host import this_host
from ctcc.searching.openmp.program import Program, host_features
from ctcc.searching.records import RunRecords
from ctcc.store.database import Store
from ctcc.tuners.openmp.running import stored_start
from ctcc.tuning.plan import Budget
from ctcc.tuning.processes import Launch
from ctcc.tuning.results import Observer, Trial, TrialOutcome
from ctcc.tuning.space import Knob, Space
from ctcc.tuning.subject import Rules
from tests.exploring import METRIC, ctcc, ctcc_json, explain, explore, refusal
from tests.lean import costly_imports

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
    Store().add([records.of_trial(Trial(settings, TrialOutcome.MEASURED, 2.0), "confirmation")])
    return [str(path)]


def test_run_starts_what_tune_found_until_the_program_changes(build, tmp_path):
    build(LIKES_CHUNKS)
    untuned = ctcc("omp", "run", "--", "./app", cwd=tmp_path)
    assert "cost 100" in untuned.stdout and "has no stored settings" in untuned.stderr
    found = tune(tmp_path, "--report", "page.html", "--", "./app")
    assert (found["best"], found["speedup"], found["rejected"]) == (WINNER, pytest.approx(2), 0)
    assert found["reproduce"] == ["env OMP_SCHEDULE=dynamic,16 ./app"]
    assert "Run it without ctcc" in (tmp_path / "page.html").read_text()

    assert not costly_imports("omp", "run", "--", "./app", cwd=tmp_path)
    tuned = ctcc("omp", "run", "--", "./app", "--check", cwd=tmp_path, input="A")
    assert (tuned.returncode, tuned.stdout) == (ord("A"), "answer 49\ncost 50\n")
    assert "tuned with other arguments" in tuned.stderr
    assert "put env before ctcc" in ctcc("omp", "run", "--", "env", "./app", cwd=tmp_path).stderr
    assert ctcc("omp", "run", "./app", "die", cwd=tmp_path).returncode == -signal.SIGTERM

    build(LIKES_CHUNKS + 'puts("more");')
    changed = ctcc("omp", "run", "--print", "--", "./app", cwd=tmp_path)
    assert changed.stdout == "./app\n" and "has changed" in changed.stderr


@pytest.mark.needs("clang-19")
def test_a_script_is_tuned_through_to_its_program(build, tmp_path):
    build(LIKES_CHUNKS, "clang-19")
    (tmp_path / "start.sh").write_text("./app\n")
    found = tune(tmp_path, "--", "sh", "start.sh", "--check")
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
    failed = refusal(ctcc("omp", "tune", "--", "false", cwd=tmp_path))
    assert "exited with status 1" in failed and "--timeout" not in failed
    assert "--timeout" in refusal(ctcc("omp", "tune", "--timeout=0.2", "--", "sleep", "9", cwd=tmp_path))
    assert "Write it as ./app" in refusal(ctcc("omp", "run", "--", "app", cwd=tmp_path))
    for words in ("trace --trace app ./app", "tune --report app.c ./app --input=app.c"):
        assert "overwrite an input" in refusal(ctcc("omp", *words.split(), cwd=tmp_path))


def test_stored_words_that_are_no_knobs_reach_nothing(build):
    stored = {"LD_PRELOAD": "x.so", "omp_threads": "999", "omp_wait": "soon", "omp_schedule": "guided"}
    assert stored_start(store_verdict(build(LIKES_CHUNKS), stored))[0] == {"omp_schedule": "guided"}


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "OMP_NUM_THREADS_ALL"])
def test_the_users_threads_stay_and_too_many_get_a_warning(build, monkeypatch, variable):
    command = store_verdict(build(LIKES_CHUNKS), {"omp_threads": "1", **WINNER})
    monkeypatch.setenv(f"{variable.removesuffix('_ALL')}_DEV", "9")
    assert stored_start(command)[1]["OMP_NUM_THREADS"] == "1"
    monkeypatch.setenv(variable, "64,2")
    settings, _, _, (stays, warning) = stored_start(command)
    assert settings == WINNER and f"{variable} stays" in stays
    assert warning.startswith("Warning: 64 threads will share")
    assert ("if the runtime reads" in warning) == variable.endswith("_ALL")


def test_settings_tuned_on_more_cpus_are_not_used_and_a_new_verdict_is(build):
    command = store_verdict(build(LIKES_CHUNKS), WINNER, host_features(this_host()) | {"cpus": 4096})
    settings, _, _, notes = stored_start(command)
    assert not settings and "other CPUs" in notes[0]
    assert stored_start(store_verdict(command[0], WINNER))[0] == WINNER


@pytest.mark.parametrize(("later_cost", "speedup"), [(100, 1), (80, 1.25)])
def test_a_gain_is_claimed_only_as_far_as_it_lasts(tmp_path, monkeypatch, later_cost, speedup):
    """The setting halves the cost until the first pause."""
    (tmp_path / "tuned").write_text("50")
    pause = SimpleNamespace(sleep=lambda _: (tmp_path / "tuned").write_text(str(later_cost)))
    monkeypatch.setattr(launch_tuning, "time", pause)
    script = '[ -z "$1" ] && cost=100 || read cost <tuned; echo "answer 42"; echo "cost $cost.0$$"'

    def launch(settings):
        return Launch(("sh", "-c", script, "sh", settings.get("knob", "")), cwd=str(tmp_path))

    launches = launch_tuning.Launches(Space([Knob("knob", ("on",))]), launch, [{"knob": "on"}])
    records, rules = RunRecords("openmp", "a" * 32, "b" * 32, "libgomp"), Rules(metric=r"cost (\S+)")
    summary = launch_tuning.tune_launches(launches, records, rules, Budget(1, None), Observer())
    assert summary["speedup"] == pytest.approx(speedup, rel=0.01)
    assert Store().runs("openmp")[-1].settings == summary["best"] == ({"knob": "on"} if speedup > 1 else {})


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

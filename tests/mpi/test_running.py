import json
import os
import shutil
import subprocess
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from ctcc.driver.target import this_machine
from ctcc.learning.mpi_model import MODEL_FILE, MeasuredSettings, MpiModel, Rule, load_mpi_model, on_machine
from ctcc.tuners.mpi.deciding import predict
from ctcc.tuners.mpi.job import History, MpiJob
from ctcc.tuners.mpi.parameters import PORTFOLIO
from ctcc.tuners.mpi.profile import CallTotals
from tests.lean import costly_imports
from tests.mpi.launching import MPICH, OPEN_MPI, ctcc_mpi, explained

WATCHED = {"openmpi": "OMPI_MCA_btl_vader_max_send_size", "mpich": "UCX_MM_SEG_SIZE"}


@pytest.fixture(autouse=True)
def _model_of_sizes_alone(ctcc_home):
    """The shipped rules differ by machine, and read timings, which depend on its load."""
    libraries = {
        name: model_choosing(PORTFOLIO[name.partition("-")[0]][0], above={"typical_bytes": 8192})
        for name in ("openmpi-4", "openmpi-5", "mpich-4-ch4:ucx")
    }
    (ctcc_home / MODEL_FILE).write_bytes(msgspec.json.encode(MpiModel(libraries=libraries)))


def model_choosing(settings, above):
    shipped = load_mpi_model(frozen=True, warn=None).libraries["openmpi-4"]
    return replace(shipped, rules=[Rule(above, {}, 9, 3, [MeasuredSettings(settings, 2, 1)])])


def test_the_first_run_is_profiled_and_the_next_is_predicted(mpi, monkeypatch):
    variable = WATCHED[mpi.family]
    monkeypatch.setenv("WATCHED", variable)
    job = mpi.job("actor.c", "echo", 12000)
    first = ctcc_mpi("run", "--", *job, input="hello\n")
    assert first.stdout == f"hello\n{variable}=\n"
    assert "The next one gets other settings" in first.stderr

    decision = explained(job)
    assert (decision["source"], decision["profile"]["typical_bytes"]) == ("model", 12000)
    assert "typical_bytes" in decision["reduct"]
    expected = f"{variable}={decision['variables'][variable]}\n"
    second = ctcc_mpi("run", *job, input="hello\n")
    assert (second.stdout, second.stderr) == ("hello\n" + expected, "")

    script = ctcc_mpi("run", "--print", "--", *job).stdout
    assert subprocess.run(["sh", "-c", script], input="", capture_output=True, text=True).stdout == expected
    assert decision["rule"]["text"] in ctcc_mpi("run", "--explain", "--", *job).stdout


@MPICH.needed
def test_no_settings_are_promised_to_a_job_that_gets_none(mpich):
    job = mpich.job("actor.c", "echo", 8)
    assert "names no program" not in explained(job)["reason"]
    assert "names no program" in explained([*mpich.launcher(), "./mistyped"])["reason"]
    assert "keeps the defaults" in ctcc_mpi("run", "--", *job).stderr
    assert explained(job)["settings"] == {}


@MPICH.needed
def test_settings_that_lose_in_the_users_runs_are_dropped_and_no_run_starts_slowly(mpich):
    # With ctcc's settings it fails, which is a loss whatever the clock says.
    Path("rank.sh").write_text('[ -z "$UCX_MM_SEG_SIZE" ] && exec "$@"')
    job = [*mpich.launcher(), "sh", "rank.sh", mpich.build("actor.c"), "echo"]
    options = "--name", "app", "--timeout=1m", "--"
    ctcc_mpi("run", *options, *job, 12000)
    assert "CTCC_DISABLE=1" in ctcc_mpi("run", *options, *job, 12001, status=None).stderr
    assert not costly_imports("mpi", "run", *options, *job, "12002")
    assert "gets from now on" in ctcc_mpi("run", *options, *job, 12003, status=None).stderr
    assert ctcc_mpi("run", *options, *job, 12004).stderr == ""
    decision = explained(job, "--name", "app")
    assert (decision["source"], decision["settings"]) == ("measured", {})


@pytest.mark.parametrize(
    ("tuned", "expected"),
    [
        ([0.5] * 30, "dTd" + "T" * 21 + "dTTTTT"),
        ([1.3] * 30, "dTdT" + "d" * 26),
        ([1.02, 3] + [0.5] * 28, "dTdTdTd" + "T" * 21 + "dT"),
        ([0.5] * 5 + [2] * 30, "dTd" + "T" * 21 + "dTdTdTdT" + "d" * 8),
    ],
    ids=["gain", "loss", "one unlucky run", "a gain that ends"],
)
def test_which_runs_get_the_settings(tuned, expected):
    """`tuned` are the times of the runs that have them. The defaults take 1."""
    times, runs = iter(tuned), ""
    for _ in expected:
        history = History("job", "settings")
        runs += "d" if history.wants_defaults else "T"
        history.add(runs[-1] == "T", next(times) if runs[-1] == "T" else 1)
    assert runs == expected
    assert not History("job", "other settings").has_lost


@OPEN_MPI.needed
def test_the_shipped_model_follows_the_profile_and_abstains_beyond_its_data(open_mpi, monkeypatch):
    monkeypatch.setenv("CTCC_FROZEN", "1")
    job = open_mpi.job("matrix_transpose", 12_000, 1)
    # With the timings of an idle machine.
    profile = open_mpi.profile(job)
    calls = {name: replace(each, nanoseconds=0) for name, each in profile.calls.items()}
    calls["Alltoall"] = replace(calls["Alltoall"], nanoseconds=500_000)
    profile = replace(profile, calls=calls, nanoseconds=700_000)
    assert "eager_limit" in predict(open_mpi.controls(job, profile)).settings
    assert predict(open_mpi.controls(open_mpi.job("matrix_transpose", 300, 1))).settings == {}
    for change, why in (({"nodes": 4}, "one node"), ({"ranks_per_cpu": 2.0}, "more ranks than CPUs")):
        decision = predict(open_mpi.controls(job, replace(profile, **change)))
        assert (decision.source, decision.settings) == ("default", {})
        assert why in decision.reason


@OPEN_MPI.needed
def test_a_machines_own_rules_come_first_where_they_have_data(open_mpi, ctcc_home):
    job = open_mpi.job("actor.c", "sloppy", 100)
    controls = open_mpi.controls(job)
    name, general, own = controls.library.name, {"eager_limit": "32K"}, {"eager_limit": "64K"}
    libraries = {
        name: replace(model_choosing(general, {}), most_nodes=4),
        on_machine(name, this_machine().properties()): model_choosing(own, {}),
    }
    (ctcc_home / MODEL_FILE).write_bytes(msgspec.json.encode(MpiModel(libraries=libraries)))
    assert predict(controls).settings == own
    assert predict(open_mpi.controls(job, replace(controls.profile, nodes=2))).settings == general


def test_large_messages_keep_their_single_copy_whatever_a_model_says(mpi):
    job = mpi.job("actor.c", "echo", 1_000_000)
    large = mpi.profile(job)
    assert predict(mpi.controls(job, large)).settings == {}
    small = CallTotals(1000, 0, [(53, 1000, 12_000_000)])
    for extra, is_set in (((80, 1, 100_000), True), ((80, 4, 4_000_000), False), ((91, 1, 8_000_000), False)):
        profile = replace(large, calls={"Send": small, "Bcast": CallTotals(1, 0, [extra])})
        assert bool(predict(mpi.controls(job, profile)).settings) == is_set


@MPICH.needed
def test_another_argument_or_a_rebuild_is_another_application_unless_it_is_named(mpich, tmp_path):
    program = shutil.copy(mpich.build("actor.c"), tmp_path)

    def keys(*arguments):
        return [MpiJob([*mpich.launcher(), program, *arguments], name).key for name in (None, "app")]

    first = keys("sloppy")
    assert keys("sloppy") == first
    other = keys("sum")
    os.utime(program, (0, 0))
    assert first[0] not in (other[0], keys("sloppy")[0])
    assert first[1] == other[1] == keys("sloppy")[1]


@MPICH.needed
def test_whatever_goes_wrong_in_ctcc_the_command_runs(mpich, ctcc_home):
    job = mpich.job("actor.c", "echo", 12000)
    output = f"HOME={os.environ['HOME']}\n"

    def complaint(*command, **env):
        done = ctcc_mpi("run", "--", *command, env=env | {"WATCHED": "HOME"})
        assert done.stdout == output
        return done.stderr

    assert "is not mpirun" in complaint("env", *job)
    assert "as it is" in complaint(*job, CTCC_HOME="/dev/null/home")
    assert "No rank left a profile" in complaint(*mpich.launcher(1), "echo", output.strip())
    assert complaint(*job, CTCC_DISABLE="1") == ""
    assert "Profiled" in complaint(*job)
    (ctcc_home / "mpi-model.json").write_text("{")
    assert "Run ctcc-train" in complaint(*job)
    [profile] = (ctcc_home / "mpi-profiles").glob("*.json")
    profile.write_text(json.dumps({"version": 99}))
    assert "newer ctcc" in complaint(*job)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--", "no-such-mpirun", "app"], "There is no program no-such-mpirun"),
        (["run", "--timeout", "0", "--", "true"], "is not a length of time"),
        (["tune", "--", "true"], "true is not mpirun, mpiexec or srun"),
    ],
)
def test_bad_commands_are_explained(words, message):
    assert message in ctcc_mpi(*words, status=None).stderr

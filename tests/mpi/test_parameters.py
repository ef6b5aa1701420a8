import subprocess

import pytest
from msgspec.structs import replace

from ctcc.tuners.mpi.controls import Controls
from ctcc.tuners.mpi.job import MpiJob
from ctcc.tuners.mpi.parameters import PORTFOLIO, controls_of
from ctcc.tuning.processes import Launch
from tests.mpi.launching import MPICH, OPEN_MPI


def run_with(controls, settings, job):
    launch = controls.launch(settings, Launch(tuple(job)))
    return subprocess.run(launch.argv, env=launch.env, capture_output=True, text=True, timeout=60, check=True)


def test_the_library_reports_every_parameter_and_value_in_the_table(mpi):
    library = mpi.controls(mpi.job("actor.c", "sloppy")).library
    for control in controls_of(library):
        for variables in control.values.values():
            assert all(library.parameters[name].takes(value) for name, value in variables.items()), variables


def test_a_parameter_or_a_value_that_the_library_lacks_is_not_offered(mpi):
    job = mpi.job("actor.c", "everything")
    controls = mpi.controls(job)
    assert {"yield", "allgather_algorithm"} <= controls.space.knobs.keys()
    assert "alltoall_algorithm" not in controls.space.knobs  # which it never calls
    reported = {
        name: each._replace(choices=("ring",)) if "allgather" in name.lower() and each.choices else each
        for name, each in controls.library.parameters.items()
        if "yield" not in name.lower()
    }
    knobs = Controls(
        MpiJob(job), controls.library._replace(parameters=reported), controls.profile, False
    ).space.knobs
    assert "yield" not in knobs
    assert knobs["allgather_algorithm"].values == ("ring",)


def test_no_portfolio_entry_deadlocks_a_program_that_counts_on_buffering(mpi):
    job = mpi.job("actor.c", "sloppy", {"openmpi": 4000, "mpich": 8000}[mpi.family])
    controls = mpi.controls(job)
    for settings in filter(controls.allow, PORTFOLIO[mpi.family]):
        run_with(controls, settings, job)


def test_the_eager_limit_reaches_the_library(mpi):
    controls = mpi.controls(mpi.job("actor.c", "sloppy"))
    run_with(controls, PORTFOLIO[mpi.family][0], mpi.job("actor.c", "sloppy", 32768))


def test_binding_reaches_the_ranks(mpi):
    controls = mpi.controls(mpi.job("actor.c", "sloppy"))
    job = [*mpi.launcher(), "grep", "Cpus_allowed_list", "/proc/self/status"]
    masks = {
        how: set(run_with(controls, {"binding": how}, job).stdout.splitlines()) for how in ("core", "none")
    }
    assert (len(masks["core"]), len(masks["none"])) == (2, 1)


def test_reductions_keep_their_order_unless_it_cannot_matter_or_is_allowed_to(mpi):
    job = mpi.job("actor.c", "sum", 0)
    integers = mpi.profile(job)
    floats = replace(integers, inexact_reductions=True, ranks=8, nodes=2)
    own = mpi.profile(mpi.job("actor.c", "own-operation"))
    for profile, any_order, is_free in (
        (integers, False, True),
        (floats, False, False),
        (floats, True, True),
        (own, True, False),
    ):
        assert ("allreduce_algorithm" in mpi.controls(job, profile, any_order).space.knobs) == is_free
    strict = mpi.controls(job, floats)
    assert "mapping" not in strict.space.knobs
    assert "--tolerance" in strict.notes[0]


@OPEN_MPI.needed
def test_what_the_user_set_for_open_mpi_stays(open_mpi, monkeypatch, tmp_path):
    profile = open_mpi.profile(open_mpi.job("actor.c", "everything"))

    def lost(*options):
        return (
            everything
            - open_mpi.controls(open_mpi.job("actor.c", options=options), profile).space.knobs.keys()
        )

    everything = open_mpi.controls(open_mpi.job("actor.c"), profile).space.knobs.keys()
    limits = {"eager_limit", "fragment"}
    assert lost("--mca", "btl_vader_eager_limit", "65536") == limits
    assert lost("-x", "OMPI_MCA_btl_vader_single_copy_mechanism=cma") == {"single_copy"}
    assert lost("--bind-to", "none") == lost("-map-by", "node") == everything & {"binding", "mapping"}
    (tmp_path / "tuning.conf").write_text("--mca mpi_yield_when_idle 1\n# btl_vader_eager_limit\n")
    assert lost("--tune", "tuning.conf") == {"yield"}

    monkeypatch.setenv("HOME", str(tmp_path))
    assert not lost()
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("btl_vader_eager_limit = 65536\n")
    assert lost() == limits
    # Switching on the dynamic rules for another collective would bring this one into force.
    monkeypatch.setenv("OMPI_MCA_coll_tuned_allreduce_algorithm", "4")
    assert lost() == limits | {name for name in everything if name.endswith(("_algorithm", "_segment"))}


@OPEN_MPI.needed
def test_a_higher_default_eager_limit_is_never_lowered(open_mpi):
    job = open_mpi.job("actor.c", "sloppy")
    usual = open_mpi.controls(job)
    name = "OMPI_MCA_btl_vader_eager_limit"
    reported = usual.library.parameters | {name: usual.library.parameters[name]._replace(value="32768")}
    controls = Controls(MpiJob(job), usual.library._replace(parameters=reported), usual.profile, False)
    allowed = [*filter(controls.allow, [*PORTFOLIO["openmpi"], {"single_copy": "none"}])]
    assert len(allowed) == 5
    assert all(int(controls.variables(settings)[name]) >= 32768 for settings in allowed)


@MPICH.needed
@pytest.mark.parametrize(
    ("options", "variable", "knob"),
    [
        (["-genv", "UCX_RNDV_THRESH", "1000"], "UNRELATED", "eager_limit"),
        ([], "UCX_POSIX_SEG_SIZE", "fragment"),
        ([], "MPICH_ALLGATHER_INTRA_ALGORITHM", "allgather_algorithm"),
        ([], "HYDRA_BINDING", "binding"),
    ],
)
def test_what_the_user_set_for_mpich_stays(mpich, monkeypatch, options, variable, knob):
    profile = mpich.profile(mpich.job("actor.c", "everything"))
    everything = mpich.controls(mpich.job("actor.c"), profile).space.knobs.keys() - {"mapping"}
    monkeypatch.setenv(variable, "ring" if "ALGORITHM" in variable else "16384")
    controls = mpich.controls(mpich.job("actor.c", options=options), profile)
    assert everything - controls.space.knobs.keys() == {knob}
    assert knob in controls.notes[0]


@OPEN_MPI.needed
def test_srun_gets_its_own_options_and_the_rest_by_environment(open_mpi, tmp_path):
    srun = tmp_path / "srun"
    srun.symlink_to("/bin/true")
    profile = replace(open_mpi.profile(open_mpi.job("actor.c", "sloppy")), nodes=2)
    settings = {"eager_limit": "32K", "binding": "core", "mapping": "node"}
    controls = open_mpi.controls([str(srun), "-n", "2", "app"], profile)
    launch = controls.launch(settings, Launch((str(srun), "-n", "2", "app")))
    assert controls.allow(settings)
    assert launch.argv[1:] == ("--cpu-bind=cores", "--distribution=cyclic", "-n", "2", "app")
    assert launch.env["OMPI_MCA_btl_vader_eager_limit"] == "32896"
    assert not open_mpi.controls([str(srun), "--cpu-bind=none", "app"], profile).allow(settings)

"""`ctcc gemm install` and `bench`, on sizes so small that they take moments."""

import json
import signal
import subprocess
import time
from contextlib import nullcontext

import pytest

from benchmarks.search.replay import ReplayRunner
from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.machine.detect import hardware_named
from ctcc.store.database import Store
from ctcc.tuners.gemm.bench import installed_openblas
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.install import Installation, Site
from ctcc.tuners.gemm.knobs import core_start
from ctcc.tuners.gemm.levels import Request, core
from ctcc.tuners.gemm.shapes import Shape, square
from ctcc.tuners.gemm.step import Timed
from ctcc.tuners.gemm.table import Row, Table, load_table, save_table, table_path
from ctcc.tuning.local import LocalRunner
from ctcc.tuning.processes import Processes
from ctcc.tuning.results import Trial, TrialOutcome
from tests.exploring import BIN, ctcc, ctcc_json, refusal

QUICK = ("--sizes", "64", "--dtype", "double", "--budget", "2")


class Invented:
    """A machine whose speed is a formula, on which the best kc grows with the size."""

    def __init__(self, stop_after=None):
        self.asked, self._stop_after = [], stop_after

    def respond(self, settings):
        self.asked.append(settings)
        if len(self.asked) == self._stop_after:
            raise KeyboardInterrupt
        best_kc = {"256": 192, "512": 256, "1024": 384}[settings["shape"]]
        kc = int(settings.get("kc", best_kc))
        speed = min(kc / best_kc, best_kc / kc) * (1.3 if settings.get("packing") == "a" else 1)
        speed *= 1.5 if settings.get("partition") == "columns" else 1
        return Trial(settings, TrialOutcome.MEASURED, speed, str(sorted(settings.items())))

    def install(self, again=False):
        hardware = hardware_named("haswell")
        hardware.cores = 4
        site = Site(hardware, "gcc 12.2.0", lambda table: nullcontext(ReplayRunner(self.respond, noise=0)))
        installation = Installation(site, lambda row, is_new: None, print)
        if again:
            installation.start_anew()
        installation.node(Request([square(256), square(512), square(1024)], [], ["double"], 30))
        return installation.table


def test_each_size_starts_from_the_last_winner_and_each_level_freezes_the_one_below():
    machine = Invented()
    table = machine.install()
    cores = table.rows_of("core", "double")
    assert [(row.settings["kc"], row.settings["packing"]) for row in cores] == [
        ("192", "a"),
        ("256", "a"),
        ("384", "a"),
    ]
    first_at_1024 = next(each for each in machine.asked if each["shape"] == "1024")
    assert cores[1].settings["kc"] == first_at_1024["kc"]
    for below, node in zip(cores, table.rows_of("node", "double"), strict=True):
        tried = [each for each in machine.asked if "partition" in each and each["shape"] == str(below.shape)]
        assert tried and all(below.settings.items() <= each.items() for each in tried)
        assert node.settings["partition"] == "columns"
    assert [row.trials <= 2 for row in table.rows_of("lu", "double")] == [True] * 3
    assert [row.trials <= 4 for row in table.rows_of("strassen", "double")] == [True]


def test_an_interrupted_install_repeats_no_trial_and_a_finished_one_measures_nothing():
    stopped, resumed, idle, anew = Invented(stop_after=40), Invented(), Invented(), Invented()
    with pytest.raises(KeyboardInterrupt):
        stopped.install()
    kept = [run for run in Store().runs("gemm") if run.stage == "trial"]
    assert {run.features["n"] for run in kept} == {256, 512}
    table = resumed.install()
    trials = [(run.workload, str(run.settings)) for run in Store().runs("gemm") if run.stage == "trial"]
    assert len(trials) == len(set(trials))
    assert not any(
        each["shape"] == "256" and "partition" not in each and "kc" in each for each in resumed.asked
    )
    assert idle.install().rows == table.rows and not idle.asked
    assert [row.settings for row in anew.install(again=True).rows] == [row.settings for row in table.rows]
    assert len(anew.asked) > len(resumed.asked)


def test_run_time_settings_share_one_build():
    hardware = this_machine()
    settings = {"routine": "gemm", "dtype": "double", "shape": "64", "threads": "1"} | core_start(
        hardware, "double"
    )
    changes = ({}, {"kc": "64", "packing": "none", "threads": "2"}, {"partition": "rows"})
    with LocalRunner(Timed(Table(machine=hardware.to_json()))) as runner:
        builds = runner.build([settings | change for change in changes])
    assert len({build.launches[0].argv[0] for build in builds}) == 1
    assert builds[0].fingerprint == builds[2].fingerprint != builds[1].fingerprint


@pytest.mark.parametrize("routine", ["gemm", "lu", "strassen"])
def test_the_timer_passes_right_results(routine):
    settings = {"routine": routine, "dtype": "float", "shape": "131", "cutoff": "64", "block": "24"}
    with LocalRunner(Timed(Table(machine=this_machine().to_json()))) as runner:
        [build] = runner.build([settings])
        assert b"seconds" in runner.processes.run(build.launches[0], 60).stdout


def test_the_timer_fails_a_library_that_skips_a_step(tmp_path):
    (tmp_path / "short.c").write_text(
        "void gemm(int o, int s, int t, int m, int n, int k, double x, double *a, int lda,\n"
        "          double *b, int ldb, double y, double *c, int ldc) {\n"
        "  for (int i = 0; i < m * n; i++) {\n"
        "    c[i] = 0;\n"
        "    for (int p = 1; p < k; p++) c[i] += a[i % m + p * lda] * b[p + i / m * ldb];\n"
        "} }\n"
    )
    subprocess.run(["cc", "-shared", "-fPIC", "short.c", "-o", "short.so"], cwd=tmp_path, check=True)
    timer = Builder(Processes()).timer(Table(machine=this_machine().to_json()), "double")
    words = ["m=9", "n=9", "k=9", "library=./short.so", "symbol=gemm"]
    ran = subprocess.run([timer, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, "the result is outside its error bound\n")


def test_ctrl_c_and_then_the_same_command_finish_an_install(tmp_path):
    command = ["gemm", "install", *QUICK, "--shape", "4", "--json"]
    with subprocess.Popen(
        [BIN / "ctcc", *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as first:
        while not table_path(this_machine()).exists() and first.poll() is None:
            time.sleep(0.01)
        first.send_signal(signal.SIGINT)
        stopped = json.loads(first.communicate(timeout=60)[0])
    assert (first.returncode, stopped["interrupted"]) == (130, True)
    finished = ctcc_json(*command, cwd=tmp_path)
    assert finished["rows"][0] == stopped["rows"][0]
    assert {"core", "fixed"} <= {row["level"] for row in finished["rows"]}
    assert len(load_table(this_machine()).rows) == len(finished["rows"])
    assert all(0 < seconds < 0.1 for run in Store().runs("gemm") for seconds in run.seconds)


def test_bench_names_its_openblas_and_plots(tmp_path):
    words = ("--sizes", "70", "--dtype", "float", "--threads", "1", "--rounds", "6", "--report", "plot.html")
    [result] = ctcc_json("gemm", "bench", *words, "--json", cwd=tmp_path)["results"]
    assert (result["n"], result["dtype"], result["threads"]) == (70, "float", 1)
    assert result["gflops"] > 0 and result["reference_gflops"] > 0
    assert 0 < result["error"] < 1e-5
    assert result["reference"].startswith("OpenBLAS 0.")
    page = (tmp_path / "plot.html").read_text()
    assert page.count("<rect") == 2 and f">{result['gflops']:.1f}<" in page and result["reference"] in page


def test_every_openblas_may_use_its_best_kernel_whatever_the_user_has_set(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Prescott")
    monkeypatch.setenv("OPENBLAS_L2_SIZE", "64")
    found = installed_openblas(hardware_named("skylake_avx512"))
    assert found
    for path in {blas.path for blas in found}:
        environments = [blas.environment(1) for blas in found if blas.path == path]
        assert {each.get("OPENBLAS_CORETYPE") for each in environments} == {
            None,
            "Haswell",
            "Zen",
            "SkylakeX",
        }
        assert not any("OPENBLAS_L2_SIZE" in each for each in environments)


def test_only_small_sizes_start_unpacked():
    table = Table(machine=hardware_named("haswell").to_json())
    for step in core(Request([square(64), square(128), square(256)], [], [], 1), table, "double"):
        table.put(Row(level="core", dtype="double", shape=step.shape, settings=step.start))
    assert [row.settings["packing"] for row in table.rows] == ["none", "none", "a"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("install", "--sizes", "12x8"), "is not a size"),
        (("install", "--sizes", "99999"), "from 1 to 16384"),
        (("install", "--sizes", " , "), "--sizes is empty"),
        (("install", "--mpirun", "no-such-launcher -n 2"), "needs a launcher"),
        (("emit", "out", "--shape", "500x4x4"), "from 1 to 128"),
        (("bench", "--threads", "100000"), "cores to run on"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(tmp_path, words, cause):
    assert cause in refusal(ctcc("gemm", *words, cwd=tmp_path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1,\n "machine"', '"version": 2,\n "machine"', "Upgrade ctcc"),
        ('"O2-tune"', '"-fplugin=x"', "flags cannot be"),
        ('"kc"', '"kd"', "exactly these settings"),
        ("  77", "  0", "out of range"),
        ("}", "", "Delete it"),
    ],
)
def test_a_newer_or_damaged_table_is_refused(old, new, cause):
    hardware = this_machine()
    row = Row(level="core", dtype="float", shape=Shape(77, 1, 1), settings=core_start(hardware, "float"))
    save_table(Table(machine=hardware.to_json(), rows=[row]))
    assert load_table(hardware).rows == [row]
    path = table_path(hardware)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CtccError, match=cause):
        load_table(hardware)

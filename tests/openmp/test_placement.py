import os
import subprocess
from pathlib import Path

import pytest

from ctcc.searching.openmp.host import read_host, started_with
from ctcc.searching.openmp.program import read_use
from ctcc.searching.openmp.space import openmp_seeds, openmp_space
from ctcc.toolchains.knobs import is_known, suits_any_unit
from ctcc.tuning.processes import Launch, as_words

pytestmark = pytest.mark.needs("numactl")

CPU = "sys/devices/system/cpu/cpu{}/topology/{}"
ALL = frozenset(range(96))
# CPU n and CPU n + 48 are the two threads of one core.
HYPER_THREADS = {CPU.format(cpu, "thread_siblings_list"): f"{cpu % 48},{cpu % 48 + 48}" for cpu in ALL}
QUOTA_OF_SIX = {
    "proc/self/cgroup": "0::/",
    "proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
    "sys/fs/cgroup/cpu.max": "600000 100000",
}


def knobs(host, variables=(), reads_schedule=True):
    space = openmp_space(host, dict(variables), reads_schedule)
    return {name: knob.values for name, knob in space.knobs.items()}


def first_tried(host):
    return openmp_seeds(host, openmp_space(host, {}, reads_schedule=False))


def words(settings, host):
    return " ".join(as_words(started_with(settings, Launch(("./app",)), host)))


def test_two_sockets_get_spread_threads_interleaved_pages_and_one_socket_alone(machine_root):
    host = read_host(machine_root("thunderx-two-sockets"), ALL)
    assert knobs(host)["omp_places"] == ("sockets",)
    assert [words(seed, host) for seed in first_tried(host)[:4]] == [
        "env OMP_PLACES=cores OMP_PROC_BIND=spread ./app",
        "numactl --interleave=0,1 ./app",
        "env OMP_NUM_THREADS=48 ./app",
        "env OMP_NUM_THREADS=48 OMP_PLACES=cores OMP_PROC_BIND=close ./app",
    ]


def test_hyper_threads_get_a_thread_a_core_first(machine_root):
    host = read_host(machine_root("cascadelake-server", HYPER_THREADS), ALL)
    assert (host.cores, host.sockets[48], host.sockets[72]) == (48, 0, 1)
    assert knobs(host)["omp_places"] == ("threads", "sockets")
    assert {"24", "48"} <= set(knobs(host)["omp_threads"])
    assert first_tried(host)[0] == {"omp_threads": "48", "omp_bind": "spread"}
    assert {"omp_threads": "48", "omp_bind": "close", "omp_places": "threads"} in first_tried(host)


def test_a_process_bound_to_one_socket_has_no_numa_to_tune(machine_root):
    found = knobs(read_host(machine_root("thunderx-two-sockets"), frozenset(range(48, 60))))
    assert not {"omp_numa", "omp_places"} & found.keys()
    assert max(map(int, found["omp_threads"])) == 11


def test_a_socket_of_two_nodes_lists_the_allowed_cpus_of_each(machine_root):
    one_socket = {CPU.format(cpu, "physical_package_id"): "0" for cpu in ALL}
    host = read_host(machine_root("thunderx-two-sockets", one_socket), frozenset((0, 1, 48, 50)))
    assert knobs(host)["omp_places"] == ("nodes",)
    assert "OMP_PLACES={0,1},{48,50}" in words({"omp_bind": "spread", "omp_places": "nodes"}, host)


def test_under_a_quota_nothing_is_tried_with_more_threads(machine_root):
    host = read_host(machine_root("cascadelake-server", QUOTA_OF_SIX), ALL)
    space = openmp_space(host, {}, reads_schedule=True)
    assert openmp_seeds(host, space)[0] == {"omp_threads": "6"}
    assert all(int(seed["omp_threads"]) <= 6 for seed in openmp_seeds(host, space))
    assert space.canonical({"omp_wait": "active", "omp_schedule": "guided"}) == {}


def test_the_users_policy_and_variables_close_their_knobs(machine_root):
    root = machine_root("thunderx-two-sockets", {"proc/self/numa_maps": "5600 bind:1 file=/bin/sh"})
    variables = {"OMP_NUM_THREADS": "4", "KMP_AFFINITY": "compact", "GOMP_SPINCOUNT": "9"}
    assert knobs(read_host(root, ALL), variables).keys() == {"omp_schedule", "omp_chunk"}


@pytest.mark.parametrize(("mode", "offered"), [("always [madvise] never", True), ("[always] madvise", False)])
def test_huge_pages_are_offered_only_where_asking_matters(machine_root, monkeypatch, mode, offered):
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.36"))
    host = read_host(machine_root(None, {"sys/kernel/mm/transparent_hugepage/enabled": mode}), frozenset([0]))
    assert knobs(host, reads_schedule=False).keys() == ({"omp_huge_pages"} if offered else set())


def test_the_knobs_can_be_stored_but_no_model_may_choose_them(machine_root):
    for name, values in knobs(read_host(machine_root("cascadelake-server", HYPER_THREADS), ALL)).items():
        assert all(is_known(name, value) and not suits_any_unit({name: value}) for value in values)
    assert not is_known("omp_threads", "0")


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize(("compiler", "runtime"), [("gcc", "libgomp"), ("clang-19", "libomp")])
def test_each_runtime_obeys_the_variables(build, two_cpus, compiler, runtime):
    program = build(
        """omp_sched_t kind; int chunk; omp_get_schedule(&kind, &chunk);
        printf("%d %d %d %d", omp_get_max_threads(), kind & 7, chunk, omp_get_proc_bind());
        #pragma omp parallel for schedule(static)
        for (int i = 0; i < argc; i++) argv[i] = 0;""",
        compiler,
    )

    def run(settings, **variables):
        launch = started_with(settings, Launch((str(program),), env=variables), host)
        return subprocess.run(launch.argv, env=launch.env, capture_output=True, text=True, check=True)

    host = read_host(Path("/"), frozenset(os.sched_getaffinity(0)))
    settings = {"omp_threads": "1", "omp_schedule": "guided", "omp_chunk": "16"}
    ran = run(settings | {"omp_bind": "spread", "omp_places": "nodes"})
    assert (ran.stdout, ran.stderr) == ("1 3 16 4", "")
    shown = run({"omp_wait": "active"}, OMP_DISPLAY_ENV="true").stderr
    assert "OMP_WAIT_POLICY='ACTIVE'" in shown.replace(" ", "")
    assert (read_use(program).runtime, read_use(program).reads_schedule) == (runtime, False)

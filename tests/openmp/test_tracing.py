"""The programs sleep, and the tests ask only for what no delay can undo: at least so long in a state."""

import json
import signal
from itertools import pairwise

import pytest

from ctcc.report.trace import describe_trace
from ctcc.tuners.openmp.trace.records import SIZES
from ctcc.tuners.openmp.trace.summary import by_socket, efficiencies
from tests.exploring import ctcc, ctcc_json, refusal

pytestmark = pytest.mark.needs("clang-19", "addr2line")

UNEVEN = """
    #pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2; i++) if (!i) usleep(150000);
    usleep(100000);
    #pragma omp parallel num_threads(2)
    #pragma omp single
    {
        for (int i = 0; i < 4; i++) {
            #pragma omp task
            usleep(10000);
        }
        #pragma omp taskwait
        usleep(20000);
    }
    omp_sched_t kind; int chunk; omp_get_schedule(&kind, &chunk);
    fprintf(fopen("schedule", "w"), "%d", kind & 7);
"""


def trace(folder, *arguments):
    return ctcc_json("omp", "trace", "--json", *arguments, cwd=folder)


def spans(folder):
    events = json.loads((folder / "ctcc-trace.json").read_text())["traceEvents"]
    assert all({"ph", "name", "pid", "tid"} <= event.keys() for event in events)
    return [event for event in events if event["ph"] == "X"]


def test_the_known_answer():
    assert list(efficiencies([4, 3, 2, 3], 5).values()) == pytest.approx([0.75, 0.8, 0.6])


def test_threads_are_grouped_by_socket():
    threads = [{"socket": socket, "useful": useful} for socket, useful in [(0, 4), (1, 2), (0, 3), (1, 3)]]
    sockets = by_socket([*threads, {"socket": None, "useful": 0}], 5)
    assert [(each["mean_useful"], each["parallel_efficiency"]) for each in sockets] == [
        pytest.approx((3.5, 0.7)),
        pytest.approx((2.5, 0.5)),
    ]


@pytest.mark.parametrize(("compiler", "default_schedule"), [("gcc", "2"), ("clang-19", "1")])
def test_work_waiting_and_tasks_are_told_apart(build, tmp_path, compiler, default_schedule):
    build(UNEVEN, compiler)
    found = trace(tmp_path, "--report", "page.html", "--", "./app", "<b>")
    first, second = (thread["seconds"] for thread in found["threads"])
    assert first["work"] >= 0.15 and first["serial"] >= 0.1
    assert second["barrier"] > 0 and second["idle"] >= 0.1
    assert found["tasks"] == 4 and first["task"] + second["task"] >= 0.04
    assert first["work"] + second["work"] >= 0.17
    assert [sum(first.values()), sum(second.values())] == pytest.approx([found["elapsed"]] * 2)
    assert [region["name"].split()[0] for region in found["regions"]] == ["main", "main"]
    assert (tmp_path / "schedule").read_text() == default_schedule

    events = spans(tmp_path)
    assert sum(each["dur"] for each in events if each["cat"] == "useful") / 1e6 == pytest.approx(
        sum(thread["useful"] for thread in found["threads"])
    )
    for one, following in pairwise(events):
        assert one["tid"] != following["tid"] or one["ts"] + one["dur"] <= following["ts"] + 1e-6
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") == 2 and "&lt;b&gt;" in page
    assert "Socket" in describe_trace(found | {"sockets": found["sockets"] * 2})


def test_a_long_run_keeps_whole_totals_and_a_bounded_trace(build, tmp_path):
    build(
        """for (int i = 0; i < 100000; i++) {
            #pragma omp parallel num_threads(1)
            argc++;
        }
        usleep(50000);"""
    )
    found = trace(tmp_path, "./app")
    assert found["regions"][0]["calls"] == 100_000 and found["threads"][0]["seconds"]["serial"] >= 0.05
    assert len(spans(tmp_path)) <= SIZES["SPANS"] and "single spans for the first" in found["notes"][-1]


def test_a_killed_program_still_has_its_trace(build, tmp_path):
    build("#pragma omp parallel num_threads(1)\n{ usleep(30000); raise(SIGKILL); }")
    ran = ctcc("omp", "trace", "--json", "./app", cwd=tmp_path)
    assert ran.returncode == 128 + signal.SIGKILL
    assert json.loads(ran.stdout)["threads"][0]["seconds"]["work"] >= 0.03


def test_a_forked_child_has_records_of_its_own(build, tmp_path):
    build(
        """int child = 0;
        for (int round = 0; round < 2; round++) {
            #pragma omp parallel num_threads(2)
            usleep(1000);
            child = child || (!round && !fork());
        }
        if (!child) while (wait(0) > 0);""",
        flags=("-fopenmp", "-include", "sys/wait.h"),
    )
    found = trace(tmp_path, "./app")
    assert "2 processes used OpenMP. This is the busiest." in found["notes"]
    assert len(found["threads"]) == 2 and found["regions"][0]["calls"] <= 2


def test_a_program_without_openmp_is_refused(tmp_path):
    assert "ran no OpenMP code" in refusal(ctcc("omp", "trace", "true", cwd=tmp_path))
    assert not list(tmp_path.iterdir())

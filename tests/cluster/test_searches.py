"""The real commands, on workers that can find none of the user's files where they were."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from ctcc.machine.detect import detect_hardware
from ctcc.store.database import Store
from tests.exploring import BIN, METRIC, explain, output_of, program

READS = """#include "answer.h"
#include <factor.h>
int answer(const char *path) {
    int number = 0;
    FILE *file = fopen(path, "r");
    return fscanf(file, "%d", &number) * number * FACTOR + OFFSET;
}
"""


@pytest.fixture
def files(tmp_path):
    texts = {
        "my work/main.c": program("built_at_o3() ? 50 : 100", "answer(argv[1])", READS),
        "my work/answer.h": '#include "../common/offset.h"\n',
        "common/offset.h": "#define OFFSET 2\n",
        "include/factor.h": "#define FACTOR 4\n",
        "data/input.txt": "10\n",
    }
    for name, text in texts.items():
        (tmp_path / "user" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "user" / name).write_text(text)
    return tmp_path / "user"


def start(*arguments, cwd, **variables):
    """Returns once it has read the files that travel."""
    command, pipe = [BIN / "ctcc", *map(str, arguments)], subprocess.PIPE
    process = subprocess.Popen(
        command, cwd=cwd, stdout=pipe, stderr=pipe, text=True, env=os.environ | variables
    )
    assert any("has no TLS" in line for line in process.stderr)
    return process


def search_without(files, dask, *arguments, **options):
    """The files are gone before the workers have a task, and back once the search has ended."""
    for worker in dask.workers:
        worker.send_signal(signal.SIGSTOP)
    saved = shutil.copytree(files, files.with_name("saved"))
    process = start(arguments[0], "--json", *METRIC, *arguments[1:], **options)
    for path in [path for path in files.rglob("*") if path.is_file()]:
        path.unlink()
    for worker in dask.workers:
        worker.send_signal(signal.SIGCONT)
    output, errors = process.communicate(timeout=240)
    shutil.copytree(saved, files, dirs_exist_ok=True)
    assert process.returncode == 0, errors
    assert "Traceback" not in errors
    summary = json.loads(output)
    assert summary["speedup"] == pytest.approx(2)
    return summary, errors


def test_explore_loses_nothing_when_a_worker_is_killed(dask, files):
    # Whichever worker is the first to time a build at -O3 dies in the middle of that run.
    run = (
        f'{{}} {files}/data/input.txt >out; grep -q "cost 50" out && mkdir "$LOG" && kill -9 $WORKER; cat out'
    )
    compile_ = ["gcc", "-O2", f"-I{files}/include", "main.c", "-o", "fast"]
    options = ["--explore=5", "--cluster", dask.address, "--run", f"({run}) 2>/dev/null", *compile_]
    work = files / "my work"
    dask.start("a", "b")
    # The coordinator has no compiler.
    summary, errors = search_without(files, dask, *options, cwd=work, PATH="/nowhere")

    assert sorted(worker.poll() or 0 for worker in dask.workers) == [-signal.SIGKILL, 0]
    assert "Using 2 hosts: " in errors
    assert (summary["cluster"]["lost_workers"], summary["rejected"]) == (1, 0)
    assert output_of(work / "fast", files / "data/input.txt") == "answer 42\ncost 50\n"
    assert [each["number"] for each in summary["candidates"]] == [1, 2, 3, 4, 5]
    assert {each["outcome"] for each in summary["candidates"]} <= {"measured", "duplicate"}
    stored = [record for record in Store().records() if record.stage == "trial"]
    assert len(stored) == len({frozenset(record.knobs.items()) for record in stored}) == 5
    assert {record.experiment.hardware.key for record in stored} == {detect_hardware(False).key()}
    assert explain(work, *compile_)["source"] == "measured"
    assert str(dask.scratch) not in json.dumps(summary)
    dask.assert_tidy()


def test_tune_brings_back_a_lock_and_its_profile(dask, files):
    project = (files / "my work").rename(files / "project")
    shutil.copytree(files / "include", project / "include")
    (project / "answer.h").write_text("#define OFFSET 2\n")
    (project / "Makefile").write_text(f"app: main.c\n\t$(CC) -O2 -I{project}/include main.c -o app\n")
    (project / "ctcc.toml").write_text(
        f'build = "make"\nrun = "./app {files}/data/input.txt"\n[cluster]\naddress = "{dask.address}"\n'
    )
    dask.start("a")
    summary, _ = search_without(
        files, dask, "tune", "--budget=1", "--cluster=ctcc.toml", cwd=project, CC="gcc"
    )

    assert (summary["best"]["pgo"], summary["project"]) == ("on", str(project))
    profile = json.loads((project / "ctcc.lock").read_text())["builds"]["gcc"]["profile"]
    assert list((project / "ctcc-profiles" / profile).rglob("*.gcda"))
    plan = explain(project, "gcc", "-O2", f"-I{project}/include", "main.c", "-o", "app")
    assert plan["source"] == "lock"
    assert any(word.startswith("-fprofile-use") for word in plan["added"])
    subprocess.run(["make", f"CC={BIN}/ctcc"], cwd=project, check=True)
    assert output_of(project / "app", files / "data/input.txt") == "answer 42\ncost 50\n"
    dask.assert_tidy()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_leaves_nothing_on_the_workers(dask, files, until, number):
    dask.start("a")
    # The baseline hangs once a candidate has run.
    run = '{} ../data/input.txt >out; cat out; if grep -q "cost 50" out; then : >tried; '
    run += 'elif [ -e tried ]; then : >"$LOG"; sleep 300; fi'
    options = ["--explore", 3, "--cluster", dask.address, "--run", run, *METRIC, "--timeout", "600s"]
    process = start(*options, "gcc", "-O2", "-I../include", "main.c", cwd=files / "my work")
    until(dask.log.exists, "a trial is under way")
    process.send_signal(number)
    output, errors = process.communicate(timeout=120)
    if number == signal.SIGINT:
        assert (process.returncode, "Traceback" in errors) == (130, False)
        assert output.startswith("Interrupted.")
        assert output_of(files / "my work/a.out", files / "data/input.txt") == "answer 42\ncost 100\n"
    dask.assert_tidy()

import os
import signal
import subprocess

import psutil
import pytest

from tests.exploring import BIN, FASTER_AT_O3, ctcc, ctcc_json, refusal

pytestmark = pytest.mark.needs("gcc")


@pytest.mark.parametrize(
    ("source", "arguments", "expected"),
    [
        ("int main(void) { return 3; }", ["p.c"], "status 3"),
        ("int main(void) { for (;;); }", ["--timeout", "0.3", "p.c"], "--timeout"),
        ("int f(void) { return 0; }", ["p.c"], "no main()"),
        ("int main(void) { return }", ["p.c"], "does not build"),
        ('#include "absent.h"', ["p.c"], "absent.h"),
        ("int f(void); int main(void) { return f(); }", ["p.c"], "does not build: the compiler"),
        (FASTER_AT_O3, ["p.c", "--run", "{} 3"], "Put it before"),
        (FASTER_AT_O3, ["absent.c"], "no file absent.c"),
        (FASTER_AT_O3, ["-fsanitize=address", "p.c"], "sanitizers"),
        (FASTER_AT_O3, ["--run", "./a.out", "p.c"], "has no {}"),
        (FASTER_AT_O3, ["--ignore", "(", "p.c"], "regular expression"),
        (FASTER_AT_O3, ["--time", "soon", "p.c"], "90s, 5m"),
        (FASTER_AT_O3, ["p.c", "-o", "p.c"], "overwrite an input"),
        (FASTER_AT_O3, ["--report", "absent/r.html", "p.c"], "Cannot write"),
    ],
)
def test_the_message_names_the_cause_and_nothing_is_lost(tmp_path, source, arguments, expected):
    (tmp_path / "p.c").write_text(source)
    assert expected in refusal(ctcc("--explore", 3, *arguments, cwd=tmp_path))
    assert os.listdir(tmp_path) == ["p.c"]
    assert (tmp_path / "p.c").read_text() == source


@pytest.mark.parametrize("budget", [["--explore"], ["--explore", "0"], ["--explore", "p.c"], ["--json"]])
def test_a_missing_budget_is_named(tmp_path, budget):
    (tmp_path / "p.c").write_text(FASTER_AT_O3)
    assert "--explore" in refusal(ctcc(*budget, "--json", "p.c", cwd=tmp_path))


@pytest.mark.needs("nvcc")
def test_cuda_without_a_gpu_says_so(tmp_path, monkeypatch):
    (tmp_path / "k.cu").write_text("int main() {}\n")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nexit 9\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert "NVIDIA GPU" in refusal(ctcc("--explore", 3, "k.cu", cwd=tmp_path))


def test_ctrl_c_keeps_the_measurements_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "p.c").write_text(
        '#include <unistd.h>\nint main(void) { usleep(20000); return write(1, "ok", 2) != 2; }'
    )
    (tmp_path / "tmp").mkdir()
    search = subprocess.Popen(
        [BIN / "ctcc", "--explore", "500", "gcc", "p.c"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    next(line for line in search.stderr if "3/500" in line)
    search.send_signal(signal.SIGINT)
    output, errors = search.communicate(timeout=60)
    assert (search.returncode, "Traceback" in errors) == (130, False)
    assert "Interrupted" in output
    assert os.listdir(tmp_path / "tmp") == []
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    assert not [command for command in commands if str(tmp_path / "tmp") in command]
    assert ctcc_json("status", "--json", cwd=tmp_path)["store"]["records"] >= 3


def test_the_cpu_clock_does_not_count_waiting(tmp_path):
    (tmp_path / "p.c").write_text("#include <unistd.h>\nint main(void) { usleep(20000); }\n")
    for options, message in [((), "of CPU time"), (("--metric", "(1)"), "give one of them")]:
        result = ctcc("--explore", 1, "--clock", "cpu", *options, "gcc", "-O2", "p.c", cwd=tmp_path)
        assert message in refusal(result)

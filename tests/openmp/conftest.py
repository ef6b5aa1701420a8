import os
import subprocess

import pytest

from tests.explore.conftest import probed_once, shared_cache  # noqa: F401
from tests.machine.conftest import machine_root  # noqa: F401


@pytest.fixture(autouse=True)
def plain_runtime(monkeypatch):
    """No OpenMP variables."""
    for name in list(os.environ):
        if name.startswith(("OMP_", "GOMP_", "KMP_", "GLIBC_TUNABLES")):
            monkeypatch.delenv(name)


@pytest.fixture
def two_cpus():
    """The runtime's default is then two threads, on any machine."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    os.sched_setaffinity(0, sorted(allowed)[:2])
    yield
    os.sched_setaffinity(0, allowed)


@pytest.fixture
def build(tmp_path):
    def compile_program(body, compiler="gcc", flags=("-fopenmp",), name="app"):
        headers = ("omp", "signal", "stdio", "stdlib", "string", "unistd")
        text = "".join(f"#include <{header}.h>\n" for header in headers)
        (tmp_path / f"{name}.c").write_text(f"{text}int main(int argc, char **argv) {{\n{body}\n}}\n")
        subprocess.run([compiler, "-O1", "-g", *flags, f"{name}.c", "-o", name], cwd=tmp_path, check=True)
        return tmp_path / name

    return compile_program

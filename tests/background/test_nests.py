"""With no commands, the worker searches the nests of the compiles that it is told of."""

import json

import pytest

from tests.exploring import ctcc
from tests.nests.programs import MATRIX_VECTOR
from tests.sandbox import needs_avx2


@needs_avx2
@pytest.mark.needs("gcc")
def test_a_compile_queues_its_nests_and_later_ones_get_the_winner(project):
    def is_measured():
        found = json.loads(ctcc("--explain", "--json", "gcc", "-O2", "-c", "nest.c", cwd=project.root).stdout)
        return found["nests"][0]["measured"]

    (project.root / "nest.c").write_text(MATRIX_VECTOR)
    assert "no commands" in project.succeed("on", "--budget", 3, "--idle", 0.05)
    assert not is_measured()
    project.make("CFLAGS=-O2", "nest.o")
    before = project.files()
    project.wait_for_the_worker()
    status = project.status()
    assert (status["nests"], status["faster_nests"], status["trials"]) == (1, 1, 3)
    assert project.files() == before and not list(project.scratch.iterdir())
    assert "No commands" in project.background("apply").stderr
    assert is_measured()
    assert "dropped" in project.succeed("off", "--forget")
    assert not is_measured() and not (project.home / "background").exists()

import subprocess

import pytest

from ctcc.tuners.mpi.sampling import (
    Suite,
    SuiteCase,
    held_out_programs,
    results_in,
    source_of,
    training_programs,
)
from tests.mpi.launching import MPICH

PROGRAMS = [*training_programs(), *held_out_programs()]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    suite = Suite(tmp_path_factory.mktemp("suite"), megabytes=1)
    compiler = ["mpicc.mpich", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(
        [*compiler, source_of("").parents[1] / "suite.c", "-o", suite.folder / "suite"], check=True
    )
    for name in PROGRAMS:
        subprocess.run(
            [*compiler, "-shared", "-fPIC", source_of(name), "-lm", "-o", suite.folder / f"{name}.so"],
            check=True,
        )
    return suite


@MPICH.needed
@pytest.mark.parametrize(("ranks", "size"), [(2, 1), (3, 200_001)])
def test_every_program_passes_its_own_check(mpich, suite, ranks, size):
    cases = [SuiteCase(name, size) for name in PROGRAMS]
    done = subprocess.run([*mpich.launcher(ranks), *suite.words(cases)], capture_output=True, check=True)
    assert len(results_in(done.stdout)) == len(PROGRAMS) >= 12


@MPICH.needed
def test_every_check_notices_damaged_messages(mpich, suite):
    damage = ["-genv", "LD_PRELOAD", mpich.build("damage.c", "-shared", "-fPIC")]
    for name in PROGRAMS:
        done = subprocess.run(
            [*mpich.launcher(), *damage, *suite.words([SuiteCase(name, 100_000)])], capture_output=True
        )
        assert done.returncode and b"check failed" in done.stderr, name

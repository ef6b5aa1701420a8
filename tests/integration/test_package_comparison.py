"""The benchmark on Debian's packages must notice each way in which two builds can differ."""

import pytest

from benchmarks.packages import logs
from benchmarks.packages.building import Build, count_compiles

UNUSED = "a.c:3:9: warning: unused variable 'n' [-Wunused-variable]\n"
FORTRAN = "Warning: Label 10 at (1) defined but not used [-Wunused-label]\n"
LINKER = "/usr/bin/ld: /tmp/ccA1b2.o: a.c:(.text+0x1f): warning: the use of `tmpnam' is dangerous\n"
TESTS = """\
PASS: solve
1/2 Test #1: fit ..............   Passed    0.02 sec
2/2 sums OK              0.31s
[       OK ] Matrix.Inverse (3 ms)
"""


def build(messages: str = UNUSED + FORTRAN + LINKER, tests: str = TESTS, status: int = 0) -> Build:
    log = f"   dh_auto_build -a\n{messages}   dh_auto_test -a\n\tmake -j1 check\n{tests}"
    return Build("", status, 1.0, {"C": 2}, 0, log + "   create-stamp debian/debhelper-build-stamp\n")


def test_order_times_and_temporary_names_are_no_difference():
    linker = LINKER.replace("ccA1b2", "ccZ9y8").replace("0x1f", "0x2c")
    tests = TESTS.replace("    0.02", "   11.50").replace("0.31s", "1.00s").replace("3 ms", "12 ms")
    assert logs.differences(build(), build(linker + FORTRAN + UNUSED, tests)) == []
    assert logs.faults(build()) == []


@pytest.mark.parametrize("warning", [UNUSED, FORTRAN, LINKER])
def test_a_lost_or_repeated_warning_is_a_difference(warning):
    assert len(logs.differences(build(warning), build(""))) == 1
    assert len(logs.differences(build(warning), build(warning * 2))) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [("PASS", "SKIP"), ("   Passed", "***Failed"), ("sums OK", "sums FAIL"), ("OK ]", "FAILED ]")],
)
def test_a_changed_verdict_is_a_difference_though_the_build_ignores_it(old, new):
    assert len(logs.differences(build(), build(tests=TESTS.replace(old, new)))) == 2


def test_a_build_that_fails_or_runs_no_tests_is_no_evidence():
    assert logs.faults(build(status=2)) == ["tests failed, with exit status 2"]
    assert logs.outcome(Build("", 2, 1.0, {"C": 1}, 0, "   dh_auto_build -a\n")) == "build failed"
    assert logs.outcome(build(tests="make[1]: Nothing to be done for 'check'.\n")) == "no tests"
    assert logs.outcome(build(tests="Ran 0 tests in 0.000s\n\nOK\n")) == "no tests"


def test_a_build_that_bypasses_ctcc_does_not_agree():
    bypassing = build()
    bypassing.compiles = count_compiles("--version\n-c conftest.c\n-E a.c\n-o a a.o\n")
    assert logs.faults(bypassing)
    assert logs.differences(build(), bypassing)
    assert count_compiles("-O2 -c a.c b.cc\n-c c.f90\n") == {"C": 1, "C++": 1, "Fortran": 1}


def test_tests_that_print_no_verdict_are_compared_by_their_output():
    assert logs.differences(build(tests="integral = 0.99\n"), build(tests="integral = 0.98\n"))

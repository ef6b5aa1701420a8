"""Outputs in the formats of scientific programs. Each case says what a right build and a wrong one print."""

from datetime import date

import pytest

from ctcc.tuning.expected_line import Tolerance
from ctcc.tuning.expected_output import Output
from tests.tuning.outputs import accepts, learnt

TIMERS = """Final energy : -1.166063303478
Timings for Rank 0
        Timer        # Calls    Avg/Call (s)   Total (s)    % Loop
___________________________________________________________________
total                      1       0.04{0}       0.04{0}      100.{0}
loop                       1       0.03{0}       0.03{0}      100.00
  position               100       0.0000       0.000{1}        0.{1}1
  force                  101       0.000{2}       0.03{0}       9{1}.{0}
commReduce                39       0.0000       0.000{1}        0.0{1}
"""
BREAKDOWN = """Step Temp E_pair
0 1.44 -6.7733681
100 0.7574531 -5.7585055
Loop time of 0.0412{0} on 1 procs for 100 steps with 32000 atoms

MPI task timing breakdown:
Section |  min time  |  avg time  |  max time  |%varavg| %total
---------------------------------------------------------------
Pair    | 0.031{0}    | 0.031{0}    | 0.031{0}    |   0.0 | 85.{0}
Output  | 0.000{1}     | 0.000{1}     | 0.000{1}     |   0.0 |  0.0{1}
Modify  | 0.000{2}     | 0.000{2}     | 0.000{2}     |   0.0 |  1.{2}0

Nlocal:    32000
"""
PROFILER = """Step 87 time 0.0310 control sound timestep 5.85E-03
Profiler Output          Time     Percentage
Timestep              :  0.01{0}   25.{0}
Ideal Gas             :  0.000{1}    0.{1}5
Viscosity             :  0.000{2}    0.{2}0
Total                 :  0.04{0}  100.00
"""
PHASES = "norm 12.3456\nTimers:\n  setup  0.000{1}\n  solve  0.03{0}\n  output 0.000{2}\n"
CSV = "checksum 991\nkernel,calls,time_s\ninit,1,0.000{1}\nsweep,20,0.03{0}\nreduce,20,0.000{2}\n"


def learnt_table(table):
    return learnt(*(table.format(fine, 1, 3) for fine in (12, 35, 27)))


@pytest.mark.parametrize(
    ("table", "results"),
    [
        (TIMERS, [("478", "479"), (" 101 ", " 102 "), (" 39 ", " 38 ")]),
        (BREAKDOWN, [("1.44", "1.45"), ("100 steps", "101 steps"), ("Nlocal:    32000", "Nlocal:    31999")]),
        (PROFILER, [("0.0310", "0.0320"), ("5.85E", "5.86E"), ("87", "88")]),
        (PHASES, [("3456", "3457")]),
        (CSV, [("991", "992"), ("sweep,20", "sweep,21")]),
    ],
    ids=["calls", "sections", "profiler", "phases", "csv"],
)
def test_a_timer_that_never_varied_may_but_results_and_counts_may_not(table, results):
    expected, later = learnt_table(table), table.format(19, 2, 0)
    assert expected.difference(Output(later.encode())) is None
    for right, wrong in results:
        assert right in later
        assert not accepts(expected, later.replace(right, wrong))


def test_a_wall_clock_that_read_zero_may_move_unless_it_could_not_be_this_runs():
    assert accepts(learnt("sum 7\nTotal wall time: 0:00:00"), "sum 7\nTotal wall time: 0:00:01")
    assert not accepts(learnt("elapsed 6:00:00"), "elapsed 6:00:01")


def test_a_line_with_nothing_to_leave_out_is_not_listed():
    assert learnt("pair build: half/bin/newton\ncompiled 12 rules").take_notes() == []


def test_every_line_with_a_timer_is_listed():
    expected = learnt("sum 7\nTimers:\n" + "".join(f"phase{name} 0.0001\n" for name in "abcdefghijkl"))
    notes = expected.take_notes()
    assert "'0.0001' in 'phasea 0.0001' of stdout (a timing)" in notes[0]
    assert notes[-1].endswith("4 more lines of stdout: 11–14.")


@pytest.mark.parametrize(
    "text",
    [
        "step 1 time = 0.01\nstep 2 time = 0.02\nwall time 0.04{0} s",
        "Time = 0.01\nTime = 0.02\nTime = 0.03\nExecutionTime = 0.04{0} s",
        "cycle = 932, time = 2.000000e-02, dt=1.0e-05\nElapsed time = 0.04{0} (s)",
        "time = 0.02\nsolved in 0.04{0} s",
        "final time: 0.02 s",
        "t = 0.02 s, wall 0.04{0} s",
        "step time energy wall\n1 0.01 5.5 0.01{0}\n2 0.02 5.4 0.03{0}",
        "step time energy\n1 0.01 5.5\n2 0.02 5.4\ntook 0.04{0} s",
        "Timings:\n  solve 0.03{0}\n  simulated time 0.0002",
        "Timings:\n  solve 0.03{0}\n  residual 0.0002",
        "Velocity profile\n  wall 0.0002\n  centre 0.9000\ntook 0.04{0} s",
        "kernel time error\njacobi 0.03{0} 0.0002\nsor 0.01{0} 0.0001",
        "Timers:\n  solve 0.03{0}\n  output 0.0001\n\nmax change 0.0002",
    ],
)
def test_a_simulated_time_or_a_small_result_is_compared(text):
    expected, right = learnt(text.format(1), text.format(5)), text.format(3)
    wrong = right.replace("0.02", "0.01").replace("0.0002", "0.0003").replace("2.000000e", "2.100000e")
    assert accepts(expected, right)
    assert not accepts(expected, wrong)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Compiler: 12.2.0", "Compiler: Debian Clang 14.0.6"),
        ("version 12.2.0", "version Debian Clang 19.1.7 (3~deb12u1)"),
        ("built with gcc 12", "built with clang 19"),
        ("Compiler: GNU 12.2", "Compiler: Clang 14.0"),
        ("CXX: 'g++ (Debian 12.2.0-14) 12.2.0'", "CXX: 'Debian clang version 14.0.6'"),
        ("CC: /usr/bin/gcc-12", "CC: /usr/bin/clang-19"),
        ("Compiler: GNU C++ 12.2.0 with OpenMP 201511", "Compiler: Clang C++ 14.0.6 with OpenMP 201811"),
        ("CFLAGS = -O2 -g", "CFLAGS = -O3 -g -flto --param max-unroll-times=4"),
        ("options: -mtune=generic -O2", "options: -march=znver3 -O3 -funroll-loops"),
        ("Compiled on Mar  3 2021 at 09:59:58", "Compiled on Mar  4 2021 at 10:00:03"),
        ("Build time: 09:59:58", "Build time: 10:00:03"),
        (f"app 2.1 ({date.today():%b %e %Y} 09:59:58)", f"app 2.1 ({date.today():%b %e %Y} 10:00:03)"),
        (f"Started {date.today()}T09:59:58", f"Started {date.today()}T10:00:03"),
        ("SIMD: SSE2", "SIMD: AVX2 FMA"),
    ],
)
def test_a_banner_rejects_nothing_and_is_listed(ours, theirs):
    expected = learnt(f"{ours} n=5\nsum 42\n")
    assert accepts(expected, f"{theirs} n=5\nsum 42\n")
    assert not accepts(expected, f"{theirs} n=6\nsum 42\n")
    assert not accepts(expected, f"{theirs} n=5\nsum 43\n")
    assert "(a banner)" in expected.take_notes()[0]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("checksum with clang: 3.14159", "checksum with clang: 3.14158"),
        ("errors with clang: 0", "errors with clang: 7"),
        ("compiled by gcc (sum 42)", "compiled by gcc (sum 43)"),
        ("compiled 12 rules", "compiled 13 rules"),
        ("avx2 sum -inf", "avx2 sum -nan"),
        ("GCC 12", "GCC 13"),
        ("landfall 2019-09-01 12:00:00", "landfall 2019-09-01 18:00:00"),
        (f"forecast for {date.today()} 12:00", f"forecast for {date.today()} 18:00"),
    ],
)
def test_a_result_that_resembles_a_banner_is_compared(right, wrong):
    assert not accepts(learnt(right), wrong)


def test_a_residual_needs_an_absolute_tolerance_and_the_rejection_says_which():
    right, rounded = "its 12 residual 1.2e-15", "its 12 residual 3.4e-15"
    strict = learnt(right, tolerance=Tolerance(relative=1e-6))
    assert "--abs-tolerance 1e-14 would accept" in strict.difference(Output(rounded.encode()))
    loose = learnt(right, tolerance=Tolerance(absolute=1e-14))
    assert accepts(loose, rounded) and accepts(loose, "its 12 residual 0")
    assert not any(accepts(loose, f"its 12 residual {value}") for value in ("1e-13", "nan", "inf"))
    assert not accepts(learnt(right, tolerance=Tolerance(absolute=5)), "its 13 residual 1.2e-15")


def test_a_residual_that_varies_has_to_stay_near_zero():
    expected = learnt("residual 1.2e-15", "residual 3.4e-15")
    assert accepts(expected, "residual 9.9e-14")
    assert not any(accepts(expected, f"residual {value}") for value in ("0.25", "nan", "diverged"))
    assert "stay below 1e-06" in expected.take_notes()[0]

import pytest

from ctcc.errors import CtccError
from ctcc.tuning.expected_line import Tolerance
from ctcc.tuning.expected_output import ExpectedOutput, Output
from tests.tuning.outputs import accepts, learnt


@pytest.mark.parametrize(
    ("runs", "faster", "wrong"),
    [
        (["sum 42 in 0.0412 s", "sum 42 in 0.0398 s"], "sum 42 in 0.0101 s", "sum 43 in 0.0412 s"),
        (["sum=42 time=0.04"], "sum=42 time=0.01", "sum=41 time=0.04"),
        (["42\n0.04 s, 25.00 GFLOPS"], "42\n0.00 s, inf GFLOPS", "41\n0.04 s, 25.00 GFLOPS"),
        (["7 took  41.2 ms", "7 took  39.9 ms"], "7 took   950 us", "8 took  41.2 ms"),
        (["x 9|40ms|980 MB/s"], "x 9|9ms|4.1 GB/s", "x 8|40ms|980 MB/s"),
        (
            ["Time (ms): 40\nGFLOPS: 2.5\nok"],
            "Time (ms): 8\nGFLOPS: 12.5\nok",
            "Time (ms): 8\nGFLOPS: 2\nbad",
        ),
        (["5,0.0411,7", "5,0.0392,7"], "5,0.01,7", "5,0.0411,8"),
        (["hash 9f3a 0.04s 1,250 ops/s"], "hash 9f3a 0.01s 5,000 ops/s", "hash 9f3b 0.04s 1,250 ops/s"),
        (["a 1 b [##] c 2", "a 1 b [####] c 2"], "a 1 b [#] c 2", "a 1 b [##] c 3"),
        (["14:02:11 n=3", "14:02:12 n=3"], "14:03:00 n=3", "14:02:11 n=4"),
    ],
)
def test_timings_may_change_but_results_beside_them_may_not(runs, faster, wrong):
    expected = learnt(*runs)
    assert accepts(expected, faster)
    assert not accepts(expected, wrong)
    assert expected.has_something_stable
    assert expected.take_notes()[0].startswith("Not comparing")
    assert expected.take_notes() == []


@pytest.mark.parametrize(
    "result",
    [
        "period 12.5 s",
        "simulated time 0.02 s",
        "time steps: 25",
        "speed 2 m/s",
        "link 12 MB/s",
        "t=0.0312452 s",
    ],
)
def test_results_that_only_look_like_timings_are_compared(result):
    assert not accepts(learnt(result), result.replace("2", "3"))


@pytest.mark.parametrize("runs", [["kernel time: 0.04 s\n"], ["result 8317\n", "result 112\n"]])
def test_a_label_is_not_a_stable_result(runs):
    assert not learnt(*runs).has_something_stable


def test_missing_and_extra_output_is_wrong():
    expected = learnt("1\n0.04 s\n")
    assert not any(accepts(expected, text) for text in ("", "1\n", "1\n0.04 s\n2\n", "1 \n0.04 s\n"))


def test_tolerance_is_for_fractions_only():
    expected = learnt("n 1000000 sum 1.000000e+03 one 1", tolerance=Tolerance(1e-4))
    assert accepts(expected, "n 1000000 sum 9.999999e+02 one 1.00000001")
    assert not accepts(expected, "n 1000001 sum 1.000000e+03 one 1")
    assert not accepts(expected, "n 1000000 sum 1.001000e+03 one 1")
    assert not accepts(expected, "n 1000000 sum nan one 1")
    assert not accepts(expected, "m 1000000 sum 1.000000e+03 one 1")


def test_unstable_rounding_asks_for_a_tolerance_instead_of_dropping_the_result():
    runs = ["n 5 sum 1.23456789", "n 5 sum 1.23456781"]
    with pytest.raises(CtccError, match="--tolerance"):
        learnt(*runs)
    assert not accepts(learnt(*runs, tolerance=Tolerance(1e-5)), "n 5 sum 2.0")


def test_ignored_lines_may_come_and_go():
    runs = ["step 1\nanswer 7\n", "step 1\nstep 2\nanswer 7\n"]
    with pytest.raises(CtccError, match="--ignore"):
        learnt(*runs)
    expected = learnt(*runs, ignore=["^step.*"])
    assert accepts(expected, "answer 7\n")
    assert not accepts(expected, "step 1\nanswer 8\n")


def test_binary_output_is_compared_exactly():
    assert not accepts(learnt("\0 0.04 s"), "\0 0.01 s")
    with pytest.raises(CtccError, match="--check"):
        learnt("\0a", "\0b")


def test_output_too_long_to_keep_is_compared_by_its_digest():
    expected = ExpectedOutput("stdout", Output(b"head", "one"), [], None)
    assert expected.difference(Output(b"head", "one")) is None
    assert "too long" in expected.difference(Output(b"head", "two"))

import pytest

from tests.sandbox import CTCC


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("gcc --explain -c a.c", "--explain gcc -c a.c"),
        ("gcc -c a.c --json --explain", "--explain --json gcc -c a.c"),
        ("--json gcc --explain -c a.c", "--explain --json gcc -c a.c"),
        ("--explain gcc --json -c a.c", "--explain --json gcc -c a.c"),
        ("-c --explain a.c", "--explain -c a.c"),
        pytest.param(
            "ccache gcc --explain -c a.c", "--explain ccache gcc -c a.c", marks=pytest.mark.needs("ccache")
        ),
    ],
)
def test_explain_may_come_anywhere(box, late, early):
    outcome = box.check(f"{CTCC} {late}")
    assert outcome == box.check(f"{CTCC} {early}")
    assert b"-O2" in outcome.stdout
    assert "a.o" not in outcome.files


def test_an_operand_is_the_compilers(box):
    assert "--explain" in box.check(f"{CTCC} gcc -c a.c -o --explain").files


def test_explore_after_the_compiler_is_told_where_to_go(box):
    outcome = box.run(f"{CTCC} gcc --explore 5 main.c")
    assert outcome.status == 1
    assert b"Put it before the compiler" in outcome.stderr

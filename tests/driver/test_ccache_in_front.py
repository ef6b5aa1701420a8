"""ccache sees none of ctcc's settings, so nothing that it keeps may depend on them."""

import pytest

from tests.sandbox import CTCC

pytestmark = pytest.mark.needs("ccache")
DOT = "float dot(int n, float *x) { float s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; }\n"
COMPILE = "-frecord-gcc-switches -MD -c dot.c"
NOTICE = b"put ctcc first"


@pytest.mark.parametrize("mode", [{}, {"CCACHE_NODIRECT": "1"}, {"CCACHE_DEPEND": "1"}])
@pytest.mark.parametrize(
    ("env", "files"),
    [
        ({"CTCC_MATH": "fast", "CTCC_TARGET": "native"}, {}),
        ({}, {"ctcc.toml": 'math = "fast"\ntarget = "native"'}),
        ({}, {"ctcc.lock": "not even read"}),
    ],
    ids=["variables", "file", "lock"],
)
def test_what_ccache_keeps_is_right_for_every_setting(box, mode, env, files):
    box.write({"dot.c": DOT})
    box.check(f"{CTCC} {COMPILE}")
    default = (box / "dot.o").read_bytes()
    assert b"-O2" in default
    box.write(files)
    assert NOTICE in box.check(f"ccache {CTCC} {COMPILE}", env | mode).stderr
    for name in [*files, "dot.o"]:
        (box / name).unlink()
    assert box.check(f"ccache {CTCC} {COMPILE}", mode).stderr == b""
    assert (box / "dot.o").read_bytes() == default
    counts = dict(line.split() for line in box.check("ccache --print-stats").stdout.decode().splitlines())
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1


def test_a_decision_made_without_ccache_is_not_used_under_it(box):
    box.write({"dot.c": DOT})
    box.settle()
    for launcher, is_fast in [("", True), ("ccache", False), ("", True)]:
        box.check(f"{launcher} {CTCC} {COMPILE}", {"CTCC_MATH": "fast"})
        assert (b"-fassociative-math" in (box / "dot.o").read_bytes()) == is_fast


def test_a_compiler_that_ccache_cannot_see_is_reported(box):
    box.write({"dot.c": DOT})
    assert b"CTCC_CC" in box.check(f"ccache {CTCC} {COMPILE}", {"CTCC_CC": "gcc -fPIC"}).stderr


def test_with_ctcc_first_every_setting_counts(box):
    box.write({"dot.c": DOT})
    for math in ("fast", "exact", "fast"):
        assert box.check(f"{CTCC} ccache gcc {COMPILE}", {"CTCC_MATH": math}).stderr == b""
        assert (b"-fassociative-math" in (box / "dot.o").read_bytes()) == (math == "fast")

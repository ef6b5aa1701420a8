import json

import pytest

from ctcc.machine.detect import hardware_named
from tests.sandbox import MARK

GCC = "aarch64-linux-gnu-gcc"
pytestmark = pytest.mark.needs(GCC, "qemu-aarch64")
# Each result is rounded otherwise if a multiply and an add are fused.
FLOATS = r"""#include <stdio.h>
double a[64], b[64], c[64];
int main(int count, char **words) {
  for (int i = 0; i < 64; i++) a[i] = count / (i + 3.0), b[i] = (i + count) / 7.0;
  for (int i = 0; i < 64; i += 2) {
    c[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
    c[i + 1] = a[i] * b[i + 1] + a[i + 1] * b[i];
  }
  for (int i = 0; i < 64; i++) printf("%a %a\n", c[i], a[i] * b[i] + c[i]);
}
"""


def output_under_qemu(box, path):
    return box.check(["qemu-aarch64", path]).stdout


@pytest.mark.parametrize("level", ["", "-O1", "-O2"])
@pytest.mark.parametrize("target", [None, "neoverse_n1"])
def test_the_program_prints_the_same(box, level, target):
    box.write({"main.c": FLOATS})
    box.compare(f"{GCC} {level} -static main.c", {"CTCC_TARGET": target})
    assert box.decision == "model"
    assert output_under_qemu(box, box / "a.out") == output_under_qemu(box, box.plain("a.out"))


@pytest.mark.parametrize(
    ("target", "tuning"),
    [
        (None, []),
        ("native", []),
        ("haswell", []),
        ("neoverse_n1", ["-mtune=neoverse-n1"]),
        ("board.json", ["-mtune=neoverse-n1"]),
    ],
)
def test_only_the_targets_own_cpu_is_named(box, target, tuning):
    box.write({"board.json": json.dumps(hardware_named("neoverse_n1").to_json())})
    added = box.added(f"{GCC} -O2 -static main.c", {"CTCC_TARGET": target})
    assert MARK in added
    assert [word for word in added if word.startswith("-m")] == tuning
    box.check("gcc main.c -o native")
    assert output_under_qemu(box, "a.out") == box.check("./native").stdout


def test_a_cpu_that_the_user_chose_stays(box):
    assert box.added(f"{GCC} -O2 -mcpu=cortex-a53 -c a.c", {"CTCC_TARGET": "neoverse_n1"}) == ["-O3", MARK]


@pytest.mark.needs("clang-19")
def test_clang_with_a_target_gets_no_host_flags(box):
    added = box.added("clang-19 --target=aarch64-linux-gnu -O2 -c a.c")
    assert "-O3" in added
    assert not any(word.startswith(("-march", "-mtune", "-mcpu", "-mavx")) for word in added)

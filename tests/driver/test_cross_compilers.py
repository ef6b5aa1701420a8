import json

import pytest

from ctcc.machine.detect import hardware_named
from tests.sandbox import MARK, MARKED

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
    command = f"{GCC} {level} -static main.c"
    box.compare(f"{GCC} {level or '-O2'} -static main.c", {"CTCC_TARGET": target}, through=f"ctcc {command}")
    assert box.decision == ("nothing-to-add" if level == "-O2" else "default")
    assert output_under_qemu(box, box / "a.out") == output_under_qemu(box, box.plain("a.out"))


@pytest.mark.parametrize("target", [None, "native", "haswell", "neoverse_n1", "board.json"])
def test_no_cpu_is_named_for_the_whole_unit(box, target):
    box.write({"board.json": json.dumps(hardware_named("neoverse_n1").to_json())})
    assert box.added(f"{GCC} -static main.c", {"CTCC_TARGET": target}) == ["-O2"]
    box.check("gcc main.c -o native")
    assert output_under_qemu(box, "a.out") == box.check("./native").stdout


@pytest.mark.needs("clang-19")
def test_clang_with_a_target_gets_no_host_flags(box):
    added = box.added("clang-19 --target=aarch64-linux-gnu -O2 -c a.c", MARKED | {"CTCC_TARGET": "native"})
    assert MARK in added
    assert not any(word.startswith("-m") for word in added)

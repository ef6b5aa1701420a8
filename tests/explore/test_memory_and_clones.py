"""A portable search combines memory knobs with clones, and says what the full target would add."""

import pytest

from tests.exploring import METRIC, ctcc, ctcc_json, output_of
from tests.sandbox import needs_avx2

PROGRAM = """#include <stdio.h>
unsigned kernel(unsigned n) {
  unsigned s = 0;
  while (n--)
    s = s % 7 ? s * 31 + n : s + 1;
  return s;
}
int main(int count, char **words) {
#ifdef __AVX2__
  fputs("wide", stderr);
#endif
  printf("result %u\\n", kernel(count * 20000));
}
"""
COST = (
    "{} 2>/dev/null; c=100; nm {} | grep -q ctcc_.*_kernel && c=$((c - 30)); "
    "nm {} | grep -q mallopt && c=$((c - 20)); grep -qa wide {} && c=$((c - 55)); echo cost $c"
)


@needs_avx2
def test_the_winner_has_both_and_later_compiles_get_them(tmp_path):
    (tmp_path / "a.c").write_text(PROGRAM)
    command = ("gcc", "-O2", "a.c", "-o", "a")
    summary = ctcc_json("--explore", 8, "--json", "--run", COST, *METRIC, *command, cwd=tmp_path)
    assert (summary["speedup"], summary["native"]["speedup"]) == pytest.approx((2, 2))
    assert "target" not in summary["best"]
    assert "Peak memory" in ctcc("report", cwd=tmp_path).stdout
    (tmp_path / "a").unlink()
    assert ctcc(*command, cwd=tmp_path).returncode == 0
    assert output_of(tmp_path / "a").startswith("result")
    assert all(name in (tmp_path / "a").read_bytes() for name in (b"mallopt", b"ctcc_19_kernel"))

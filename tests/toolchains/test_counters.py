"""libtool links a C++ library with -nostdlib, and names the usual libraries itself."""

import pytest

from ctcc.driver.command import find_program
from ctcc.toolchains.compiler import identify
from tests.loops.programs import COMPILERS
from tests.sandbox import box  # noqa: F401


@pytest.mark.parametrize("name", COMPILERS)
def test_a_library_without_the_standard_ones_gets_its_counters(box, name):  # noqa: F811
    box.write({"one.c": "int one(void) { return 1; }", "main.c": "int one(void); int main() { one(); }"})
    words = identify([find_program(name)]).dialect.counters_without_stdlib
    first, last = (
        box.check([name, f"-print-file-name=crt{each}S.o"]).stdout.strip() for each in ("begin", "end")
    )
    box.check([name, "-fprofile-generate=counts", "-fPIC", "-c", "one.c"])
    box.check(
        [name, *words, "-shared", "-nostdlib", first.decode(), "one.o", "-lc", last.decode(), "-o", "one.so"]
    )
    box.check([name, "main.c", "./one.so"])
    box.check(["./a.out"])
    assert any((box / "counts").iterdir())

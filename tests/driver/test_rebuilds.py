"""A rebuild of a unit with edits compiles once, and still gives the warnings and dependencies."""

import pytest

from tests.sandbox import CTCC

LOOP = '#include "h.h"\nstatic int unused;\nvoid f(int *v, int n) {\n  for (int i = 0; i < n; i++) g(v);\n}\n'


@pytest.mark.parametrize(
    ("compiler", "options", "listing"),
    [
        ("gcc", "-MMD -MP -o out/b.o", "out/b.d"),
        ("gcc", "-Wp,-MD,list", "list"),
        pytest.param("clang-19", "-MD -MT t -MF list", "list", marks=pytest.mark.needs("clang-19")),
    ],
)
def test_a_rebuild_compiles_once(box, compiler, options, listing):
    box.write({"a.c": LOOP, "h.h": "void g(int *);\n", "out/.keep": ""})
    box.settle()
    command = f"{box.spy(compiler)} -O2 -Wall {options} -c a.c"
    box.crown(command, {"loop.0.0.unroll": "4"})
    plain = box.check(command)
    dependencies = (box / listing).read_text()
    [output] = [box / name for name in plain.files if name.endswith(".o")]
    objects = [output.read_bytes()]
    for compiles, env in [(2, {}), (1, {}), (2, {"LANGUAGE": "en"})]:
        for path in (box.tools / "calls", box / listing, output):
            path.unlink()
        assert box.check(f"{CTCC} {command}", env) == plain
        assert len(box.compiles()) == compiles
        assert (box / listing).read_text() == dependencies
        objects.append(output.read_bytes())
    assert objects[0] != objects[1] == objects[2]

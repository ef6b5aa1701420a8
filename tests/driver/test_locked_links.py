"""Under a lock with LTO, a link that the search did not check gives what ordinary objects give."""

import pytest

from tests.driver.locks import build_quietly, lock_project, plan
from tests.sandbox import needs_avx2

LTO = {"lto": "on"}
SOURCES = {
    "clock.c": "int now(void) { return 1; }\n",
    "user.c": "int now(void);\nint later(void) { return now() + 10; }\n",
    "app.c": """#include <stdio.h>
int later(void);
int __wrap_now(void) { return 500; }
int main(void) { int n = later(); printf("%d %s\\n", n, __builtin_constant_p(n) ? "as one" : "apart"); }
""",
}
COMPILERS = ["gcc", pytest.param("clang-19", marks=pytest.mark.needs("clang-19", "ld.lld-19"))]


def locked(box, cc, **options):
    box.write(SOURCES)
    compiles = f"ctcc {cc} -O2 -c clock.c user.c; ctcc {cc} -O2 -c app.c"
    lock_project(box, compiles, LTO, cc, **options)
    build_quietly(box, compiles)


def output(box, link, program="app"):
    build_quietly(box, f"{link} -o {program}")
    return box.check(f"./{program}").stdout.decode().strip()


@pytest.mark.parametrize("cc", COMPILERS)
def test_only_a_checked_link_of_unedited_objects_is_optimised(box, cc):
    locked(box, cc, programs=["app"])
    objects = "app.o clock.o user.o"
    if cc == "gcc":
        assert output(box, f"ctcc {cc} -O2 {objects}") == "11 as one"
    else:  # clang answers __builtin_constant_p before the link.
        output(box, f"ctcc {cc} -O2 {objects}")
    assert b"later" not in box.check("nm app").stdout
    for link, program in ((f"ctcc {cc} -O2 {objects}", "other"), (f"{cc} -O2 {objects}", "app")):
        assert output(box, link, program) == "11 apart"
        assert b"later" in box.check(["nm", program]).stdout
    assert output(box, f"ctcc {cc} -O2 {objects} -Wl,--wrap=now") == "510 apart"
    assert "--wrap=now" in plan(box, f"{cc} {objects} -Wl,--wrap=now -o app")["notes"][0]
    box.write({"mock.c": "int mock(void) { return 70; }\n"})
    box.check(f"{cc} -c mock.c")
    box.check("objcopy --redefine-sym now=mock user.o")
    assert output(box, f"ctcc {cc} -O2 {objects} mock.o") == "80 apart"


def test_archives_take_part_and_stay_as_they_are(box):
    locked(box, "gcc")
    (box / "lib").mkdir()
    box.check("ar rcs lib/libfull.a clock.o user.o")
    box.check("ar rcsT lib/libthin.a clock.o user.o")
    before = (box / "lib/libfull.a").read_bytes()
    for inputs in ("lib/libfull.a", "-L lib -lfull", "lib/libthin.a -Wl,--dependency-file=app.d"):
        assert output(box, f"ctcc gcc -O2 app.o {inputs}") == "11 as one"
    assert "libthin.a" in (listed := (box / "app.d").read_text()) and "ctcc-" not in listed
    assert (box / "lib/libfull.a").read_bytes() == before


@pytest.mark.parametrize(
    "stub",
    [
        'int helper(void) { return 7; }\n__asm__(".globl entry\\n.set entry, helper");\n',
        'int kept __attribute__((section("table"))) = 7;\nextern int __start_table[];\n'
        "int entry(void) { return __start_table[0]; }\n",
    ],
)
def test_symbols_that_only_assembly_or_a_section_names_are_kept(box, stub):
    box.write({"stub.c": stub, "tool.c": "int entry(void);\nint main(void) { return entry() - 7; }\n"})
    box.write({"exports.map": "{ global: entry; local: *; };\n"})
    build = """ctcc gcc -O2 -fPIC -c stub.c; ctcc gcc -O2 -c tool.c; ar rcs libstub.a stub.o
    ctcc gcc -O2 tool.o libstub.a -o archived
    ctcc gcc -O2 -shared -Wl,--version-script=exports.map stub.o -o libdyn.so
    ctcc gcc -O2 tool.o -L. -ldyn -Wl,-rpath,$PWD -o shared"""
    lock_project(box, build, LTO)
    build_quietly(box, f"{build}; ./archived; ./shared")
    assert "lto" not in plan(box, "gcc -O2 -fPIC -c stub.c")["settings"]


@needs_avx2
def test_a_file_keeps_its_rewritten_nests_in_place_of_lto_and_a_profile(box):
    box.write(
        {
            "product.c": """void product(int n, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
"""
        }
    )
    build = "ctcc gcc -O2 -c product.c; ctcc gcc -O2 -c main.c; ctcc gcc main.o product.o -o app"
    lock_project(box, build, {"nests": "on", "lto": "on", "pgo": "on"}, train="./app")
    build_quietly(box, build)
    assert plan(box, "gcc -O2 -c product.c")["settings"] == {"nests": "on"}
    assert plan(box, "gcc -O2 -c main.c")["settings"].keys() == {"nests", "lto", "pgo"}
    assert b"ctcc_nest_" in box.check("nm app").stdout

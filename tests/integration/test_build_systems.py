"""Each build system, really run: the project's sources get flags, and its probes get none."""

import sys

import pytest

from tests.sandbox import CTCC, MAIN, RECORD, SUM, is_tuned

pytestmark = pytest.mark.usefixtures("marked")
FLAGS = f"-O2 {RECORD}"
MAKEFILE = "program: main.o a.o b.o\n\t+$(CC) $(CFLAGS) -o $@ $^\n"
SOURCES = {"b.cpp": SUM, "Makefile": MAKEFILE}


def tuned_sources(box):
    assert {"flags-refused", "internal-error"}.isdisjoint(decision for _, decision in box.decisions())
    return sorted(name for name, decision in box.decisions() if decision == "default")


def assert_runs_as_plain(box, program):
    box.check("gcc main.c -o plain")
    assert box.check([program]).stdout == box.check("./plain").stdout != b""


@pytest.mark.needs("make")
@pytest.mark.parametrize("env", [{"CC": "ctcc", "CXX": "ctcc++"}, {"CC": "ctcc gcc", "CXX": "ctcc g++"}])
def test_make(box, env):
    box.write(SOURCES)
    assert box.check("make -j8", env | {"CFLAGS": FLAGS, "CXXFLAGS": FLAGS}).stderr == b""
    assert tuned_sources(box) == ["a.c", "b.cpp", "main.c"]
    assert all(is_tuned(box / name) for name in ("a.o", "b.o", "main.o"))
    assert_runs_as_plain(box, "./program")


@pytest.mark.needs("make")
@pytest.mark.parametrize(
    ("option", "decision"), [("", "default"), ("-flto=jobserver", "link-time-optimisation")]
)
def test_makes_jobserver_reaches_the_compiler(box, option, decision):
    # Like gcc's link, this starts a make of its own, which warns if it cannot reach the jobserver.
    compiler = box.script("cc", 'case "$*" in *" -o program") make -s nothing;; esac; exec gcc "$@"')
    box.write({"Makefile": f"program:\n\t+ctcc {compiler} -O2 {option} main.c a.c -o $@\nnothing:\n\t@:\n"})
    assert box.check("make -j8").stderr == b""
    assert box.decisions() == [("main.c", decision)]


@pytest.mark.needs("make")
def test_make_with_links_named_for_the_compilers(box):
    box.write(SOURCES)
    for name in ("cc", "g++"):
        (box.tools / name).symlink_to(CTCC)
    box.check(["sh", "-c", f'PATH={box.tools}:$PATH make -j2 CFLAGS="{FLAGS}"'])
    assert tuned_sources(box) == ["a.c", "b.cpp", "main.c"]
    assert_runs_as_plain(box, "./program")


@pytest.mark.needs("autoreconf", "automake", "make")
def test_autotools(box):
    checks = "AC_PROG_CC\nAC_CHECK_FUNCS([cos strlen no_such_function])\nAC_CONFIG_FILES([Makefile])\n"
    box.write(
        {
            "configure.ac": f"AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\n{checks}AC_OUTPUT\n",
            "Makefile.am": "bin_PROGRAMS = program\nprogram_SOURCES = main.c a.c\n",
        }
    )
    box.check("autoreconf --install")
    found = box.check(["./configure", "CC=ctcc", f"CFLAGS=-g {FLAGS}"]).stdout
    for answer in (b"cos... no", b"strlen... yes", b"no_such_function... no", b"ctcc... gcc3"):
        assert answer in found
    assert ("conftest.c", "configure-probe") in box.decisions()
    box.check("make -j2")
    assert tuned_sources(box) == ["a.c", "main.c"]
    assert is_tuned(box / "a.o")
    assert "stdio.h" in (box / ".deps/main.Po").read_text()
    assert_runs_as_plain(box, "./program")


@pytest.mark.needs("meson", "ninja")
def test_meson(box):
    project = """project('p', 'c')
assert(meson.get_compiler('c').get_id() == 'gcc')
assert(not meson.get_compiler('c').has_function('no_such_function'))
executable('program', 'main.c', 'a.c')
"""
    box.write({"meson.build": project})
    box.check("meson setup build --buildtype=release", {"CC": "ctcc", "CFLAGS": RECORD})
    assert "configure-probe" in dict(box.decisions()).values()
    box.check("ninja -C build")
    assert tuned_sources(box) == ["a.c", "main.c"]
    assert is_tuned(box / "build/program")
    assert_runs_as_plain(box, "build/program")


def test_a_setuptools_extension(box):
    module = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "quick"};
PyMODINIT_FUNC PyInit_quick(void) { return PyModule_Create(&module); }
"""
    extension = f"Extension('quick', ['quick.c', 'a.c'], extra_compile_args={FLAGS.split()})"
    setup = f"from setuptools import Extension, setup\nsetup(name='quick', ext_modules=[{extension}])\n"
    box.write({"quick.c": module, "setup.py": setup})
    box.check([sys.executable, "setup.py", "build_ext", "--inplace"], {"CC": "ctcc"})
    assert tuned_sources(box) == ["a.c", "quick.c"]
    assert is_tuned(*box.folder.glob("quick*.so"))
    box.check([sys.executable, "-c", "import quick"])


@pytest.mark.needs("ccache")
@pytest.mark.parametrize("compiler", ["ctcc ccache gcc", "ccache ctcc"])
def test_ccache_hits_on_tuned_objects(box, compiler):
    for _ in range(2):
        box.compare(f"gcc {RECORD} -c a.c", {"CTCC_MATH": None}, through=f"{compiler} {RECORD} -c a.c")
        assert b" -O2" in (box / "a.o").read_bytes()
    counts = dict(line.split() for line in box.check("ccache --print-stats").stdout.decode().splitlines())
    assert counts["cache_miss"] == "1"
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1


@pytest.mark.needs("ccache")
def test_ccache_behind_ctcc_sees_a_change_of_flags(box):
    box.check(f"ctcc ccache gcc {FLAGS} -c a.c")
    box.check(f"ctcc ccache gcc {FLAGS} -c a.c", {"CTCC_DISABLE": "1"})
    assert not is_tuned(box / "a.o")


@pytest.mark.needs("mpicc")
@pytest.mark.parametrize(
    ("compiler", "env"),
    [("ctcc mpicc", {}), ("mpicc", {"OMPI_CC": "ctcc"}), ("ctcc mpicc", {"OMPI_CC": "ctcc"})],
)
def test_mpicc(box, compiler, env):
    box.write(
        {"main.c": f"#include <mpi.h>\n{MAIN}int ready(int *flag) {{ return MPI_Initialized(flag); }}\n"}
    )
    assert box.check(f"{compiler} {FLAGS} main.c", env)[1:3] == (b"", b"")
    assert tuned_sources(box) == ["main.c"]
    assert is_tuned(box / "a.out")
    box.check("./a.out")

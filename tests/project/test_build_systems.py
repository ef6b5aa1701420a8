"""Each build system: tune a tree that its user has already built, then build a fresh clone from the lock."""

import platform

import pytest

from tests.project.projects import (
    MAKE,
    MAKEFILE,
    METRIC,
    THROUGH_CTCC,
    apart_from_the_lock,
    cost,
    explain,
    lay_out,
    move_to_clone,
    snapshot,
    tune,
    tuned_cost,
)
from tests.sandbox import CTCC

CMAKE_LISTS = """cmake_minimum_required(VERSION 3.19)
project(tiny C)
if(NOT CHOSEN)
  message(FATAL_ERROR "the user's option was lost")
endif()
add_compile_options(-frecord-gcc-switches)
add_library(answer STATIC lib/answer.c)
add_library(mix SHARED lib/mix.c)
add_executable(prog app/main.c)
target_link_libraries(prog answer mix)
"""
CMAKE = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCHOSEN=ON"
MESON_BUILD = """project('tiny', 'c')
add_project_arguments('-frecord-gcc-switches', language: 'c')
libraries = [static_library('answer', 'lib/answer.c'), shared_library('mix', 'lib/mix.c')]
executable('prog', 'app/main.c', link_with: libraries)
"""
AUTOTOOLS = {
    "configure.ac": """AC_INIT([tiny], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
AC_PROG_RANLIB
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
""",
    "Makefile.am": """AM_CFLAGS = -frecord-gcc-switches
noinst_LIBRARIES = libtiny.a
libtiny_a_SOURCES = lib/answer.c lib/mix.c
bin_PROGRAMS = prog
prog_SOURCES = app/main.c
prog_LDADD = libtiny.a
""",
}


def tune_built_tree(box, *options, **settings):
    before = snapshot(box.folder)
    summary = tune(box, *options, **settings)
    assert apart_from_the_lock(snapshot(box.folder)) == before
    assert {"lto": "on", "pgo": "on"}.items() <= summary["best"].items()
    assert tuned_cost(summary) <= 60
    return summary


def test_the_shims_answer_to_this_machines_triplet(box):
    name = f"{platform.machine()}-linux-gnu-gcc"
    box.script(name, 'exec /usr/bin/gcc "$@"')
    box.check(["sh", "-c", f'PATH={box.tools}:$PATH; PATH="$(ctcc shims):$PATH" {name} -O0 -c a.c'])
    assert box.decision == "debug-build"


def test_a_makefile_that_hard_codes_gcc(box):
    lay_out(box, {"Makefile": MAKEFILE.replace("$(CC)", "gcc")})
    box.check("make")
    summary = tune_built_tree(box, *MAKE, "--emit", "make", env=None)
    assert any("ctcc shims" in note for note in summary["notes"])
    move_to_clone(box, "*.o", "*.a", "*.so", "prog")
    built = box.check(["sh", "-c", 'PATH="$(ctcc shims):$PATH" make'])
    assert built.stderr == b""
    assert cost(box, "./prog") == tuned_cost(summary)
    box.check("make clean")
    box.check("make -f Makefile -f ctcc.mk CFLAGS=-frecord-gcc-switches")
    assert cost(box, "./prog") == tuned_cost(summary)


@pytest.mark.needs("clang-19")
def test_the_locks_compiler_serves_every_call_unless_another_is_named(box):
    lay_out(box, {"Makefile": MAKEFILE})
    summary = tune_built_tree(box, *MAKE, env=None, budget=2)
    assert summary["best"]["compiler"].startswith("clang")
    move_to_clone(box)
    assert b"clang" in box.check([CTCC, "--version"]).stdout
    assert box.check("make", THROUGH_CTCC).stderr == b""
    assert cost(box, "./prog") == tuned_cost(summary)
    box.check("make clean")
    box.check("make", THROUGH_CTCC | {"CTCC_CC": "gcc"})
    assert cost(box, "./prog") == tuned_cost(summary) + 15

    box.write({"lib/answer.c": "int answer(void) { int nested(void) { return 42; } return nested(); }"})
    box.check("make clean")
    assert box.check("make", THROUGH_CTCC).stderr == b""
    assert b"result" in box.check("./prog").stdout


@pytest.mark.needs("cmake", "ninja")
def test_cmake_is_configured_afresh_and_profiles_reach_any_build_folder(box):
    lay_out(box, {"CMakeLists.txt": CMAKE_LISTS})
    box.check(["sh", "-c", f"{CMAKE} && cmake --build build"])
    options = ("--build", "cmake --build build", "--run", "./measure build/prog", *METRIC, "--emit", "cmake")
    summary = tune_built_tree(box, *options)
    move_to_clone(box, "build")
    outside = box.root / "outside"
    box.check(CMAKE.replace("-B build", f"-B {outside}"), THROUGH_CTCC)
    assert b"warning" not in box.check(["cmake", "--build", outside]).stdout
    assert box.check([outside / "prog"]).stderr == b"linked as one\n"
    assert explain(box, "CMakeFiles/prog.dir/app/main.c.o -o again", cwd=outside)["source"] == "lock"
    plan = explain(box, f"-O3 -fPIC -frecord-gcc-switches -c {box.folder}/lib/mix.c -o mix.c.o", cwd=outside)
    assert plan["settings"]["pgo"] == "on"
    box.check([*plan["command"], "-Werror=missing-profile"], cwd=outside)
    box.check(["sh", "-c", f"{CMAKE} -DCMAKE_PROJECT_INCLUDE=$PWD/ctcc.cmake && cmake --build build"])
    assert cost(box, "build/prog") == tuned_cost(summary)


@pytest.mark.needs("meson", "ninja")
def test_meson(box):
    lay_out(box, {"meson.build": MESON_BUILD})
    setup = "meson setup out --buildtype=release"
    box.check(setup)
    summary = tune_built_tree(box, "--build", "ninja -C out", "--run", "./measure out/prog", *METRIC)
    move_to_clone(box, "out")
    box.check(["sh", "-c", f"{setup} && ninja -C out"], THROUGH_CTCC)
    assert cost(box, "out/prog") == tuned_cost(summary)


@pytest.mark.needs("autoreconf")
def test_autotools(box):
    lay_out(box, AUTOTOOLS)
    box.check(["sh", "-c", "autoreconf -i && ./configure CFLAGS='-O2 -Wall' && make"])
    summary = tune_built_tree(box, *MAKE)
    box.check("make distclean")
    move_to_clone(box)
    box.check(["sh", "-c", "mkdir apart && cd apart && ../configure && make"], THROUGH_CTCC)
    assert cost(box, "apart/prog") == tuned_cost(summary)


@pytest.mark.needs("autoreconf", "libtoolize")
def test_a_libtool_library(box):
    library = "lib_LTLIBRARIES = libtiny.la\nlibtiny_la_SOURCES = lib/answer.c lib/mix.c\n"
    program = "bin_PROGRAMS = prog\nprog_SOURCES = app/main.c\nprog_LDADD = libtiny.la\n"
    configure = AUTOTOOLS["configure.ac"].replace("AC_PROG_RANLIB", "LT_INIT([disable-static])")
    makefile = f"AM_CFLAGS = -frecord-gcc-switches\n{library}{program}"
    lay_out(box, {"configure.ac": configure, "Makefile.am": makefile})
    # As with conda's linker, libtool then links the program again at its first run.
    box.check(["sh", "-c", "autoreconf -i && ./configure lt_cv_shlibpath_overrides_runpath=no"])
    summary = tune(box, *MAKE)
    assert summary["best"]["pgo"] == "on"
    box.check("make distclean")
    move_to_clone(box)
    box.check(["sh", "-c", "./configure && make"], THROUGH_CTCC)
    assert cost(box, "./prog") == tuned_cost(summary)

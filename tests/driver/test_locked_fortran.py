"""Fortran, MPI wrappers and CMake's links under a lock."""

import pytest

from tests.driver.locks import build_quietly, lock_project, plan

pytestmark = pytest.mark.needs("gfortran")
SOURCES = {
    "grid.f90": """module grid
contains
  subroutine grow(a, b, n)
    real(8) :: a(n), b(n)
    a = exp(b)
  end subroutine
end module
""",
    "size.inc": "integer, parameter :: n = 1000\n",
    "app.F90": """program app
  use grid
  include 'size.inc'
  real(8) :: a(n), b(n)
  b = [(i / 97d0, i = 1, n)] + command_argument_count()
  call grow(a, b, n)
  print '(z16)', a
end program
""",
}
TUNED = {"level": "3", "lto": "on", "huge_pages": "on"}


def build_with(compiler, level="-O2"):
    return f"for f in grid.f90 app.F90; do {compiler} {level} -c $f; done; {compiler} app.o grid.o -o app"


def is_whole_with_memory(box, program):
    symbols = box.check(["nm", program]).stdout
    return b"ctcc_set_up_memory" in symbols and b" T __grid_MOD_grow" not in symbols


def test_fortran_gets_flags_lto_a_profile_and_memory_and_the_same_results(box):
    box.write(SOURCES)
    assert plan(box, "gfortran -O2 -c grid.f90")["reason_name"] == "other-language"
    lock_project(box, build_with("ctcc gfortran"), TUNED | {"pgo": "on"}, train="./app")
    build_quietly(box, build_with("gfortran"))
    expected = box.check("./app").stdout
    build_quietly(box, build_with("ctcc gfortran"))
    assert box.check("./app").stdout == expected
    assert is_whole_with_memory(box, "app")
    tuned = plan(box, "gfortran -O2 -c app.F90")
    assert tuned["settings"] == {"level": "3", "lto": "on", "pgo": "on"}
    box.check([*tuned["command"], "-Werror=missing-profile", "-Werror=coverage-mismatch"])
    box.write({"size.inc": "integer, parameter :: n = 5\n"})
    assert plan(box, "gfortran -O2 -c app.F90")["added"] == []


def test_a_source_whose_own_flags_vectorise_library_maths_keeps_them(box):
    box.write(SOURCES)
    if b"_ZGV" not in box.check("gfortran -O3 -S -o - grid.f90").stdout:
        pytest.skip("gfortran has no vector maths here")
    lock_project(box, build_with("ctcc gfortran", "-O3"), {"unroll": "on"})
    assert plan(box, "gfortran -O3 -c grid.f90")["added"] == []
    assert "-funroll-loops" in plan(box, "gfortran -O3 -c app.F90")["added"]


def test_a_later_trial_gets_a_remembered_objects_module(box):
    box.write(SOURCES)
    for _ in range(2):
        lock_project(box, "ctcc gfortran -O2 -c grid.f90; test -f grid.mod", {})


@pytest.mark.needs("mpif90", "mpicc", "clang-19")
def test_ctcc_before_a_wrapper_and_behind_it_are_the_same(box):
    box.write(SOURCES)
    lock_project(box, build_with("ctcc mpif90"), TUNED)
    for compiler in ("ctcc mpif90", "mpif90"):
        build_quietly(box, build_with(compiler), {"OMPI_FC": "ctcc gfortran"} if compiler == "mpif90" else {})
        assert is_whole_with_memory(box, "app")
    box.write({"rank.c": "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }\n"})
    build = "{0} -O2 -c rank.c; {0} rank.o -o rank".format
    lock_project(box, build("OMPI_CC=ctcc mpicc"), TUNED, "clang-19")
    built = set()
    for compiler in ("OMPI_CC=ctcc mpicc", "ctcc mpicc", "OMPI_CC=ctcc ctcc mpicc"):
        build_quietly(box, build(compiler))
        assert b"ctcc_set_up_memory" in box.check("nm rank").stdout
        built.add((box / "rank.o").read_bytes())
    assert len(built) == 1 and b"clang" in built.pop()


@pytest.mark.needs("cmake", "ninja", "make")
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_toolchain_file_takes_fortran_and_links(box, generator):
    project = "project(p C Fortran)\nadd_executable(app app.F90 grid.f90)\nadd_executable(c main.c)\n"
    box.write(SOURCES | {"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.21)\n{project}"})
    options = f"-G '{generator}' -DCMAKE_BUILD_TYPE=RelWithDebInfo --toolchain $(ctcc cmake-toolchain)"
    build_quietly(box, f"cmake -B build {options}")
    build = "cmake --build build --clean-first"
    lock_project(box, build, TUNED)
    build_quietly(box, build)
    assert is_whole_with_memory(box, "build/app")
    assert b"ctcc_set_up_memory" in box.check("nm build/c").stdout

import os
import shlex
import subprocess

import pytest

from ctcc.driver.target import this_machine
from ctcc.errors import CtccError
from ctcc.tuners.gemm.builder import Builder
from ctcc.tuners.gemm.emit import emit
from ctcc.tuners.gemm.shapes import Shape
from ctcc.tuners.gemm.table import Table
from ctcc.tuning.processes import Processes
from tests.exploring import ctcc

PROGRAM = """#include <stdio.h>
#include <ctcc_gemm.h>
int main(void) {
  double a[] = {1, 2, 3, 4}, c[4];
  float x[] = {1, 2, 3, 4}, z[4];
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
  cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, 2, 2, 2, 1, x, 2, x, 2, 0, z, 2);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 1, a, 2, 0, c, 2);
  printf("%g %g %g %g\\n", c[1], c[2], (double)z[1], (double)z[3]);
  return 0;
}
"""
PROJECT = """cmake_minimum_required(VERSION 3.16)
project(user CXX)
find_package(ctcc_gemm REQUIRED)
add_executable(user main.cc)
target_link_libraries(user ctcc::gemm)
"""


def run(*command, cwd, **options):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True, **options)


def emit_to(prefix, fixed=()):
    table = Table(machine=this_machine().to_json())
    table.add_fixed(fixed)
    return emit(table, Builder(Processes()), prefix)


@pytest.mark.needs("pkg-config", "cmake")
def test_a_moved_prefix_serves_pkg_config_and_cmake(tmp_path):
    assert "Nothing is installed" in ctcc("gemm", "emit", "first", "--shape", "2", cwd=tmp_path).stderr
    prefix = (tmp_path / "first").rename(tmp_path / "my prefix")
    for name, text in {"main.c": PROGRAM, "main.cc": PROGRAM, "CMakeLists.txt": PROJECT}.items():
        (tmp_path / name).write_text(text)
    variables = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = shlex.split(
        run("pkg-config", "--cflags", "--libs", "ctcc_gemm", cwd=tmp_path, env=variables).stdout
    )
    run("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c", *flags, cwd=tmp_path)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    for program in ("./a.out", "build/user"):
        ran = run(program, cwd=tmp_path)
        assert (ran.stdout, ran.stderr) == (
            "10 15 11 25\n",
            "Parameter 9 to routine cblas_dgemm was incorrect\n",
        )


def test_its_own_files_are_replaced_and_others_left_alone(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/mine.h").write_text("mine")
    library = next(path for path in emit_to(tmp_path) if path.suffix == ".so")
    before = library.read_bytes()
    emit_to(tmp_path, [Shape(2, 2, 2)])
    assert library.read_bytes() != before
    assert (tmp_path / "include/mine.h").read_text() == "mine"


@pytest.mark.parametrize("name", ["lib/pkgconfig/ctcc_gemm.pc", "share/ctcc_gemm/emitted.json"])
@pytest.mark.parametrize("emitted_before", [False, True])
def test_a_foreign_or_edited_file_stops_everything(tmp_path, name, emitted_before):
    if emitted_before:
        emit_to(tmp_path)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    with pytest.raises(CtccError, match="not as ctcc wrote it"):
        emit_to(tmp_path, [Shape(2, 2, 2)])
    assert contents() == before

import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

import ctcc
from ctcc.locations import shipped_folder
from tests.sandbox import BIN, CTCC, RECORD, SUM, is_tuned

pytestmark = [pytest.mark.needs("cmake", "ninja", "make"), pytest.mark.usefixtures("marked")]
PACKAGE = Path(ctcc.__file__).parent
TOOLCHAIN = f"-DCMAKE_TOOLCHAIN_FILE={PACKAGE}/cmake/toolchain.cmake"
RELEASE = "-DCMAKE_BUILD_TYPE=Release"
PROJECT = f"""cmake_minimum_required(VERSION 3.18)
project(p C)
include(CheckFunctionExists)
check_function_exists(cos HAS_COS)
message(STATUS "found: ${{CMAKE_C_COMPILER_ID}}, cos: '${{HAS_COS}}'")
add_compile_options({RECORD})
add_executable(program main.c a.c)
"""


def build(box, *options, project=PROJECT, env=None, generator="Ninja"):
    """What configuring printed."""
    box.write({"CMakeLists.txt": project})
    said = box.check(["cmake", "-B", "build", "-G", generator, *options], env).stdout.decode()
    box.check("cmake --build build -j2", env)
    return said


def tuned_sources(box):
    return sorted(name for name, decision in box.decisions() if decision == "default")


def launch_line(box):
    commands = box.check("ninja -C build -t commands").stdout.decode().splitlines()
    return [os.path.basename(word) for word in commands[0].partition(" -")[0].split()]


def test_the_verb_prints_the_toolchain_file(box):
    assert Path(box.check("ctcc cmake-toolchain").stdout.decode().strip()).samefile(TOOLCHAIN.split("=")[1])


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_toolchain_file_tunes_c_and_cxx_and_hides_from_cmake(box, generator):
    box.write({"b.cpp": SUM})
    project = f"{PROJECT}enable_language(CXX)\nadd_library(b b.cpp)\n"
    export = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    said = build(box, TOOLCHAIN, RELEASE, export, project=project, generator=generator)
    assert "found: GNU, cos: ''" in said
    assert tuned_sources(box) == ["a.c", "b.cpp", "main.c"]
    assert [each for each in box.decisions() if each[1] != "default"] == [("", "no-source")]  # the link
    assert is_tuned(box / "build/program")
    assert is_tuned(box / "build/libb.a")
    commands = json.loads((box / "build/compile_commands.json").read_text())
    assert {os.path.basename(entry["command"].split()[0]) for entry in commands} == {"cc", "c++"}


@pytest.mark.parametrize(
    "options",
    [
        ["-DCMAKE_C_COMPILER=ctcc"],
        ["-DCMAKE_C_COMPILER_LAUNCHER=ctcc"],
        ["-DCMAKE_C_COMPILER=ctcc", TOOLCHAIN],
    ],
    ids=["compiler", "launcher", "both"],
)
def test_other_ways_in(box, options):
    assert "found: GNU, cos: ''" in build(box, *options, RELEASE, env={"CFLAGS": "-O2"})
    assert tuned_sources(box) == ["a.c", "main.c"]
    assert is_tuned(box / "build/program")


def test_a_debug_build_is_left_alone_even_if_it_is_optimised(box):
    build(box, TOOLCHAIN, "-DCMAKE_BUILD_TYPE=debug", "-DCMAKE_C_FLAGS=-O2")
    assert box.decisions() == []


def test_each_of_several_configurations_is_treated_by_itself(box):
    build(box, TOOLCHAIN, "-DCMAKE_C_FLAGS=-O2", generator="Ninja Multi-Config")
    box.check("cmake --build build --config Release")
    assert not is_tuned(box / "build/Debug/program")
    assert is_tuned(box / "build/Release/program")


@pytest.mark.needs("ccache")
@pytest.mark.parametrize("from_environment", [False, True])
def test_ccache_is_kept_behind_ctcc(box, from_environment):
    if from_environment:
        build(box, TOOLCHAIN, RELEASE, env={"CMAKE_C_COMPILER_LAUNCHER": "ccache"})
    else:
        build(box, TOOLCHAIN, RELEASE, "-DCMAKE_C_COMPILER_LAUNCHER=ccache")
    assert is_tuned(box / "build/program")
    box.check("cmake build")
    assert launch_line(box) == ["ctcc", "ccache", "cc"]
    box.check("cmake build -DCMAKE_BUILD_TYPE=Debug")
    assert launch_line(box) == ["ccache", "cc"]


def test_any_other_launcher_is_kept_before_ctcc(box):
    build(box, TOOLCHAIN, RELEASE, "-DCMAKE_C_COMPILER_LAUNCHER=env;A=1,2")
    assert launch_line(box) == ["env", "A=1,2", "ctcc", "cc"]
    assert is_tuned(box / "build/program")


@pytest.mark.needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_a_chained_toolchain_file_serves_the_probes_too(box):
    chained = """set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_FIND_ROOT_PATH /nowhere)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_LIST_DIR})
"""
    probe = "include(CheckIncludeFile)\ncheck_include_file(board.h HAS_BOARD)\n"
    box.write({"arm/arm.cmake": chained, "arm/board.h": ""})
    said = build(
        box, TOOLCHAIN, RELEASE, "-DCTCC_CHAIN_TOOLCHAIN_FILE=arm/arm.cmake", project=PROJECT + probe
    )
    assert "board.h - found" in said
    assert is_tuned(box / "build/program")
    assert box.check("qemu-aarch64 build/program").stdout


def test_a_missing_chained_file_is_named(box):
    box.write({"CMakeLists.txt": PROJECT})
    outcome = box.run(["cmake", "-B", "build", TOOLCHAIN, "-DCTCC_CHAIN_TOOLCHAIN_FILE=gone.cmake"])
    assert outcome.status == 1
    assert b"names gone.cmake" in outcome.stderr


def test_an_installation_that_is_not_on_path_finds_its_own_ctcc(box):
    prefix = box.root / "my tools"
    packages = prefix / f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    shutil.copytree(PACKAGE, packages / "ctcc")
    for package in Path(sysconfig.get_path("platlib")).glob("[!c]*"):
        (packages / package.name).symlink_to(package)
    (prefix / "bin").mkdir()
    for script in (CTCC, BIN / "ctcc-python"):
        shutil.copy(script, prefix / "bin")
    shutil.copytree(shipped_folder("features"), packages / "ctcc/shipped/features", dirs_exist_ok=True)
    build(box, f"-DCMAKE_TOOLCHAIN_FILE={packages}/ctcc/cmake/toolchain.cmake", RELEASE)
    assert f"{prefix}/bin/ctcc" in box.check("ninja -C build -t commands").stdout.decode()
    assert is_tuned(box / "build/program")


@pytest.mark.needs("nvcc")
def test_cuda(box):
    box.write({"k.cu": "__global__ void twice(float *v) { v[threadIdx.x] *= 2; }\n"})
    project = "cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\nadd_library(k k.cu)\n"
    said = build(box, TOOLCHAIN, "-DCMAKE_CUDA_ARCHITECTURES=80", project=project)
    assert "CUDA compiler identification is NVIDIA" in said
    assert box.decisions() == [("k.cu", "nothing-to-add")]

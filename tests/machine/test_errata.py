import re
import shutil
import subprocess

import pytest

from ctcc.machine.detect import hardware_named
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.project_flags import project_flags
from ctcc.toolchains.spelling import Speller
from tests.sandbox import MAIN, SUM, needs_avx2

pytestmark = needs_avx2
COMPILERS = pytest.mark.parametrize(
    "name", ["gcc", pytest.param("clang-19", marks=pytest.mark.needs("clang-19"))]
)
PICK = """void pick(int n, float *restrict to, const float *restrict from, const int *restrict at) {
  for (int i = 0; i < n; i++) to[i] = from[at[i]];
}"""
CASES = "".join(f"if (v[{n}] > {n * 99}) f({n});" for n in range(60))
BRANCHY = f"void f(int); int g(int *v) {{ {CASES} return 1; }}"


def speller(name, cpu):
    return Speller(identify([shutil.which(name)]), hardware_named(cpu))


def disassembly(name, cpu, source, folder):
    flags = speller(name, cpu).flags({"level": "3", "target": "full"})
    command = [name, *flags, "-Werror", "-c", "-o", folder / "a.o", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.check_output(["objdump", "-dw", folder / "a.o"], text=True)


def split_jumps(listing):
    jumps = re.findall(r"^ *(\w+):\t([0-9a-f ]+)\tj", listing, re.MULTILINE)
    assert len(jumps) >= 60
    return sum(int(at, 16) % 32 + len(code.split()) >= 32 for at, code in jumps)


@COMPILERS
def test_no_jump_touches_a_32_byte_boundary_on_skylake(name, tmp_path):
    assert split_jumps(disassembly(name, "cascadelake", BRANCHY, tmp_path)) == 0
    assert split_jumps(disassembly(name, "icelake", BRANCHY, tmp_path)) > 0


@COMPILERS
def test_gathers_are_kept_only_where_they_are_fast(name, tmp_path):
    assert "vgather" not in disassembly(name, "icelake", PICK, tmp_path)
    assert "vgather" in disassembly(name, "sapphirerapids", PICK, tmp_path)


def test_objects_with_and_without_the_target_link_with_lto_and_no_warning(tmp_path):
    gcc = speller("gcc", "skylake")
    for name, source, settings in (("sum", SUM, {"target": "full"}), ("main", MAIN, {})):
        command = [
            "gcc",
            "-O2",
            *project_flags(gcc, settings | {"lto": "on"}),
            "-c",
            "-o",
            f"{name}.o",
            "-xc",
            "-",
        ]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)
    link = ["gcc", "sum.o", "main.o", *project_flags(gcc, {"lto": "on", "target": "full"})]
    assert subprocess.check_output(link, cwd=tmp_path, stderr=subprocess.STDOUT) == b""

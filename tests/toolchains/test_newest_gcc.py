"""A few quick checks with the newest gcc, which .ci/run installs."""

import os
import subprocess

import pytest

from ctcc.driver.command import find_program
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.gnu_options import TAKES_OPERAND
from ctcc.toolchains.profile_tools import gcov_command
from tests.loops.programs import DRIVER, PRODUCT, same_output
from tests.sandbox import box, needs_avx2  # noqa: F401

GCC = os.environ.get("NEWEST_GCC", "gcc-16")
pytestmark = pytest.mark.needs(GCC)


@needs_avx2
def test_a_rewritten_nest_gives_the_same_bits(box):  # noqa: F811
    box.write({"nest.c": PRODUCT, "driver.c": DRIVER})
    box.check(f"{GCC} -c driver.c")
    same_output(box, f"{GCC} -O2 -Wall nest.c driver.o")


@pytest.mark.parametrize("name", ["gcc", GCC])
def test_each_gcc_gets_its_own_gcov(name):
    compiler = identify([find_program(name)])
    assert compiler.version in subprocess.check_output([*gcov_command(compiler), "--version"], text=True)


@pytest.mark.parametrize("name", ["gcc", GCC])
def test_a_square_is_a_product_only_where_the_compiler_makes_it_one(name):
    compiler, code = identify([find_program(name)]), b"double f(double x) { return __builtin_pow(x, 2); }"
    assembly = subprocess.check_output([name, "-O2", "-S", "-o-", "-xc", "-"], input=code)
    is_trusted = int(compiler.version.partition(".")[0]) <= compiler.dialect.last_to_square_powers
    assert is_trusted == (b"pow" not in assembly)


def test_every_long_option_that_takes_an_operand_is_known():
    listed = set(subprocess.check_output([GCC, "--completion=-"], text=True).split())
    others = ("--warn-", "--no-", "--machine", "--param")
    # The rest are other spellings of -f options.
    options = {name for name in listed if name.startswith("--") and f"-f{name[2:]}" not in listed}
    for option in sorted(options - TAKES_OPERAND):
        if "=" not in option and not option.startswith(others):
            assert b"error: missing" not in subprocess.run([GCC, "-###", option], capture_output=True).stderr

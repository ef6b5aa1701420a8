import os
import platform
import shlex
import shutil
import subprocess

import pytest

from ctcc.toolchains.compiler import identify
from ctcc.toolchains.gnu_parser import parse_gnu
from ctcc.toolchains.in_force import in_force

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="has options for x86-64")
every_compiler = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-14", "clang-19")]
)
DISTRIBUTIONS = """-O2 -g -pipe -Wall -DNDEBUG -Wp,-D_FORTIFY_SOURCE=2 -fPIC -fvisibility=hidden -pthread
    -fstack-protector-strong --param=ssp-buffer-size=4 -fstack-clash-protection -fcf-protection -fexceptions
    -fasynchronous-unwind-tables -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -ffunction-sections
    -fdata-sections -fno-plt -fno-strict-aliasing -fwrapv -fno-strict-overflow -fopenmp -fno-math-errno
    -fno-trapping-math -ffp-contract=off -ffile-prefix-map=/a=b -fdiagnostics-color=always -ftree-vectorize
    -funroll-loops -fno-common -fno-semantic-interposition -m64 -mtune=generic -mavx2 -mfma -flto=auto"""


@pytest.fixture(params=["shown", "hidden"])
def ask(request, tmp_path):
    """What is in force under options on the command line, or in a wrapper."""

    def ask(name, options, language="c"):
        program, words = shutil.which(name), shlex.split(options)
        if request.param == "hidden":
            script = tmp_path / f"cc{len(os.listdir(tmp_path))}"
            script.write_text(f'#!/bin/sh\nexec {program} {shlex.join(words)} "$@"\n')
            script.chmod(0o755)
            program, words = str(script), []
        return in_force(identify([program]), parse_gnu([*words, "-c", "a.c"]), language)

    return ask


@every_compiler
def test_what_real_builds_pass_is_ordinary(ask, name):
    found = ask(name, DISTRIBUTIONS)
    assert (found.unknown_option, found.level, found.loose_math) == (None, "2", False)
    assert (found.fuses, found.contraction, found.math_errno) == (True, "off", False)
    assert found.macros["_FORTIFY_SOURCE"] == "2"
    assert ask(name, "-O3 -march=native -fvisibility-inlines-hidden -fno-rtti", "c++").unknown_option is None


@every_compiler
@pytest.mark.parametrize(
    "options",
    [
        "-g -O2 -ffile-prefix-map=/a=. -fstack-protector-strong -Wformat -Werror=format-security -Wdate-time",
        "-O3 -DNDEBUG -std=gnu11 -fPIE -fopenmp -march=x86-64-v3",
        "-fdiagnostics-color=always -D_FILE_OFFSET_BITS=64 -Wall -Winvalid-pch -O2 -g -fPIC -pthread",
        "-DHAVE_CONFIG_H -I. -g -O2 -fPIC -DPIC -fexcess-precision=standard",
        "-march=nocona -mtune=haswell -ftree-vectorize -fno-plt -O2 -isystem /usr/include",
    ],
    ids=["debian", "cmake", "meson", "libtool", "conda"],
)
def test_what_build_systems_pass_is_ordinary(ask, name, options):
    assert ask(name, options).unknown_option is None


@every_compiler
def test_an_exception_to_native_is_seen(ask, name):
    assert ask(name, "-O2 -march=native -mno-sse3").unknown_option == "-mno-sse3"


def test_a_wish_for_no_vectors_is_kept(ask):
    assert ask("gcc", "-O2 -fno-tree-vectorize").unknown_option == "-fno-tree-vectorize"


@pytest.mark.needs("aarch64-linux-gnu-gcc")
def test_char_must_be_the_platforms(ask):
    for name, own, other in [("gcc", "signed", "unsigned"), ("aarch64-linux-gnu-gcc", "unsigned", "signed")]:
        assert ask(name, f"-f{own}-char").unknown_option is None
        assert ask(name, f"-f{other}-char").unknown_option == f"-f{other}-char"


@every_compiler
def test_no_options(ask, name):
    found = ask(name, "")
    assert (found.level, found.fuses, found.math_errno, found.unknown_option) == (None, False, True, None)


@every_compiler
def test_options_that_rule_out_a_call(ask, name):
    options = """-ftrapv -frounding-math -fno-builtin -fshort-enums -funsigned-char -mno-avx -mno-red-zone
        -masm=intel -mcmodel=large -fsplit-stack -fno-unroll-loops -fpack-struct=1"""
    own = "-fsignaling-nans -fsingle-precision-constant -fnon-call-exceptions -ffixed-rbx -fno-asm -mabi=ms"
    for option in [*options.split(), *(own.split() if name == "gcc" else ["-frecord-command-line"])]:
        named = ask(name, f"-O2 -fPIC {option}").unknown_option
        assert named in (option, {"-masm=intel": "-mllvm=-x86-asm-syntax=intel"}.get(option, option))


@every_compiler
def test_only_clang_records_what_ctcc_adds(ask, name):
    for option in ("-frecord-gcc-switches", "-grecord-gcc-switches"):
        assert (ask(name, f"-O2 -g {option}").unknown_option is None) == (name == "gcc")


@every_compiler
@pytest.mark.parametrize("options", ["", "-std=c11", "-ffp-contract=on", "-ffp-contract=fast -std=c11"])
def test_contraction_is_what_the_compiler_does(ask, name, options):
    def fuses(body):
        command = [name, "-O2", "-mfma", *options.split(), "-S", "-o-", "-xc", "-"]
        source = f"double f(double a, double b, double c) {{ {body} }}"
        return "vfmadd" in subprocess.run(command, input=source, capture_output=True, text=True).stdout

    done = (
        "fast" if fuses("double p = a * b; return p + c;") else "on" if fuses("return a * b + c;") else "off"
    )
    assert ask(name, f"-O2 -mfma {options}").contraction == done


@every_compiler
def test_loose_maths(ask, name):
    assert all(ask(name, each).loose_math for each in ("-Ofast", "-ffinite-math-only", "-freciprocal-math"))
    cancelled = ("-Ofast -O2", "-ffinite-math-only -fno-finite-math-only")
    assert not any(ask(name, each).loose_math for each in cancelled)


@every_compiler
@pytest.mark.parametrize(
    ("option", "standard"),
    [("-ansi", "c89"), ("-std=gnu99", "gnu99"), ("-std=c2x", "c23"), ("-std=c++2a", "c++20")],
)
def test_standard(name, option, standard):
    compiler = identify([shutil.which(name)])
    assert in_force(compiler, parse_gnu([option]), "c++" if "+" in option else "c").standard == standard


def test_a_command_that_the_compiler_refuses():
    assert in_force(identify([shutil.which("gcc")]), parse_gnu(["-fnonsense"]), "c") is None

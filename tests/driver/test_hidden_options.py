"""Options that reach the compiler by another way than the command line count as if they were on it."""

import platform
import shutil

import pytest

from ctcc.driver.classify import parse
from ctcc.driver.command import resolve
from ctcc.toolchains.compiler import identify
from ctcc.toolchains.invocation import Role
from tests.sandbox import CTCC

SUM = """#include <stdio.h>
float x[1000];
__attribute__((noinline)) float sum(int n, float *v) {
  float s = 0;
  for (int i = 0; i < n; i++) s += v[i];
  return s;
}
int main(int count, char **words) {
  for (int i = 0; i < 999 + count; i++) x[i] = 1.f / (i + count);
  printf("%a\\n", sum(999 + count, x));
}
"""
COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang-14", "clang-19")]
REASONS = [
    ("-ffast-math", "loose-math"),
    ("-fno-signed-zeros", "loose-math"),
    ("-Og", "debug-build"),
    ("-g", "debug-build"),
    ("-Os", "size-build"),
    ("-fsanitize=undefined", "instrumented"),
    ("--coverage", "instrumented"),
    ("-flto", "link-time-optimisation"),
    ("-O1", "nothing-to-add"),
    ("-fPIC", "default"),
]


def decision(box, command, env=None):
    box.settle()
    box.check(f"{CTCC} {command} -c a.c", env)
    return box.decision


def wrapper(box, line):
    return box.script("sitecc", f'exec {line} "$@"')


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("option", "reason"), REASONS)
def test_a_wrappers_option_counts_as_the_users(box, compiler, option, reason):
    assert decision(box, f"{compiler} {option}") == reason
    assert decision(box, wrapper(box, f"{compiler} {option}")) == reason


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("gcc -Wp,-ffast-math", {}),
        ("gcc -Wp,-DX,-ffast-math", {}),
        ("gcc -Xpreprocessor -ffast-math", {}),
        ("gcc -specs=fast.specs", {}),
        pytest.param("mpicc", {"OMPI_CFLAGS": "-ffast-math"}, marks=pytest.mark.needs("mpicc")),
        *(
            pytest.param(*case, marks=pytest.mark.needs("clang-19"))
            for case in [
                ("clang-19", {"CCC_OVERRIDE_OPTIONS": "# +-ffast-math"}),
                ("clang-19 -Xclang -mreassociate", {}),
                ("clang-19 -Wp,-menable-no-nans", {}),
            ]
        ),
    ],
)
def test_hidden_fast_maths_keeps_its_results(box, command, env):
    box.write({"a.c": SUM, "fast.specs": "*cc1:\n+ -ffast-math\n\n"})
    box.compare(f"{command} -c a.c", env)
    assert box.decision == "loose-math"
    assert (box / "a.o").read_bytes() == box.plain("a.o").read_bytes()


def test_the_last_level_counts(box):
    assert decision(box, wrapper(box, "gcc -O0") + " -O2") == "nothing-to-add"
    assert decision(box, box.script("after", 'exec gcc "$@" -O0') + " -O2") == "debug-build"
    assert decision(box, wrapper(box, "gcc -O2") + " -g") == "nothing-to-add"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86-64 CPU")
@pytest.mark.parametrize(
    "command",
    [
        "gcc -Wp,-mfma",
        "gcc -specs=fma.specs",
        pytest.param("clang-19 -Xclang -target-cpu -Xclang haswell", marks=pytest.mark.needs("clang-19")),
    ],
)
def test_a_hidden_target_that_fuses_is_seen(box, monkeypatch, command):
    def fuses(line):
        resolved = resolve("ctcc", [*line.split(), "-O2", "-c", "a.c"])
        return identify([resolved.compiler, *parse(resolved).words(Role.MACHINE)]).can_fuse

    box.write({"fma.specs": "*cc1:\n+ -mfma\n\n"})
    monkeypatch.chdir(box.folder)
    compiler = command.split()[0]
    assert not fuses(compiler)
    assert fuses(command)
    assert fuses(wrapper(box, f"{compiler} -march=haswell"))


def test_a_change_to_what_a_wrapper_reads_is_seen(box):
    inner = box.script("inner", 'exec gcc $EXTRA "$@"')
    (box.tools / "flags").write_text("FLAGS=\n")
    outer = box.script("outer", f'. "$(dirname "$0")/flags"\nexec {inner} $FLAGS "$@"')
    assert decision(box, outer) == "default"
    assert decision(box, outer, {"EXTRA": "-ffast-math"}) == "loose-math"
    assert decision(box, outer) == "default"
    (box.tools / "flags").write_text("FLAGS=-Os\n")
    assert decision(box, outer) == "size-build"
    box.script("inner", 'exec gcc "$@" -Og')
    assert decision(box, outer) == "debug-build"


def test_a_change_to_a_specs_file_is_seen(box):
    for option, reason in [("-fPIC", "default"), ("-ffast-math", "loose-math")]:
        box.write({"site.specs": f"*cc1:\n+ {option}\n\n"})
        assert decision(box, "gcc -specs=site.specs") == reason


@pytest.mark.needs("clang-19")
def test_a_config_file_beside_clang_is_seen_when_it_appears(box):
    clang = shutil.copy(shutil.which("clang-19"), box.tools / "clang")
    libraries = box.check("clang-19 -print-resource-dir").stdout.decode().partition("/clang/")[0]
    env = {"LD_LIBRARY_PATH": libraries}
    assert decision(box, clang, env) == "default"
    for option, reason in [("-ffast-math", "loose-math"), ("-Oz", "size-build")]:
        (box.tools / "clang.cfg").write_text(option)
        assert decision(box, clang, env) == reason


def test_a_wrapper_that_will_not_say_is_left_alone(box):
    assert decision(box, box.script("quiet", 'exec gcc "$@" 2>/dev/null')) == "unknown-compiler"


def test_the_compiler_is_asked_once_for_many_sources(box):
    spy = box.spy()
    for source, macro in [("a.c", "A"), ("main.c", "B")]:
        box.check([CTCC, spy, "-O2", f"-D{macro}", f"-I{macro}", "-MD", "-c", source, "-o", f"{macro}.o"])
    assert len(box.calls("-###")) == 1


def test_a_variable_that_the_wrapper_ignores_leaves_the_decision_cached(box):
    spy = box.spy()
    for value in ("1", "2"):
        decision(box, spy, {"UNRELATED": value})
    assert sum("-E" in call for call in box.calls("a.c")) == 1

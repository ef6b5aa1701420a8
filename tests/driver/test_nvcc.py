import os

import pytest

from tests.sandbox import CTCC

pytestmark = pytest.mark.needs("nvcc")
KERNEL = "__global__ void twice(float *v) { v[threadIdx.x] *= 2; }\n"


def test_a_cuda_source_goes_to_nvcc_with_nothing_added(box):
    box.write({"k.cu": KERNEL})
    spy = box.spy("nvcc")
    env = {"PATH": f"{os.path.dirname(spy)}{os.pathsep}{os.environ['PATH']}"}
    assert box.compare("nvcc -c k.cu", env, through="ctcc -c k.cu").status == 0
    assert box.calls("k.cu") == [["-c", "k.cu"]] * 2


@pytest.mark.parametrize(
    ("options", "env", "decision"),
    [
        ("-O2", {}, "nothing-to-add"),
        ("--optimize 2", {}, "nothing-to-add"),
        ("", {"NVCC_PREPEND_FLAGS": "-O2"}, "nothing-to-add"),
        ("", {"NVCC_APPEND_FLAGS": "-O2"}, "nothing-to-add"),
        ("-Xcompiler -march=haswell", {}, "nothing-to-add"),
        ("-Xcompiler -O0,-fPIC", {}, "debug-build"),
        ("-Xcompiler=-fPIC,-O0", {}, "debug-build"),
        ("--options-file o.txt", {}, "debug-build"),
        ("-optf=o.txt", {}, "debug-build"),
        ("-G", {}, "debug-build"),
    ],
)
def test_what_the_user_asked_of_nvcc_stands(box, options, env, decision):
    box.write({"k.cu": KERNEL, "o.txt": "-O0\n"})
    # A real compile takes seconds, and only the command matters here.
    nvcc = box.script("nvcc", 'case $1 in --version) exec nvcc "$@";; esac; echo "$@"')
    box.compare(f"{nvcc} {options} -c k.cu", env)
    assert box.decision == decision


@pytest.mark.parametrize("option", ["-funroll-loops", "@o.txt", "-optf missing.txt"])
def test_what_nvcc_refuses_is_refused_in_its_own_words(box, option):
    box.write({"k.cu": KERNEL, "o.txt": "-O2\n"})
    outcome = box.compare(f"nvcc {option} -c k.cu", through=f"{CTCC} nvcc {option} -c k.cu")
    assert outcome.status != 0
    assert b"nvcc fatal" in outcome.stderr

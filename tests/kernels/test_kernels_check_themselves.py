import re
import shutil
import subprocess

import pytest

from ctcc.tuners.kernels import all_kernels, find_kernel

pytestmark = pytest.mark.needs("gcc", "g++")

COMPILERS = {"c": ["gcc", "-std=c11"], "c++": ["g++", "-std=c++17"]}
SMALL_SIZE = "21"
BUILDS = [
    pytest.param(kernel, precision, id=f"{kernel.name}-{precision}")
    for kernel in all_kernels()
    for precision in (["double", "float"] if kernel.group == "montblanc" else ["double"])
]

# A plausible slip in each computation: the correct text, and what replaces it.
SLIPS = {
    "atomic_monte_carlo": ("if (other == moved)", "if (other <= moved)"),
    "convolution2d": ("weights[dy * SPAN + dx]", "weights[dx * SPAN + dy]"),
    "fft": ("direction * roots[k * stride].im", "-direction * roots[k * stride].im"),
    "histogram": ("(int)(samples[i] * bins)", "(int)(samples[i] * bins / 2)"),
    "matmul": ("b[k * n + j]", "b[j * n + k]"),
    "merge_sort": ("keys[right++];\n    }", "keys[right++] * 0;\n    }"),
    "nbody": ("mass[j] / (squared", "mass[i] / (squared"),
    "reduction": ("int i = start; i < end", "int i = start + 1; i < end"),
    "stencil3d": ("in[at + plane]", "in[at + side]"),
    "vector_operation": ("i < n; i++)\n        c[i]", "i < n - 1; i++)\n        c[i]"),
}


def build(language, arguments, folder):
    program = folder / "kernel"
    command = [*COMPILERS[language], "-O0", "-Wall", "-Wextra", "-Werror", *arguments, "-o", program]
    built = subprocess.run(command, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return program


def run(program, *arguments):
    return subprocess.run([program, *arguments], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("kernel", "precision"), BUILDS)
def test_a_kernel_builds_without_warnings_and_passes_its_check(kernel, precision, tmp_path):
    program = build(kernel.language, kernel.compile_arguments(precision), tmp_path)
    result = run(program, SMALL_SIZE)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.fullmatch(r"checksum [0-9a-f]{16}\n", result.stdout)


@pytest.mark.parametrize("name", [kernel.name for kernel in all_kernels() if kernel.group == "montblanc"])
def test_a_slip_in_the_computation_fails_the_check(name, tmp_path):
    kernel = find_kernel(name)
    correct, slip = SLIPS[name]
    source = kernel.path.read_text()
    assert source.count(correct) == 1
    shutil.copy(kernel.path.parent.parent / "harness.h", tmp_path)
    broken = tmp_path / kernel.group / kernel.path.name
    broken.parent.mkdir()
    broken.write_text(source.replace(correct, slip))

    # Float has the wider tolerances.
    result = run(build("c", [broken, "-DREAL=float", "-lm"], tmp_path), SMALL_SIZE)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("check failed: ")


def test_the_checksum_follows_the_size_and_the_precision_alone(tmp_path):
    kernel = find_kernel("matmul")
    program = build("c", kernel.compile_arguments("double"), tmp_path)
    first, again, larger = (run(program, size).stdout for size in ("5", "5", "6"))
    in_float = run(build("c", kernel.compile_arguments("float"), tmp_path), "5").stdout
    assert first == again
    assert len({first, larger, in_float}) == 3


def test_a_bad_size_is_refused_with_the_range(tmp_path):
    program = build("c", find_kernel("matmul").compile_arguments("double"), tmp_path)
    for arguments in (["0"], ["-3"], [""], ["ten"], ["5x"], ["2.5"], ["10001"], ["9" * 30], ["5", "5"]):
        result = run(program, *arguments)
        assert (result.returncode, result.stdout) == (2, ""), arguments
        assert "a whole number from 1 to 10000" in result.stderr

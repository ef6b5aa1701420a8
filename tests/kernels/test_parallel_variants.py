"""The OpenMP, task and CUDA variants against the serial programs."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ctcc.tuners.kernels import THREADED, all_kernels, find_kernel
from tests.exploring import ctcc, ctcc_json

pytestmark = pytest.mark.needs("gcc", "g++")

KERNELS = {kernel.name: kernel for kernel in all_kernels() if kernel.group == "montblanc"}
FOLDER = find_kernel("fft").path.parent
STAND_IN = Path(__file__).parent / "emulated_cuda"
PRECISIONS = ["double", "float"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
ARM_GCC = "aarch64-linux-gnu-gcc"
QEMU = ["qemu-aarch64", "-cpu", "cortex-a57"]
# Small and uneven, yet with several tiles, runs or blocks.
SIZES = {
    "atomic_monte_carlo": 3,
    "convolution2d": 19,
    "fft": 30,
    "histogram": 301,
    "matmul": 67,
    "merge_sort": 1601,
    "nbody": 23,
    "reduction": 777,
    "stencil3d": 7,
    "vector_operation": 301,
}
# A plausible slip in each parallel computation: the file, the correct text, and what replaces it.
SLIPS = {
    "atomic_monte_carlo": (
        "openmp/atomic_monte_carlo.c",
        "run_chain(&chain);",
        "run_chain(&chain); run_chain(&chain);",
    ),
    "convolution2d": ("shared/convolution2d.h", "y < rows.end + RADIUS", "y < rows.end + 1"),
    "fft": ("shared/fft.h", "number % 2 ? 1 : -1", "number % 2 ? -1 : 1"),
    "histogram": ("openmp/histogram.c", "int i = 0", "int i = 1"),
    "matmul": ("shared/matmul.h", "k < terms.end", "k < terms.end - 1"),
    "merge_sort": ("openmp/merge_sort.c", "width < n;", "2 * width < n;"),
    "nbody": ("openmp/nbody.c", "i < 3 * p->n", "i < p->n"),
    "reduction": ("shared/reduction.h", "total += terms[i]", "total += terms[part.end - 1 - i + part.start]"),
    "stencil3d": ("shared/stencil3d.h", "in[at + plane]", "in[at + side]"),
    "vector_operation": ("openmp/vector_operation.c", "PASSES", "PASSES - 2"),
}


def build(command, program):
    built = subprocess.run([*command, "-o", program], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return program


def run(*command, threads=3):
    # Spinning would starve the other threads where there are more of them than cores.
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=200, env=environment
    )


def output(*command, threads=3):
    result = run(*command, threads=threads)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def copy_of_the_kernels(folder):
    shutil.copy(FOLDER.parent / "harness.h", folder)
    return Path(shutil.copytree(FOLDER, folder / FOLDER.name))


@pytest.fixture(scope="module")
def serial_output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")

    @functools.cache
    def program(name, precision):
        return build(["gcc", *KERNELS[name].compile_arguments(precision)], folder / f"{name}-{precision}")

    return lambda name, precision, *size: output(program(name, precision), *size)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="elsewhere products may be fused differently")
@pytest.mark.parametrize("variant", THREADED)
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", KERNELS)
def test_any_thread_count_gives_the_serial_programs_bits(name, precision, variant, serial_output, tmp_path):
    arguments = KERNELS[name].compile_arguments(precision, variant)
    program = build(["gcc", "-std=c11", *WARNINGS, *arguments], tmp_path / "program")
    for size, threads in ((SIZES[name], 1), (SIZES[name], 3), (1, 2)):
        assert output(program, size, "--check", threads=threads) == serial_output(name, precision, size)
    if KERNELS[name].places_memory(variant):
        assert output(program, SIZES[name], "--placement=serial") == serial_output(
            name, precision, SIZES[name]
        )


@pytest.mark.parametrize("name", KERNELS)
def test_the_variants_have_the_serial_programs_sizes(name):
    header = (FOLDER / "shared" / f"{name}.h").read_text().splitlines()
    usual, largest = (line.split(maxsplit=2)[2].strip("()") for line in header if "_SIZE " in line)
    assert f"size_argument(argc, argv, {usual}, {largest})" in KERNELS[name].path.read_text()


@pytest.mark.needs("clang-19")
@pytest.mark.parametrize(
    ("name", "variant"), [*((name, "tasks") for name in KERNELS), ("histogram", "openmp")]
)
def test_with_llvms_runtime(name, variant, tmp_path):
    program = build(
        ["clang-19", *WARNINGS, *KERNELS[name].compile_arguments("float", variant)], tmp_path / "p"
    )
    assert output(program, SIZES[name], "--check").startswith("checksum ")


@pytest.mark.needs(ARM_GCC, QEMU[0])
@pytest.mark.parametrize(
    ("variant", "precision"),
    [("serial", "double"), ("serial", "float"), ("openmp", "float"), ("tasks", "double")],
)
@pytest.mark.parametrize("name", KERNELS)
def test_on_arm64(name, precision, variant, tmp_path):
    # -O1 with this one pass builds quickly, and fuses products as -O2 does.
    flags = ["-O1", "-fexpensive-optimizations", "-static"]
    program = build([ARM_GCC, *flags, *KERNELS[name].compile_arguments(precision, variant)], tmp_path / "p")
    check = ["--check"] * (variant != "serial")
    assert output(*QEMU, program, SIZES[name], *check, threads=2).startswith("checksum ")


@pytest.mark.needs(ARM_GCC, QEMU[0])
def test_on_arm64_the_users_own_contraction_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("CTCC_TARGET", "cortex-a57-jetson")
    outputs = []
    for contraction in ([], ["-ffp-contract=off"]):
        command = [
            ARM_GCC,
            "-O2",
            *contraction,
            "-static",
            *KERNELS["nbody"].compile_arguments("float", "openmp"),
        ]
        assert ctcc(*command, "-o", "tuned", cwd=tmp_path).returncode == 0
        outputs.append(output(*QEMU, build(command, tmp_path / "plain"), 23))
        assert output(*QEMU, tmp_path / "tuned", 23) == outputs[-1]
    assert outputs[0] != outputs[1]


@pytest.mark.parametrize("name", KERNELS)
def test_a_slip_fails_the_check(name, tmp_path):
    file, correct, slip = SLIPS[name]
    folder = copy_of_the_kernels(tmp_path)
    source = (folder / file).read_text()
    assert source.count(correct) == 1
    (folder / file).write_text(source.replace(correct, slip))
    # Float has the wider tolerances.
    program = build(["gcc", "-fopenmp", "-DREAL=float", folder / f"openmp/{name}.c", "-lm"], tmp_path / "p")
    result = run(program, SIZES[name], "--check")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("check failed: ")


def test_each_thread_fills_its_own_interval_unless_placement_is_serial(tmp_path):
    source = tmp_path / "owners.c"
    source.write_text(f"""#define SERIAL_PROGRAM "../vector_operation.c"
#define USUAL_SIZE 10
#define LARGEST_SIZE 10
#include "{FOLDER}/shared/program.h"
static void compute(const Problem *p) {{}}
static void fill(const Problem *p, Interval part) {{
    printf("%d:[%d,%d)\\n", omp_get_thread_num(), part.start, part.end);
}}
static void run(int n) {{ place_memory(0, n, fill); }}
""")
    program = build(["gcc", "-fopenmp", source, "-lm"], tmp_path / "owners")
    assert sorted(output(program, threads=4).split()[:-2]) == ["0:[0,3)", "1:[3,6)", "2:[6,8)", "3:[8,10)"]
    assert output(program, "--placement=serial", threads=4).split()[:-2] == ["0:[0,10)"]
    assert [name for name in KERNELS if KERNELS[name].places_memory("openmp")] == [
        *("convolution2d", "stencil3d", "vector_operation")
    ]
    for arguments, message in ((["--placement=x"], "usage: "), (["11", "--check"], "from 1 to 10")):
        result = run(program, *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert message in result.stderr


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(
    ("precision", "mode", "suffix"), [("double", "-c", "o"), ("float", "-cubin", "cubin")]
)
def test_every_cuda_variant_compiles_through_ctcc(precision, mode, suffix, tmp_path):
    """The host's half takes the longest, so in float it is left to the emulation below."""
    sources = [kernel.source("cuda") for kernel in KERNELS.values()]
    result = ctcc(mode, "-Werror", "all-warnings", f"-DREAL={precision}", *sources, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(path.stem for path in tmp_path.glob(f"*.{suffix}")) == sorted(KERNELS)


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    """The kernels, with the one construct that C++ lacks replaced."""
    folder = copy_of_the_kernels(tmp_path_factory.mktemp("emulated"))
    header = folder / "cuda/gpu.h"
    launch = "kernel<<<(threads + THREADS - 1) / THREADS, THREADS>>>(arguments...);"
    grid = "emulation::run_grid((threads + THREADS - 1) / THREADS, THREADS, [&] { kernel(arguments...); });"
    header.write_text(header.read_text().replace(launch, grid))
    return folder


@pytest.mark.parametrize("name", KERNELS)
def test_the_cuda_logic_in_emulation(name, emulated, tmp_path):
    command = ["g++", "-I", STAND_IN, "-DREAL=float", "-xc++", emulated / f"cuda/{name}.cu"]
    lines = output(build(command, tmp_path / "p"), SIZES[name], "--check", "--time").splitlines()
    assert [line.split()[0] for line in lines] == ["seconds", "checksum"]


def test_one_command_checks_and_explores_on_an_emulated_gpu(emulated, tmp_path, monkeypatch):
    """This nvcc is a script, as many are, so the study also has to find it again after each compile."""
    scripts = {
        "nvidia-smi": 'echo "Emulated, 1024, 9.0"',
        "nvcc": f"""[ "$1" = --version ] && exec echo "release 13.0, V13.0.0"
            echo "$*" >> {tmp_path}/calls
            while [ $# -gt 1 ] && [ "$1" != -o ]; do shift; done
            [ "$1" != -o ] || cp {tmp_path}/built "$2" """,
    }
    for name, text in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CTCC_TARGET", "native")
    build(["g++", "-O1", "-I", STAND_IN, "-xc++", emulated / "cuda/nbody.cu"], tmp_path / "built")
    options = ("--variant", "cuda", "--precision", "double", "--explore", 2, "--rounds", 6, "--json")
    [row] = ctcc_json("kernels", "bench", "nbody", *options, "--report", "r.html", cwd=tmp_path)["study"]
    assert (row["variant"], row["threads"], row["unit"]) == ("cuda", None, "GFLOPS")
    assert row["explored"]["rate"] > 0
    assert "sm_90" in (tmp_path / "calls").read_text()
